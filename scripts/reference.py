"""Writes the reference pages for settings and metrics from the code. With --check, fails if they are old."""

import sys
from dataclasses import fields
from pathlib import Path

from veery_mesh import metrics
from veery_servers import process  # noqa: F401 (importing the servers defines the metrics)
from veery_servers.settings import Settings

DOCS = Path(__file__).resolve().parent.parent / "docs"
NOTE = "<!-- Written by scripts/reference.py. -->"


def settings_page() -> str:
    rows = "".join(
        f"| `--{each.name.replace('_', '-')}` | {f'`{each.default}`' if each.default != '' else ''} "
        f"| {each.metadata['about']} |\n"
        for each in fields(Settings)
    )
    return f"""{NOTE}
# Settings

`veery up` and `veery serve` take these. Each is also a variable: `--fanout-limit` is
`VEERY_FANOUT_LIMIT`. Give tokens and URLs as variables, since other users can read a command line.

| flag | default | meaning |
|---|---|---|
{rows}
`--home` (`VEERY_HOME`, `~/.veery` by default) is the local instance's folder. Clients also read
`VEERY_ADDRESS`, `VEERY_TOKEN`, `VEERY_TLS_CA` and `VEERY_TLS_SERVER_NAME`.
"""


def metrics_page() -> str:
    rows = "".join(
        f"| `{each.name}{'_total' if each.kind is metrics.Counter else ''}` | {each.kind.__name__.lower()} "
        f"| {', '.join(each.labels)} | {each.about} |\n"
        for each in metrics.ALL
    )
    return f"""{NOTE}
# Metrics

Each process serves these to Prometheus at `/metrics` on `--metrics-port`, with the usual `process_*`
ones. `veery status` prints the addresses. `method` is `Service/Method`. Calls between servers that
share a process are not counted.

| name | type | labels | meaning |
|---|---|---|---|
{rows}"""


if __name__ == "__main__":
    for name, text in {"settings.md": settings_page(), "metrics.md": metrics_page()}.items():
        if "--check" not in sys.argv:
            (DOCS / name).write_text(text)
        elif (DOCS / name).read_text() != text:
            sys.exit(f"docs/{name} does not match the code: run `make generate`")
