"""The results of `--rpcs`, and their layout on a terminal."""

from dataclasses import dataclass, field

from veery_servers.bench.plan import Plan
from veery_servers.bench.recipes import BATCH_SIZE
from veery_servers.bench.report import Latency, setting_of


@dataclass(frozen=True)
class Cost:
    latency: Latency
    cpu_us_per_call: dict[str, float]


@dataclass(frozen=True)
class RpcReport:
    plan: Plan
    follows: int
    tweets: int
    # By RPC, and then by interface.
    rpcs: dict[str, dict[str, Cost]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    def failure(self) -> str | None:
        return "\n".join(self.faults) or None

    def as_text(self) -> str:
        lines = [
            setting_of(self.plan, self.follows, self.tweets),
            "CPU of the servers and stores per call in µs / median latency in ms, with one call in flight.",
            f"A batch has {BATCH_SIZE} requests.",
            "",
            " " * 22 + "".join(f"{name:>21}" for name in self.plan.through),
        ]
        for name, costs in self.rpcs.items():
            cells = (
                f"{c.cpu_us_per_call['total']:>12,.0f} /{c.latency.p50_ms:>7,.1f}" for c in costs.values()
            )
            lines.append(f"{name:22}{''.join(cells)}")
        return "\n".join(lines)
