import csv
import gzip
from bisect import bisect_right
from collections import Counter, defaultdict

import numpy as np
import pytest

from tests.api.importing import import_users
from tests.search.scanning import Known, import_known
from veery.api.earlybird.v1.earlybird_pb2 import CountHashtagsResponse
from veery_servers.earlybird import hashtags
from veery_servers.earlybird.documents import Document
from veery_servers.earlybird.hashtags import HOUR_MS
from veery_servers.earlybird.index import Index
from veery_servers.earlybird.tiers import Tiers
from veery_servers.earlybird_root.trends import bursts
from veery_servers.storage.snowflake import first_id_at, now_ms


@pytest.mark.parametrize("partitions", [1, 3])
async def test_a_burst_trends_and_steady_stale_or_repeated_tags_do_not(deploy, partitions):
    deployment = await deploy(search_partitions=partitions, search_segment_size=50)
    v, now = deployment.client, now_ms()
    authors = await import_users(v, 12)
    uses = [(author, hour, "#steady") for hour in range(25) for author in authors]
    uses += [(author, 3, "#over") for author in authors] + [(authors[0], 0, "#spam")] * 60
    uses += [(author, 0, "#Big") for author in authors[:9]]
    times = [now - hour * HOUR_MS - 600_000 + at for at, (_, hour, _) in enumerate(uses)]
    await import_known(
        v, [Known(first_id_at(ms), a, ms, tag) for (a, _, tag), ms in zip(uses, times, strict=True)]
    )
    small = [await v.post(author, "#ｓｍａｌｌ #small") for author in authors[:3]]

    async def trending():
        return [(trend.hashtag, trend.authors) for trend in await v.trends()]

    assert await trending() == [("big", 9), ("small", 3)]
    await deployment.restart()
    assert await trending() == [("big", 9), ("small", 3)]
    await v.delete_tweet(small[0].author_id, small[0].id)
    await v.suspend(authors[8])
    assert await trending() == [("big", 8)]


def test_a_replay_of_real_posts_finds_their_bursts(data):
    """A burst is five times a tag's busiest hour of the day before. A steady tag is within that hour's."""
    with gzip.open(data / "hashtags.tsv.gz", "rt") as lines:
        rows = sorted(csv.DictReader(lines, delimiter="\t"), key=lambda row: int(row["timestamp"]))
    authors, documents, users = (
        defaultdict(lambda: len(authors) + 1),
        [],
        defaultdict(lambda: defaultdict(set)),
    )
    for at, row in enumerate(rows):
        ms, author = int(row["timestamp"]) * 1000, authors[row["account_id"]]
        tags = [f"#{row['hashtag_id']}"] if row["hashtag_id"] else []
        documents.append(Document(first_id_at(ms) + at + 1, author, 0, 0, tags, tags))
        for tag in tags:
            users[ms // HOUR_MS][tag[1:]].add(author)
    tiers, recent = Tiers(Index(20_000), Index(1), {}), hashtags.RecentHashtags()
    ids, added, tally = [each.id for each in documents], 0, Counter()
    for hour in range(min(users), max(users)):
        now = (hour + 1) * HOUR_MS
        new = documents[added : (added := bisect_right(ids, first_id_at(now)))]
        tiers.public.add(new)
        recent.add(new, now)
        if hour < min(users) + 24:
            continue
        counts = [hashtags.count(tiers, tag, now) for tag in recent.most_used(now)]
        counted = CountHashtagsResponse(counts=counts, hourly_tweets=hashtags.hourly_tweets(tiers, now))
        trends = {each.hashtag for each in bursts([counted], 3)}
        tally["trends"] += len(trends)
        assert all(len(users[hour][tag]) >= 3 for tag in trends)
        for tag, using in users[hour].items():
            before = [len(users[earlier].get(tag, ())) for earlier in range(hour - 24, hour)]
            if len(using) >= 10 and len(using) >= 5 * max(before):
                tally["bursts"] += 1
                tally["bursts found"] += tag in trends
            elif len(using) >= 3 and np.count_nonzero(before) >= 12 and len(using) <= max(before):
                tally["steady"] += 1
                tally["steady shown"] += tag in trends
    assert tally["bursts found"] == tally["bursts"] > 20
    assert (tally["steady"] > 20, tally["steady shown"]) == (True, 0)


def test_one_account_cannot_crowd_out_the_hashtags_of_others():
    recent, now = hashtags.RecentHashtags(), now_ms()
    recent.add([Document(first_id_at(now), author, 0, 0, [], ["#real"]) for author in range(2, 9)], now)
    recent.add([Document(first_id_at(now), 1, 0, 0, [], [f"#spam{n}" for n in range(60_000)])], now)
    assert recent.most_used(now)[0] == "#real"
    recent.add([Document(first_id_at(now + HOUR_MS), 1, 0, 0, [], ["#later"])] * 2, now + HOUR_MS)
    recent.add([Document(first_id_at(now + HOUR_MS), 1, 0, 0, [], ["#later"])], now + HOUR_MS)
    assert recent.most_used(now + HOUR_MS) == ["#later"]
