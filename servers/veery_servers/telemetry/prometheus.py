"""Serves the process's metrics to Prometheus."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from itertools import accumulate
from time import monotonic
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, core, start_http_server
from prometheus_client.registry import Collector

from veery_mesh import metrics
from veery_servers.telemetry.stats import LOOP_LAG

_FAMILIES: dict[type, Any] = {
    metrics.Counter: core.CounterMetricFamily,
    metrics.Gauge: core.GaugeMetricFamily,
    metrics.Histogram: core.HistogramMetricFamily,
}
_BOUNDS = [*map(str, metrics.BUCKET_SECONDS), "+Inf"]
_LOOP_PROBE_SECONDS = 0.25


class _Metrics(Collector):
    def collect(self) -> Iterator[core.Metric]:
        for metric in metrics.ALL:
            family = _FAMILIES[metric.kind](metric.name, metric.about, labels=metric.labels)
            for labels, cell in metric.cells.copy().items():
                if isinstance(cell, metrics.Histogram):
                    if any(counts := cell.counts.copy()):
                        family.add_metric(
                            labels, list(zip(_BOUNDS, accumulate(counts), strict=True)), cell.total
                        )
                else:
                    family.add_metric(labels, cell.read() if isinstance(cell, metrics.Gauge) else cell.value)
            yield family


@asynccontextmanager
async def serving(host: str, port: int) -> AsyncIterator[int]:
    """Gives the port, which is a free one if `port` is 0."""
    registry = CollectorRegistry()
    registry.register(_Metrics())
    ProcessCollector(registry=registry)
    server, _ = start_http_server(port, host, registry)
    try:
        yield server.server_port
    finally:
        await asyncio.to_thread(server.shutdown)
        server.server_close()


async def watch_loop() -> None:
    while True:
        due = monotonic() + _LOOP_PROBE_SECONDS
        await asyncio.sleep(_LOOP_PROBE_SECONDS)
        LOOP_LAG.of().observe(max(0.0, monotonic() - due))
