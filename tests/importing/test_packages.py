"""Archives that are too large, or that reach outside themselves."""

import stat
import struct
import zipfile
from contextlib import closing

import pytest

from tests.importing.archives import unpacked, zipped
from veery_servers.importer.archives.package import ALWAYS_ALLOWED_BYTES, LONGEST_RECORD_BYTES, Package
from veery_servers.importer.source import UnreadableFile

FINE = {"a.json": "[1, 2]"}


def records(path):
    with closing(Package(path, "a.json")) as package:
        return list(package.records("a.json", "item"))


def test_the_files_may_be_in_a_folder_of_their_own(tmp_path):
    files = {"export/a.json": "\ufeff[1, 2]", "__MACOSX/export/._a.json": ""}
    assert records(zipped(tmp_path / "a.zip", files)) == records(unpacked(tmp_path / "a", files)) == [1, 2]


@pytest.mark.parametrize("name", ["../x", "data/../../x", "/x", "..\\x", "C:/x", "\\x"])
def test_a_path_outside_the_zip_is_refused(tmp_path, name):
    with pytest.raises(UnreadableFile, match="outside the archive"):
        records(zipped(tmp_path / "a.zip", FINE | {name: ""}))


def test_links_are_refused(tmp_path):
    link = zipfile.ZipInfo("b")
    link.external_attr = stat.S_IFLNK << 16
    with pytest.raises(UnreadableFile, match="is a link"):
        records(zipped(tmp_path / "a.zip", FINE | {link: "../a.json"}))
    (folder := unpacked(tmp_path, FINE) / "archive").mkdir()
    (folder / "a.json").symlink_to(tmp_path / "a.json")
    with pytest.raises(UnreadableFile, match="not a file inside"):
        records(folder)


def test_a_zip_that_unpacks_past_the_limit_is_refused_unread(tmp_path):
    with pytest.raises(UnreadableFile, match="unpacks to 64 MiB, past the limit"):
        Package(zipped(tmp_path / "a.zip", FINE | {"b": bytes(ALWAYS_ALLOWED_BYTES)}), "a.json")


def test_an_entry_that_is_larger_than_it_states_is_refused(tmp_path):
    content = "[" + "1," * 500_000 + "1]"
    path = zipped(tmp_path / "a.zip", {"a.json": content})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", len(content)), struct.pack("<I", 1_000)))
    with pytest.raises(UnreadableFile, match="not of the size that it states"):
        records(path)


def test_odd_json_costs_no_more_than_it_must(tmp_path):
    assert records(unpacked(tmp_path, {"a.json": '["\\udc00", 2]'})) == ["\udc00", 2]
    with pytest.raises(UnreadableFile, match="not JSON"):
        records(unpacked(tmp_path, {"a.json": f"[{'9' * 5_000}]"}))


def test_one_huge_record_is_refused(tmp_path):
    with pytest.raises(UnreadableFile, match="longer than the limit"):
        records(unpacked(tmp_path, {"a.json": f'["{"x" * LONGEST_RECORD_BYTES}"]'}))


def test_what_cannot_be_unpacked_within_bounds_says_what_to_do(tmp_path):
    (cut := tmp_path / "cut.zip").write_bytes(zipped(tmp_path / "whole.zip", FINE).read_bytes()[:-30])
    for path in (cut, zipped(tmp_path / "a.zip", FINE, zipfile.ZIP_BZIP2)):
        with pytest.raises(UnreadableFile, match="unpack it, and give the folder"):
            records(path)
