"""Times the text rules on real posts and on hostile input.

Usage: python benchmarks/text.py DATA, where DATA/posts/*.jsonl.gz hold one {"text": ...} a line.
All figures are CPU time, so other work on the machine disturbs them little.
"""

import argparse
import contextlib
import gzip
import json
import random
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from veery_servers.text import InvalidText, MutedWords, check, entities, weighted_length

LIMIT = 280
SAMPLE = 5_000
SIZES = (1_000, 10_000, 100_000)
NOT_PLAIN = re.compile(r"[^\x00-\x7f]|[@#$]|\.[A-Za-z]")

# Each is a start, and a unit that is repeated up to the size.
HOSTILE = {
    "dots": ("a.co/", "."),
    "hyphens": ("a.b a", "-"),
    "a.": ("", "a."),
    "a. after a scheme": ("http://", "a."),
    "accented labels": ("", "é." * 100 + "com "),
    "wide labels": ("", "http://" + "".join(chr(0x4E00 + 7 * n) for n in range(55)) + ".com "),
    "schemes": ("a.b ", "http://"),
    "short URLs": ("", "a.co "),
    "@": ("", "@"),
    "#": ("", "#"),
    "#1": ("", "#1"),
    "digits after #": ("#", "1"),
    "parentheses": ("a.co/", "("),
    "unclosed paths": ("", "a.co/("),
    "combining marks": ("a", "\u0301\u0323"),
    "Tibetan vowels": ("a", "\u0f73"),
    "joiners": ("", "\u200d"),
    "joined emoji": ("", "👩\u200d"),
}


def post(text: str) -> None:
    with contextlib.suppress(InvalidText):
        check(text, LIMIT)
    entities(text)


def microseconds(work: Callable[[str], object], text: str, repeats: int = 10) -> float:
    # Reading the CPU clock is a system call, so one reading is spread over several runs.
    start = time.process_time_ns()
    for _ in range(repeats):
        work(text)
    return (time.process_time_ns() - start) / repeats / 1000


def median_and_mean(work: Callable[[str], object], texts: list[str]) -> str:
    times = [microseconds(work, text) for text in texts]
    return f"{statistics.median(times):8.1f}{statistics.fmean(times):8.1f}"


def read_corpora(data: Path) -> dict[str, list[str]]:
    corpora = {}
    for path in sorted(data.glob("posts/*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            corpora[path.name.removesuffix(".jsonl.gz")] = [json.loads(line)["text"] for line in lines]
    plain = [text for texts in corpora.values() for text in texts if not NOT_PLAIN.search(text)]
    corpora["plain ASCII"] = plain
    return {
        name: random.Random(0).sample(texts, min(SAMPLE, len(texts)))
        for name, texts in corpora.items()
        if texts
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    corpora = read_corpora(parser.parse_args().data)
    if not corpora:
        parser.error("found no posts/*.jsonl.gz in that folder")

    # These match nothing, which is the slowest case.
    words = [f"word{n}" for n in range(150)] + [f"a phrase {n}" for n in range(40)]
    words += [f"#tag{n}" for n in range(10)]
    muted = MutedWords(words)
    print(f"Building {len(words)} muted words: {microseconds(lambda _: MutedWords(words), '', 100):.0f} µs\n")

    print(f"{'µs a post':20}{'check+entities':>16}{'muted words':>16}\n{'':20}" + "  median    mean" * 2)
    for name, texts in corpora.items():
        print(f"{name:20}{median_and_mean(post, texts)}{median_and_mean(muted.matches, texts)}")

    def scan(text: str) -> object:
        return weighted_length(text), entities(text), muted.matches(text)

    print(f"\n{'ms, length+entities+muting':28}" + "".join(f"{size:>10,}" for size in SIZES))
    for name, (start, unit) in HOSTILE.items():
        times = [microseconds(scan, (start + unit * size)[:size], 3) / 1000 for size in SIZES]
        print(f"{name:28}" + "".join(f"{ms:10.2f}" for ms in times))


if __name__ == "__main__":
    main()
