"""Times the index beside tantivy and Postgres full-text search, and checks that all give the same ids.

    pip install tantivy
    python benchmarks/search/engines.py FOLDER_OF_POSTS [--tweets N] [--alone]

Each engine parses its own query. The peers get Veery's terms, already analysed.
"""

import argparse
import asyncio
import gc
import statistics
import tempfile
import time
from itertools import islice
from pathlib import Path

import asyncpg
import corpus
import numpy as np
import psutil

from veery.api.tweetypie.v1.tweetypie_pb2 import ScanTweetsResponse
from veery.api.types.v1.types_pb2 import Entity, Tweet
from veery_servers import local, text
from veery_servers.earlybird import files
from veery_servers.earlybird.compaction import next_compaction
from veery_servers.earlybird.documents import documents
from veery_servers.earlybird.index import Index
from veery_servers.earlybird.postings import Unpacked
from veery_servers.earlybird.sealed import SealedSegment
from veery_servers.earlybird.sealing import seal
from veery_servers.searching import analysis
from veery_servers.searching.operators import Accounts
from veery_servers.searching.parser import parse
from veery_servers.settings import Settings
from veery_servers.storage.snowflake import NEWEST

TOP = 20


def batches(rows):
    """As Tweetypie would hand them over."""
    while batch := list(islice(rows, 500)):
        ids, authors, times, texts = zip(*batch[::-1], strict=True)
        found = [[Entity(kind=k, start=s, end=e) for k, s, e, _ in text.entities(each)] for each in texts]
        zeros = (
            "likes",
            "reply_to_author_ids",
            "quoted_ids",
            "retweet_of_ids",
            "deleted",
        )
        yield ScanTweetsResponse(
            ids=ids,
            conversation_ids=ids,
            author_ids=[author << 22 | 1 << 60 for author in authors],
            created_ms=times,
            texts=texts,
            extras=[Tweet(entities=each).SerializeToString() for each in found],
            **dict.fromkeys(zeros, (0,) * len(ids)),
        )


def veery(rows, folder):
    settings = Settings()
    index, unpacked = Index(settings.search_segment_size), Unpacked(settings.search_cache_megabytes * 2**20)
    seconds, fresh = 0, []

    def compact(old):
        marks = np.concatenate([each.marks for each in old])
        content, sources = seal(old, np.arange(len(marks)))
        index.replace(
            old, new := SealedSegment(files.write(folder, ".segment", content), marks[sources], unpacked)
        )
        return new

    def bytes_each(segments):
        return sum(each.size() for each in segments) / sum(len(each.ids) for each in segments)

    for batch in batches(rows):
        began = time.process_time()
        index.add(list(documents(batch))[::-1])
        fresh += [bytes_each([compact([each])]) for each in index.unsealed() if each.is_full()]
        seconds += time.process_time() - began
    began = time.process_time()
    while chosen := next_compaction(index.sealed()):
        compact(chosen)
    seconds += time.process_time() - began
    merged = f"{bytes_each(index.sealed()):.1f} once merged into {len(index.sealed())}"
    print(f"segments  {statistics.mean(fresh):.1f} bytes a tweet as sealed, and {merged}")
    accounts = Accounts()
    return seconds, lambda query, _: lambda: index.search(parse(query, accounts), NEWEST, TOP)[0]


def tantivy_index(rows, folder, tokenizer):
    import tantivy

    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name=tokenizer)
    builder.add_integer_field("id", fast=True)
    builder.add_integer_field("author", indexed=True, fast=True)
    folder.mkdir()
    index = tantivy.Index(builder.build(), str(folder))
    writer, began = index.writer(num_threads=1), time.process_time()
    for tweet_id, author, _, written in rows:
        writer.add_document(tantivy.Document(id=tweet_id, author=author, text=written))
    writer.commit()
    writer.wait_merging_threads()
    seconds = time.process_time() - began
    index.reload()
    searcher = index.searcher()

    def prepare(_, phrases):
        query = " AND ".join(f'"{" ".join(terms)}"' for terms in phrases)

        def run():
            found = searcher.search(index.parse_query(query, ["text"]), TOP, count=False, order_by_field="id")
            return [id_ for id_, _ in found.hits]

        return run

    return seconds, prepare


async def postgres(url, analysed, sets, expected):
    """A GIN index of the same terms, with the planner free to walk the ids instead."""

    def quoted(term):
        return f"'{term.replace('|', '_break_')}'"

    def vector(terms):
        return " ".join(f"{quoted(term[:500])}:{at}" for at, term in enumerate(terms.split(), 1))

    connection = await asyncpg.connect(
        url, server_settings={"max_parallel_workers_per_gather": "0", "jit": "off"}
    )
    await connection.execute(
        "CREATE UNLOGGED TABLE given (id bigint, terms text); SET maintenance_work_mem = '1GB'"
    )
    await connection.copy_records_to_table("given", records=((row[0], vector(row[3])) for row in analysed))
    await connection.execute("CREATE UNLOGGED TABLE tweets AS SELECT id, terms::tsvector FROM given")
    await connection.execute(
        "ALTER TABLE tweets ADD PRIMARY KEY (id); CREATE INDEX ON tweets USING gin (terms)"
    )
    await connection.execute("VACUUM ANALYZE tweets")
    await connection.execute("SET plan_cache_mode = force_custom_plan")
    backend, costs = psutil.Process(connection.get_server_pid()), {}
    statement = f"SELECT id FROM tweets WHERE terms @@ $1::text::tsquery ORDER BY id DESC LIMIT {TOP}"
    for kind, queries in sets.items():
        some, began = queries[:200], sum(backend.cpu_times()[:2])
        for query, phrases in some:
            written = " & ".join(" <-> ".join(map(quoted, terms)) for terms in phrases)
            assert [id_ for (id_,) in await connection.fetch(statement, written)] == expected[query], query
        costs[kind] = (sum(backend.cpu_times()[:2]) - began) / len(some) * 1e6
    await connection.close()
    return costs


def timed(prepare, queries):
    """Microseconds of CPU for each query, and the results."""
    costs, results = [], {}
    for query, run in [(query, prepare(query, phrases)) for query, phrases in queries]:
        began = time.thread_time_ns()
        results[query] = run()
        costs.append((time.thread_time_ns() - began) / 1000)
    return costs, results


def main(arguments, folder):
    posts, total = corpus.real_posts(arguments.posts), arguments.tweets
    rows = corpus.tweets(posts, total, arguments.seed)
    rows = rows if arguments.alone else list(rows)
    # Each engine first answers another draw of queries. None of them caches results.
    drawn = corpus.queries(posts, 2_000, arguments.seed)
    warming, sets = ({kind: each[half::2] for kind, each in drawn.items()} for half in (0, 1))
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    seconds, ours = veery(iter(rows), folder)
    print(f"indexing  veery {total / seconds:,.0f} tweets a CPU-second, with analysis, sealing and merging")
    engines = {"veery": ours}
    if not arguments.alone:
        theirs, _ = tantivy_index(rows, folder / "own", "default")
        print(
            f"indexing  tantivy {total / theirs:,.0f}, with its own tokenizer: ratio {theirs / seconds:.2f}"
        )
        terms = {post: " ".join(analysis.words(post)) for post in posts}
        analysed = [(*row[:3], terms[row[3]]) for row in rows]
        _, engines["tantivy"] = tantivy_index(analysed, folder / "same", "whitespace")
    for prepare in engines.values():
        timed(prepare, [query for each in warming.values() for query in each])
    means, expected = {}, {}
    for kind, queries in sets.items():
        for name, prepare in engines.items():
            costs, results = timed(prepare, queries)
            assert [query for query, ids in results.items() if expected.setdefault(query, ids) != ids] == []
            mean = means.setdefault(kind, statistics.mean(costs))
            spread = f"median {statistics.median(costs):.0f}, p99 {np.percentile(costs, 99):.0f}"
            own = statistics.mean(costs)
            print(f"{kind:12}{name:9}{own:8.0f} us a query ({spread}): {own / mean:.1f} times Veery's")
    if not (arguments.alone or arguments.no_postgres):
        with local.Home(folder / "home") as home, local.postgres(home) as store:
            for kind, cost in asyncio.run(postgres(store.url, analysed, sets, expected)).items():
                print(f"{kind:12}postgres {cost:8.0f} us a query: {cost / means[kind]:.1f} times Veery's")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("posts")
    parser.add_argument("--tweets", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--alone", action="store_true", help="without the peers")
    parser.add_argument("--no-postgres", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
