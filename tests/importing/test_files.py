import gzip

import pytest

from tests.importing.reading import parsed, rows_in, written
from veery_servers.importer.source import LONGEST_ROW, UnreadableFile

HEADER = "author,text,created_at\n"
TABBED = "author\ttext\tcreated_at\n"
CSV = HEADER + '1,"café, ""au"" lait",100\n2,b,200\n'
TSV = TABBED + '1\tcafé, "au" lait\t100\n2\tb\t200\n'
JSONL = (
    '{"author": 1, "text": "caf\\u00e9, \\"au\\" lait", "created_at": 100}\n'
    '{"created_at": "200", "text": "b", "author": "2", "id": null}\n'
)
ROWS = [[1, 'café, "au" lait', 100_000, 0], [2, "b", 200_000, 0]]

SAVED = {
    "as is": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \n"),
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl"])
def test_every_format_gives_the_same_rows(tmp_path, suffix, packing, saved):
    content = SAVED[saved]({"csv": CSV, "tsv": TSV, "jsonl": JSONL}[suffix])
    assert parsed(written(tmp_path / f"t.{suffix}{packing}", content)) == (ROWS, {})


@pytest.mark.parametrize(
    "content",
    [
        'author;text;created_at\n1;"café, ""au"" lait";100\n;;\n2;b;200\n',
        CSV.replace(HEADER, " Author ,TEXT,Created At\n"),
        CSV.replace(HEADER, '"author","text","createdAt"\n'),
        CSV.replace("\n", ",,\n"),
        'author, text, created_at\n1, "café, ""au"" lait", 100\n2, b, 200\n',
        'Posts; all of "2024,,\n,,\n' + CSV,
        CSV.replace("2,b", HEADER + "2,b"),
        CSV.replace("author", "author_id"),
    ],
    ids=["semicolons", "spelling", "quoted", "empty columns", "spaces", "title", "joined", "_id"],
)
def test_csv_as_people_save_it(tmp_path, content):
    assert parsed(written(tmp_path / "t.csv", content)) == (ROWS, {})


def test_text_keeps_its_spaces_and_line_breaks(tmp_path):
    rows, refusals = parsed(written(tmp_path / "t.csv", HEADER + '1, a ,1\n1,"b\r\n\nc",1\nx,d,1\n'))
    assert [row[1] for row in rows] == [" a ", "b\r\n\nc"]
    assert list(refusals) == [6]


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        (['"Hi," she said', '"whole"'], ['"Hi," she said', '"whole"']),
        (['"never closed', "next"], ['"never closed', "next"]),
        (['"say ""hi"""', '"whole"'], ['say "hi"', "whole"]),
        (['"two\nlines"', '"a\ttab"'], ["two\nlines", "a\ttab"]),
    ],
)
def test_a_tsv_shows_whether_its_quotes_are_text(tmp_path, cells, texts):
    rows, refusals = parsed(written(tmp_path / "t.tsv", TABBED + "".join(f"1\t{c}\t1\n" for c in cells)))
    assert ([row[1] for row in rows], refusals) == (texts, {})


def test_a_tsv_that_reads_both_ways_needs_its_format_named(tmp_path):
    path = written(tmp_path / "t.tsv", TABBED + '1\t"whole"\t1\n')
    with pytest.raises(UnreadableFile, match=r"line 2 .* --format"):
        parsed(path)
    assert parsed(path, form="plain-tsv")[0][0][1] == '"whole"'
    assert parsed(path, form="quoted-tsv")[0][0][1] == "whole"


@pytest.mark.parametrize(
    ("suffix", "bad", "cause"),
    [
        ("csv", b"x,a,1", "author 'x' is not an id"),
        ("csv", b"1,a,b,1", "4 fields, but the header has 3"),
        ("csv", b"1,a", "2 fields, but the header has 3"),
        ("csv", b'1,"never closed,1', "a quoted field does not end"),
        ("csv", b"1,caf\xe9,1", "text is not UTF-8 (byte 0xE9)"),
        ("jsonl", b'{"author": 1,', "not JSON"),
        ("jsonl", b"[1]", "not a JSON object"),
        pytest.param("jsonl", b"[" * 100_000, "nested too deeply", id="deep"),
        ("jsonl", b'{"author": 1, "text": "a"}', "no column created_at"),
        ("jsonl", b'{"author": {"id": 1}, "text": "a", "created_at": 1}', "author is a JSON array or object"),
        ("jsonl", b'{"author": 4.4e17, "text": "a", "created_at": 1}', "rounded to a float"),
        ("jsonl", b'{"author": 1, "text": "\\ud83d", "created_at": 1}', "lone surrogate"),
        ("jsonl", b'{"author": 1, "text": "a", "created_at": 1, "deleted": true}', "an import cannot keep"),
    ],
)
def test_a_bad_row_costs_only_itself(tmp_path, suffix, bad, cause):
    *before, last = {"csv": CSV, "jsonl": JSONL}[suffix].encode().splitlines()
    rows, refusals = parsed(written(tmp_path / f"t.{suffix}", b"\n".join([*before, bad, last])))
    assert rows == ROWS
    assert list(refusals) == [len(before) + 1]
    assert cause in refusals[len(before) + 1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "the file is empty"),
        ("t.tsv.gz", "\ufeff\n \n", "the file is empty"),
        ("t.jsonl", "", "the file is empty"),
        ("t.csv", "author,text\n1,a\n", "line 1, the header, has no column created_at"),
        ("t.csv", "1,a,100\n", "has no column author"),
        ("t.csv", "author,text,Text,created_at\n", "has the column text twice"),
        pytest.param("t.csv", CSV.encode("utf-16"), "give --encoding", id="UTF-16"),
        pytest.param("t.jsonl", "x" * LONGEST_ROW, "line 1 is longer", id="one long line"),
        ("t.xlsx", "", "give --format"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, cause):
    with pytest.raises(UnreadableFile, match=cause):
        parsed(written(tmp_path / name, content))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_can_be_named(tmp_path, encoding):
    assert parsed(written(tmp_path / "t.csv", CSV.encode(encoding)), encoding=encoding) == (ROWS, {})


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_a_truncated_gzip_gives_its_whole_rows_and_no_part_of_one(tmp_path, suffix, delimiter):
    edges = [[number, 10**17 + number**3] for number in range(1, 3_000)]
    content = "".join(f"{a}{delimiter}{b}\n" for a, b in [("follower", "followee"), *edges])
    path = tmp_path / f"f.{suffix}.gz"
    path.write_bytes(gzip.compress(content.encode())[:-3_000])
    rows = []
    with pytest.raises(UnreadableFile, match="cut short") as fault:
        rows.extend(values for _, values in rows_in(path, "follows"))
    assert rows == edges[: len(rows)]
    assert str(fault.value).endswith(f"after line {len(rows) + 1}")


def test_what_is_not_gzip_says_so(tmp_path):
    (path := tmp_path / "t.csv.gz").write_text(CSV)
    with pytest.raises(UnreadableFile, match="gzip data is damaged"):
        parsed(path)


def test_columns_that_are_left_out_are_named_once(tmp_path):
    notes = []
    path = written(tmp_path / "t.jsonl", JSONL.replace("}", ', "lang": "fr"}'))
    assert parsed(path, note=notes.append) == (ROWS, {})
    assert notes == ["columns that are not imported: 'lang'"]


def test_lines_above_the_header_are_named_once_and_keep_their_numbers(tmp_path):
    notes = []
    path = written(tmp_path / "t.tsv", "Our posts\n\n" + TSV + "x\ta\t1\n")
    rows, refusals = parsed(path, note=notes.append)
    assert (rows, list(refusals)) == (ROWS, [6])
    assert notes == ["lines above the header are not imported: 1, from 'Our posts'"]


def test_ids_that_would_sort_out_of_time_are_pointed_out(tmp_path):
    path = written(tmp_path / "t.csv", f"tweet_id,{HEADER}7,1,a,2024-01-01\n8,1,b,2024-01-02\n")
    notes = []
    assert [row[3] for row in parsed(path, note=notes.append)[0]] == [7, 8]
    assert [row[3] for row in parsed(path, note=notes.append, external_tweets=True)[0]] == [0, 0]
    (note,) = notes
    assert "--external-tweets" in note


def test_no_account_loses_its_protection_to_a_spelling(tmp_path):
    content = "id,handle,Is Protected,private\n1,@a,TRUE,\n2,b,0,no\n3,c,maybe,\n4,d,,yes\n"
    rows, refusals = parsed(written(tmp_path / "u.csv", content), "users")
    assert rows == [[1, "a", "", "", True], [2, "b", "", "", False]]
    assert list(refusals) == [4, 5]
