import os
import random

import numpy as np
import pytest

from veery_servers.earlybird import compaction, files, matching, postings, sealing
from veery_servers.earlybird.documents import Document
from veery_servers.earlybird.index import Index
from veery_servers.earlybird.sealed import SealedSegment
from veery_servers.searching.clauses import And, MinLikes, Terms


@pytest.mark.parametrize("count", [65, 72, 1_000, 50_000])
@pytest.mark.parametrize("room", [1, 3, 200, 2**24])
def test_a_packed_list_comes_back_whole(count, room):
    values = np.array(sorted(random.Random(count).sample(range(min(count * room, 2**24)), count)), np.uint32)
    packed = postings.pack(values)
    assert postings.SHORT < len(packed) / postings.UNIT <= count
    assert postings.unpack(np.frombuffer(packed, np.uint8)).tolist() == values.tolist()


def compacted(index, folder, segments):
    marks = np.concatenate([each.marks for each in segments])
    content, sources = sealing.seal(segments, np.flatnonzero(marks))
    new = SealedSegment(files.write(folder, ".segment", content), marks[sources], postings.Unpacked(0))
    index.replace(segments, new)
    return new


def found(index, *terms):
    return index.search(Terms(list(terms)), 2**62, 10_000)[0]


def test_merging_keeps_what_is_alive_and_drops_the_terms_of_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(sealing, "_POSTINGS_AT_ONCE", 300)
    dice, index = random.Random(1), Index(200)
    tweets = {id_: [*dice.choices("abc", k=3), f"only{id_}"] for id_ in dice.sample(range(1, 5_000), 800)}
    index.add([Document(id_, 1, 0, 0, terms) for id_, terms in tweets.items()])
    for segment in index.unsealed():
        compacted(index, tmp_path, [segment])
    index.remove(np.array(dead := list(tweets)[::7]))
    merged = compacted(index, tmp_path, compaction.next_compaction(index.sealed()))
    assert index.segments == [merged]
    alive = sorted(tweets.keys() - dead, reverse=True)
    assert found(index, "a", "b") == [id_ for id_ in alive if "ab" in "".join(tweets[id_][:3])]
    assert [id_ for id_ in tweets if merged.find(f"only{id_}")] == [id_ for id_ in tweets if id_ not in dead]

    assert not compaction.next_compaction([merged])
    merged.written_at -= 3_601
    assert not compaction.next_compaction([merged])
    index.remove(np.array(alive[:1]))
    assert compaction.next_compaction([merged]) == [merged]


def test_likes_past_two_bytes_are_kept(tmp_path):
    index = Index(2)
    index.add([Document(1, 1, 0, 65_534, ["a"]), Document(2, 1, 0, 0, ["a"])])
    segment = compacted(index, tmp_path, index.unsealed())
    index.set_likes(np.array([2]), np.array([65_535]))
    segment.map_marks(files.write(tmp_path, ".marks", segment.marks.tobytes()))
    assert [index.search(MinLikes(count), 9, 9)[0] for count in (65_534, 65_535, 2**62)] == [[2, 1], [2], []]


def test_no_phrase_runs_from_one_tweet_into_the_next():
    index = Index(10)
    index.add([Document(1, 1, 0, 0, ["b", "a"]), Document(2, 1, 0, 0, ["b", "b"])])
    assert (found(index, "a", "b"), found(index, "b", "b"), found(index, "b", "a")) == ([], [2], [1])


def test_a_costly_query_reads_each_term_once_and_stops_within_overlapping_segments(tmp_path, monkeypatch):
    dice, index, unpacked, unpack = random.Random(2), Index(5_000), [], postings.unpack
    ids = dice.sample(range(1, 10**6), 10_000)
    index.add([Document(id_, 1, 0, 0, ["t"] * (9 if id_ % 500 else 10)) for id_ in ids])
    for segment in index.unsealed():
        compacted(index, tmp_path, [segment])
    monkeypatch.setattr(postings, "unpack", lambda packed: unpacked.append(1) or unpack(packed))
    clause, walked, floor, rounds = And([Terms(["t"] * 10)] * 25), [], 10**6, 0
    while floor:
        more, floor = index.search(clause, floor, 100, give_up_at=0)
        walked, rounds = walked + more, rounds + 1
    assert walked == sorted((id_ for id_ in ids if not id_ % 500), reverse=True)
    assert rounds > 10
    assert len(unpacked) <= 2 * rounds


def test_a_failed_write_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(OSError, match="Bad file descriptor"):
        files.write(tmp_path, ".segment", b"content")
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def sifted(monkeypatch):
    """How many documents each call of a term's matcher has listed or tested."""
    sizes = []

    def counted(real):
        return lambda *arguments: sizes.append(len(result := real(*arguments))) or result

    for name in ("docs", "keeps"):
        monkeypatch.setattr(matching._Term, name, counted(getattr(matching._Term, name)))
    return sizes


ARRIVALS = {
    "an import after the news": [*range(19_900, 20_000), *range(1, 19_900)],
    "one early id": [19_999, *range(1, 19_999)],
    "one late id": [*range(2, 20_000), 1],
    "newest first": [*range(19_999, 0, -1)],
    "shuffled": random.Random(3).sample(range(1, 20_000), 19_999),
}


@pytest.mark.parametrize("ids", ARRIVALS.values(), ids=ARRIVALS)
def test_a_page_sifts_few_tweets_in_whatever_order_they_came(ids, sifted):
    index = Index(30_000)
    for at in range(0, len(ids), 5_000):
        index.add([Document(id_, 1, 0, 0, ["ab"[id_ % 2]]) for id_ in ids[at : at + 5_000]])
    for before in (20_000, 10_000, 100):
        sifted.clear()
        assert index.search(Terms(["b"]), before, 20)[0] == list(range(before - 1, before - 41, -2))
        assert sum(sifted) < 500


def test_a_full_page_leaves_alone_what_is_older_in_an_overlapping_segment(sifted):
    index = Index(5_000)
    index.add([Document(id_, 1, 0, 0, ["ab"[id_ % 2]]) for id_ in [9_990, *range(1, 5_000)]])
    index.add([Document(id_, 1, 0, 0, ["a", "b"]) for id_ in (9_980, 10_000)])
    assert index.search(And([Terms(["a"]), Terms(["b"])]), 2**62, 2)[0] == [10_000, 9_980]
    assert sum(sifted) < 20


def test_counts_follow_each_change_and_read_only_what_their_line_has_passed(tmp_path, monkeypatch):
    dice, index, alive, line = random.Random(4), Index(300), set(), 500
    for _ in range(30):
        edited, gone = dice.sample(range(1, 1_000), 40), dice.choices(range(1, 1_000), k=40)
        index.remove(np.array(edited))
        index.add([Document(id_, 1, 0, 0, ["a"]) for id_ in edited])
        index.remove(np.array(gone))
        for segment in index.unsealed():
            if segment.is_full():
                compacted(index, tmp_path, [segment])
        alive, line = alive.union(edited).difference(gone), dice.randrange(1_100)
        assert (index.count(), index.count_below(line)) == (len(alive), sum(id_ < line for id_ in alive))

    index.count_below(500)
    read, count = [], np.count_nonzero
    monkeypatch.setattr(np, "count_nonzero", lambda marks: read.append(len(marks)) or count(marks))
    assert (index.count(), index.count_below(510)) == (len(alive), sum(id_ < 510 for id_ in alive))
    assert 0 < sum(read) < 20
