"""The results of a run, and their layout on a terminal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from veery_servers.bench.plan import PAGE_SIZE, READS_PER_POST, Plan


@dataclass(frozen=True)
class Latency:
    calls: int
    p50_ms: float | None
    p99_ms: float | None

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Latency":
        ranked = sorted(seconds)

        def percentile(share: float) -> float | None:
            return round(ranked[math.ceil(share * len(ranked)) - 1] * 1000, 2) if ranked else None

        return cls(len(ranked), percentile(0.5), percentile(0.99))


@dataclass(frozen=True)
class Phase:
    calls_per_second: float
    reads: Latency
    posts: Latency
    # `total` is the servers and both stores; `generator` is the caller, which is not part of it.
    cpu_us_per_call: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Report:
    plan: Plan
    follows: int
    tweets: int
    most_followers: int
    pulled_authors: int
    peak: Phase
    fixed_rate: Phase
    one_in_flight: Phase
    checked: int
    wrong: int
    first_faults: list[str]


def as_text(report: Report) -> str:
    plan, phases = report.plan, (report.peak, report.fixed_rate, report.one_in_flight)
    rows = {
        "": [f"peak, {plan.concurrency} in flight", f"{plan.rate:,}/s offered", "one in flight"],
        "calls a second": [f"{phase.calls_per_second:,.0f}" for phase in phases],
        "read p50 / p99, ms": [_percentiles(phase.reads) for phase in phases],
        "post p50 / p99, ms": [_percentiles(phase.posts) for phase in phases],
        "reads / posts": [f"{phase.reads.calls:,} / {phase.posts.calls:,}" for phase in phases],
    }
    cpu_labels = {
        "total": "CPU per call, µs",
        "servers": "  servers",
        "postgres": "  Postgres",
        "valkey": "  Valkey",
        "generator": "generator's own, µs",
    }
    for part, label in cpu_labels.items():
        rows[label] = [f"{phase.cpu_us_per_call[part]:,.0f}" for phase in phases]
    lines = [
        f"{plan.users:,} users, {report.follows:,} follows, {report.tweets:,} tweets; seed {plan.seed}.",
        f"{report.pulled_authors:,} authors are over the fan-out limit of {plan.fanout_limit:,}; "
        f"the biggest has {report.most_followers:,} followers.",
        f"{READS_PER_POST} reads of {PAGE_SIZE} items per post, "
        f"{'one RPC per call' if plan.plain else 'with concurrent reads coalesced'}.",
        "",
        *(f"{label:20}" + "".join(f"{cell:>22}" for cell in cells) for label, cells in rows.items()),
        "",
    ]
    if report.fixed_rate.calls_per_second < 0.95 * plan.rate:
        lines.append("The offered rate was not kept up, so its latencies are those of a queue: lower --rate.")
    return "\n".join([*lines, f"{report.checked:,} replies checked, {report.wrong:,} wrong."])


def _percentiles(latency: Latency) -> str:
    return f"{latency.p50_ms:,.1f} / {latency.p99_ms:,.1f}" if latency.calls else "none"
