"""The alerts, the dashboard and the Compose file, by the programs that read them."""

import json
import subprocess

from tests.scale.image import ROOT
from tests.scale.programs import conda_programs, unpacked_debian_package

MONITORING = ROOT / "deploy/monitoring"


def promtool(*arguments):
    command = [unpacked_debian_package("prometheus") / "promtool", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode and done.stdout + done.stderr


def test_the_alerts_are_valid_and_fire_when_they_should():
    assert not promtool("check", "rules", "--lint-fatal", MONITORING / "alerts.yaml")
    assert not promtool("test", "rules", ROOT / "tests/scale/alerts.yaml")


def test_the_dashboards_queries_are_valid(tmp_path):
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    rules = [
        {"record": f"panel{panel['id']}", "expr": target["expr"].replace("$__rate_interval", "1m")}
        for panel in panels
        for target in panel["targets"]
    ]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    assert not promtool("check", "rules", tmp_path / "rules")


def test_the_compose_file_is_valid_and_publishes_on_loopback_alone():
    command = [conda_programs("docker-compose") / "docker-compose", "--file", ROOT / "deploy/compose.yaml"]
    secrets = {"VEERY_TOKEN": "token", "STORE_PASSWORD": "password"}
    services = json.loads(subprocess.check_output([*command, "config", "--format=json"], env=secrets))[
        "services"
    ]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
