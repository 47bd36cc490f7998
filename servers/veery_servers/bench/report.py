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
    likes: Latency
    follows: Latency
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

    def failure(self) -> str | None:
        if not self.wrong:
            return None
        return f"{self.wrong:,} of {self.checked:,} calls went wrong; the first: {self.first_faults[0]}"

    def as_text(self) -> str:
        plan, phases = self.plan, (self.peak, self.fixed_rate, self.one_in_flight)
        rows = {
            "": [f"peak, {plan.concurrency} in flight", f"{plan.rate:,}/s offered", "one in flight"],
            "calls a second": [f"{phase.calls_per_second:,.0f}" for phase in phases],
            "read p50 / p99, ms": [_percentiles(phase.reads) for phase in phases],
            "post p50 / p99, ms": [_percentiles(phase.posts) for phase in phases],
            "reads / posts": [f"{phase.reads.calls:,} / {phase.posts.calls:,}" for phase in phases],
        }
        if plan.like_share:
            rows["like p50 / p99, ms"] = [_percentiles(phase.likes) for phase in phases]
        if plan.follow_share:
            rows["follow p50 / p99, ms"] = [_percentiles(phase.follows) for phase in phases]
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
            setting_of(plan, self.follows, self.tweets),
            f"{self.pulled_authors:,} authors are over the fan-out limit of {plan.fanout_limit:,}; "
            f"the biggest has {self.most_followers:,} followers.",
            f"{READS_PER_POST} reads of {PAGE_SIZE} items per post, "
            f"{'one RPC per call' if plan.plain else 'with concurrent reads coalesced'}.",
            "",
            *(f"{label:20}" + "".join(f"{cell:>22}" for cell in cells) for label, cells in rows.items()),
            "",
        ]
        if self.fixed_rate.calls_per_second < 0.95 * plan.rate:
            lines.append(
                "The offered rate was not kept up, so its latencies are those of a queue: lower --rate."
            )
        return "\n".join([*lines, f"{self.checked:,} replies checked, {self.wrong:,} wrong."])


def setting_of(plan: Plan, follows: int, tweets: int) -> str:
    unusual = {
        "split": plan.split,
        f"{plan.workers} workers": plan.workers != 1,
        "cold": plan.cold,
        f"{plan.cache_mb} MB of caches": plan.cache_mb is not None,
        "heavy subjects": plan.heavy,
    }
    notes = "".join(f"; {note}" for note, holds in unusual.items() if holds)
    return f"{plan.users:,} users, {follows:,} follows, {tweets:,} tweets; seed {plan.seed}{notes}."


def _percentiles(latency: Latency) -> str:
    return f"{latency.p50_ms:,.1f} / {latency.p99_ms:,.1f}" if latency.calls else "none"
