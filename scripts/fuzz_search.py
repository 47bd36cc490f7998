"""Fuzzes the query parser, the analysis and the index, guided by coverage.

    pip install atheris
    python scripts/fuzz_search.py -max_total_time=60

A query must be refused at a place in it, or run. A text, as a phrase, must find itself.
"""

import re
import sys

import atheris

with atheris.instrument_imports(include=["veery_servers.searching", "veery_servers.earlybird.matching"]):
    from veery_mesh import InvalidArgument
    from veery_servers.earlybird.documents import Document
    from veery_servers.earlybird.index import Index
    from veery_servers.searching import analysis
    from veery_servers.searching.operators import OPERATORS, Accounts
    from veery_servers.searching.parser import parse

# The high bytes stand for these, which a fuzzer would be slow to spell.
PIECES = [
    *(f" {name}:" for name in OPERATORS),
    " OR ",
    "2024-01-01",
    "follows",
    "reply",
    *"熱한ㅋไ้👍🏽🇩“＃İ\u0301\u200d",
]


def check(data):
    text = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data)
    index, terms = Index(2), analysis.words(text)
    index.add([Document(1, 1, 0, 0, terms), Document(2, 1, 0, 0, ["a"])])
    try:
        index.search(parse(text, Accounts()), 9, 9)
    except InvalidArgument as refusal:
        assert 1 <= int(refusal.message.rpartition(" ")[2]) <= len(text) + 1  # noqa: PT017
    if terms and len(text) <= 510 and not re.search('["“”\0]', text):
        assert 1 in index.search(parse(f'"{text}"', Accounts()), 9, 9)[0]


atheris.Setup(sys.argv, check)
atheris.Fuzz()
