import os

from veery_servers.earlybird import folders


def test_only_an_index_that_nobody_has_held_for_long_is_removed(tmp_path):
    def index_in(folder, *, is_old):
        (index := folder / "index").mkdir()
        (index / "a.segment").touch()
        if is_old:
            os.utime(folder / "lock", (0, 0))
        return index

    with folders.first_free(tmp_path / "0-of-1") as own, folders.first_free(tmp_path / "0-of-1") as held:
        with (
            folders.first_free(tmp_path / "0-of-1") as left,
            folders.first_free(tmp_path / "1-of-2") as recent,
        ):
            abandoned = index_in(left, is_old=True)
            kept = [index_in(own, is_old=True), index_in(held, is_old=True), index_in(recent, is_old=False)]
        folders.tidy(own)
    assert not abandoned.exists()
    assert all(index.exists() for index in kept)
