"""Any number of tweets from a folder of real posts, and queries drawn from them."""

import gzip
import json
import random
import time
from itertools import accumulate, count, islice
from pathlib import Path

from veery_servers.searching import analysis
from veery_servers.storage.snowflake import first_id_at

AUTHORS = 50_000


def real_posts(folder):
    texts = []
    for path in sorted(Path(folder).glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            texts += (json.loads(line)["text"] for line in lines)
    return [text for text in texts if text.strip() and "\0" not in text]


def tweets(posts, total, seed):
    """Id, author, time and text, oldest first. Posts repeat only after all of them have been used."""
    dice, start = random.Random(seed), int(time.time() * 1000) - total * 100
    weights = list(accumulate(1 / rank for rank in range(1, AUTHORS + 1)))

    def rows():
        times = count(start, 100)
        while True:
            authors = dice.choices(range(1, AUTHORS + 1), cum_weights=weights, k=len(posts))
            for text, author, ms in zip(dice.sample(posts, len(posts)), authors, times, strict=False):
                yield first_id_at(ms) + dice.getrandbits(22), author, ms, text

    return islice(rows(), total)


def queries(posts, each, seed):
    """By kind, queries from the words of random posts, each as its text and its phrases."""
    dice = random.Random(seed)

    def draw(pick):
        found = []
        while len(found) < each:
            words = [word for word in dice.choice(posts).split() if word.isalnum() and len(word) < 20]
            if len(words) > 3:
                parts = pick(words)
                text = " ".join(f'"{part}"' if " " in part else part.lower() for part in parts)
                found.append((text, list(map(analysis.words, parts))))
        return found

    return {
        "term": draw(lambda words: [dice.choice(words)]),
        "conjunction": draw(lambda words: dice.sample(words, 2)),
        "phrase": draw(lambda words: [" ".join(words[(at := dice.randrange(len(words) - 1)) : at + 2])]),
    }
