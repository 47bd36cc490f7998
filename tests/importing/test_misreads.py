"""Files that would load without a refusal, and give something other than what they say."""

import json

import pytest

from tests.importing.reading import parsed, rows_in, written
from veery_servers.importer.kinds import kind_named
from veery_servers.importer.rounding import refusing_rounded
from veery_servers.importer.source import UnreadableFile

EXACT = [1752625312345678912, 1752987712345671234, 1753350112345675521]


@pytest.mark.parametrize(
    ("column", "shown", "hidden"),
    [
        ("is_public", ["true", "1", "t"], ["false", "0", "", "NULL", "FALSCH"]),
        ("Published At", ["2024-01-31"], ["", "\\N", "0000-00-00 00:00:00", "0"]),
        ("deleted_at", ["", "NULL", "\\N", "0", "0000-00-00 00:00:00"], ["2024-01-31"]),
        ("removedOn", [""], ["1706693400"]),
        ("draft", ["no"], ["yes"]),
        ("followers_only", ["f"], ["t"]),
        ("visibility", ["Public", ""], ["direct", "false", "0", "2"]),
        ("post_audience", ["everyone"], ["friends"]),
        ("status", ["published", "ok", ""], ["Draft", "deleted", "followers-only"]),
        ("type", ["reply"], ["DM"]),
    ],
)
def test_a_row_that_a_column_hides_is_refused(tmp_path, column, shown, hidden):
    lines = [f"author,text,created_at,{column}", *(f"1,is {cell},100,{cell}" for cell in shown + hidden)]
    rows, refusals = parsed(written(tmp_path / "t.csv", "\n".join(lines)))
    assert [row[1] for row in rows] == [f"is {cell}" for cell in shown]
    assert [column in cause and "cannot keep" in cause for cause in refusals.values()] == [True] * len(hidden)


@pytest.mark.parametrize(
    ("column", "approved", "waiting"),
    [("accepted", "true", "false"), ("approved_at", "2024-01-31", ""), ("state", "accepted", "requested")],
)
def test_a_request_to_follow_is_not_made_a_follow(tmp_path, column, approved, waiting):
    content = f"follower,followee,requested_at,{column}\n1,2,2024-01-01,{approved}\n3,2,2024-01-01,{waiting}"
    rows, refusals = parsed(written(tmp_path / "f.csv", content), "follows")
    assert (rows, list(refusals)) == ([[1, 2]], [3])


@pytest.mark.parametrize("column", ["is_private", "locked"])
def test_a_private_account_is_protected(tmp_path, column):
    content = f"id,handle,display_name,state,{column}\n1,a,\\N,Ohio,t\n2,b,Nan,,f\n"
    rows = [[1, "a", "", "", True], [2, "b", "Nan", "", False]]
    assert parsed(written(tmp_path / "u.csv", content), "users") == (rows, {})


def test_twitters_exact_columns_come_before_its_lossy_ones(tmp_path):
    record = {"author": 1, "created_at": 100, "text": "cut…", "full_text": "cut no more"}
    for name, exact in zip(("id", "in_reply_to_status_id"), EXACT, strict=False):
        record |= {name: exact // 100 * 100, f"{name}_str": str(exact)}
    ((_, row),) = rows_in(written(tmp_path / "t.jsonl", json.dumps(record)))
    assert row[:6] == [1, "cut no more", 100_000, EXACT[0], "", EXACT[1]]


def followees(tmp_path, ids, **external):
    path = written(tmp_path / "f.csv", "follower,followee\n" + "".join(f"7,{each}\n" for each in ids))
    rows = refusing_rounded(kind_named("follows", **external), rows_in(path, "follows", **external))
    return [int(row[1]) for _, row in rows]


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize(
    "ids",
    [
        [each // 10**4 * 10**4 for each in EXACT],
        [1752625312345679000, 1752987712345671200, 1753350112345675500],
    ],
    ids=["a spreadsheet", "JavaScript"],
)
def test_a_column_of_ids_that_were_rounded_and_written_in_full_is_refused(tmp_path, ids, external):
    with pytest.raises(UnreadableFile, match=f"followee, such as {ids[0]}, have been rounded"):
        followees(tmp_path, [42, *ids], external_users=external)


@pytest.mark.parametrize(
    "ids",
    [
        [EXACT[0], *(each // 10**4 * 10**4 for each in EXACT)],
        [number * 10**17 for number in range(2, 9)],
        [(10**11 + second * 1000) << 22 for second in range(300)],
    ],
    ids=["chance", "made up", "whole seconds"],
)
def test_other_round_ids_are_kept(tmp_path, ids):
    assert followees(tmp_path, ids) == ids


async def test_the_command_refuses_rounded_ids_unless_told_that_they_are_exact(v, command, tmp_path):
    ids = [each // 10**4 * 10**4 for each in EXACT]
    path = written(tmp_path / "u.csv", "id,handle\n" + "".join(f"{n},r{n % 997}\n" for n in ids))
    done = await command("users", path)
    assert (done.returncode, done.stdout, "give --exact-ids" in done.stderr) == (1, "", True)
    assert "3 added" in (await command("users", path, "--exact-ids")).stdout


@pytest.mark.parametrize(("cell", "cause"), [("42.0", "is not 42"), ("NULL", "empty"), ("\\N", "empty")])
def test_an_external_id_that_would_make_another_account_is_refused(tmp_path, cell, cause):
    path = written(tmp_path / "f.csv", f"follower,followee\n1.10,{cell}\n1.10,42\n")
    rows, refusals = parsed(path, "follows", external_users=True)
    assert (rows, cause in refusals[2]) == ([["1.10", "42"]], True)


def test_a_databases_escapes_are_pointed_out_and_can_be_read(tmp_path):
    text, notes = r'"a\nb\tc" in C:\\new', []
    path = written(tmp_path / "t.tsv", f"author\ttext\tcreated_at\tid\n1\t{text}\t100\t\\N\n")
    assert parsed(path, note=notes.append) == ([[1, text, 100_000, 0]], {})
    (note,) = notes
    assert note.startswith("line 2: ")
    assert "--format escaped-tsv" in note
    assert parsed(path, form="escaped-tsv") == ([[1, '"a\nb\tc" in C:\\new', 100_000, 0]], {})
