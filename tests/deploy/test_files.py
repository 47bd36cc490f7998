"""The files in deploy/ keep up with the code. tests/scale runs them."""

import json
import re
from dataclasses import fields
from pathlib import Path

import yaml

from tests.telemetry.scraping import Scrape
from veery_mesh import metrics
from veery_servers.process import SERVERS
from veery_servers.settings import Settings
from veery_servers.telemetry import prometheus

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
ALERTS = yaml.safe_load((DEPLOY / "monitoring/alerts.yaml").read_text())["groups"][0]["rules"]
SUFFIXES = {
    metrics.Counter: ["_total"],
    metrics.Gauge: [""],
    metrics.Histogram: ["_bucket", "_count", "_sum"],
}


def test_every_server_has_a_manifest_and_an_address():
    base = yaml.safe_load((DEPLOY / "k8s/base/kustomization.yaml").read_text())
    settings = dict(each.split("=", 1) for each in base["configMapGenerator"][0]["literals"])
    listed = {each.removeprefix("servers/") for each in base["resources"] if each.startswith("servers/")}
    partitions = {f"earlybird-{number}" for number in range(int(settings["VEERY_SEARCH_PARTITIONS"]))}
    names = SERVERS.keys() - {"earlybird"} | partitions

    assert listed == {name.replace("_", "-") for name in names}
    # Nothing calls the gateway.
    assert Settings(peers=settings["VEERY_PEERS"]).peer_targets().keys() == names - {"gateway"}


def test_every_variable_is_a_setting():
    known = {f"VEERY_{each.name.upper()}" for each in fields(Settings)} | {"VEERY_ADDRESS"}
    texts = [path.read_text() for path in [*DEPLOY.rglob("*.yaml"), DEPLOY / "Dockerfile"]]
    assert set(re.findall(r"VEERY_[A-Z_]+", "\n".join(texts))) - known == set()


async def test_alerts_and_the_dashboard_name_only_metrics_and_labels_that_exist():
    labels = {each.name + suffix: each.labels for each in metrics.ALL for suffix in SUFFIXES[each.kind]}
    async with prometheus.serving("127.0.0.1", 0) as port:
        exported = Scrape(f"127.0.0.1:{port}").text
    labels |= dict.fromkeys(["up", *re.findall(r"^process_\w+", exported, re.MULTILINE)], ())
    panels = json.loads((DEPLOY / "monitoring/dashboard.json").read_text())["panels"]

    for query in [each["expr"] for each in ALERTS + [t for panel in panels for t in panel["targets"]]]:
        names = re.findall(r"\b(?:up\b|(?:mesh|veery|process)_\w+)", query)
        assert names, query
        assert set(names) <= labels.keys(), query
        used = re.findall(r"(\w+)=~?\"", query) + re.findall(
            r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))
        )
        assert set(used) <= {"job", "instance", "le", *labels[names[0]]}, query


def test_every_alert_has_a_remedy():
    guide = (ROOT / "docs/operations.md").read_text()
    assert re.findall(r"^\| `(Veery\w+)`", guide, re.MULTILINE) == [each["alert"] for each in ALERTS]
