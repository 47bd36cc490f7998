"""The manifests, on a real control plane, and their pods, in the real image."""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.launching import PATIENCE, wait_until
from tests.scale.image import ROOT, built_image
from tests.scale.kubelet import Kubelet, name_of, selects
from tests.scale.kubernetes import running_control_plane
from veery_servers.local._programs import cache_folder, installed_programs
from veery_servers.process import SERVERS

# The first run on a machine also fetches Kubernetes and Debian.

K8S = ROOT / "deploy/k8s"
COMPONENT = "app.kubernetes.io/component"
# The least that the entry point of Postgres's image does.
START_POSTGRES = """
export PATH=$0:$PATH PGDATA=/var/lib/postgresql/data
initdb --username=$POSTGRES_USER --pwfile=<(echo $POSTGRES_PASSWORD) --encoding=UTF8 --no-sync
echo "host all all all scram-sha-256" >> $PGDATA/pg_hba.conf
echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
exec postgres --listen_addresses='*' "$@"
"""


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    with running_control_plane(tmp_path_factory.mktemp("kubernetes")) as running:
        yield running


@pytest.fixture(scope="module")
def applied(plane, tmp_path_factory):
    """Each overlay, in a namespace of its name. Gives the function that waits for their pods."""
    for overlay in ("small", "production"):
        folder = tmp_path_factory.mktemp(overlay)
        resources = [os.path.relpath(K8S / "overlays" / overlay, folder)]
        (folder / "kustomization.yaml").write_text(json.dumps({"namespace": overlay, "resources": resources}))
        plane.kubectl("apply", "--validate=strict", f"--kustomize={folder}")
        make_secrets = [sys.executable, K8S / "make_secrets.py", "--small", f"--namespace={overlay}"]
        plane.kubectl("create", "--filename=-", given=subprocess.check_output(make_secrets, text=True))
        plane.kubectl("create", "job", "train", "--from=cronjob/veery-train", f"--namespace={overlay}")

    def pods_of(overlay):
        """One of each workload."""
        wanted, pods = len(plane.get(overlay, "deployments,statefulsets,jobs")), {}

        def all_made():
            for pod in plane.get(overlay, "pods"):
                pods.setdefault(pod["metadata"]["ownerReferences"][0]["uid"], pod)
            return len(pods) >= wanted

        wait_until(all_made)
        return list(pods.values())

    return pods_of


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    if os.geteuid():
        pytest.skip("building the image and making network namespaces takes root")
    with built_image(tmp_path_factory.mktemp("image")) as built:
        yield built


def doing(command, pods):
    return [pod for pod in pods if pod["spec"]["containers"][0].get("args", [""])[0] == command]


@pytest.mark.parametrize("overlay", ["small", "production"])
def test_every_server_has_an_admitted_pod_a_service_and_a_budget(plane, applied, overlay):
    pods = applied(overlay)
    servers = doing("serve", pods)
    assert {pod["spec"]["containers"][0]["args"][1] for pod in servers} == set(SERVERS)
    for thing in plane.get(overlay, "services,poddisruptionbudgets"):
        selector = thing["spec"]["selector"]
        chosen = [pod for pod in pods if selects(selector.get("matchLabels", selector), pod)]
        assert len(chosen) == 1, f"{thing['kind']} {name_of(thing)} should select one workload"
    assert len(plane.get(overlay, "poddisruptionbudgets")) == len(servers)


def test_the_namespace_refuses_a_pod_that_is_not_restricted(plane, applied):
    applied("small")
    refusal = plane.attempt("run", "lax", "--image=localhost/veery", "--namespace=small", "--dry-run=server")
    assert 'violates PodSecurity "restricted' in refusal.stderr


def test_production_runs_more_than_one_of_each_server(plane, applied):
    def replicas():
        return [each["spec"]["replicas"] for each in plane.get("production", "deployments,statefulsets")]

    wait_until(lambda: min(replicas()) > 1)
    assert len(replicas()) >= len(SERVERS)


def start_stores(kubelet, pods):
    """Their images are not to be had without a registry, so the same programs stand in."""
    programs, jaeger = installed_programs(cache_folder()), os.environ["VEERY_TEST_JAEGER"]
    stores = {pod["metadata"]["labels"]["app.kubernetes.io/name"]: pod for pod in pods}
    kubelet.start(stores["postgres"], ["bash", "-ec", START_POSTGRES, programs], [programs.parent])
    kubelet.start(stores["valkey"], [programs / "valkey-server"], [programs.parent])
    kubelet.start(stores["jaeger"], [jaeger], [jaeger])
    for name, ready in {"postgres": "ready to accept", "valkey": "Ready to", "jaeger": "is ready"}.items():
        wait_until(lambda name=name, ready=ready: ready in kubelet.log(stores[name]))


def test_the_pods_serve_from_their_own_commands_and_settings(plane, applied, image, tmp_path):
    assert image.config["User"] == "10001:10001"
    pods = applied("small")
    servers, (migration,), (training,) = (doing(command, pods) for command in ("serve", "migrate", "train"))

    with Kubelet(tmp_path, image, plane.get("small", "secrets,configmaps,services")) as kubelet:

        def run(pod, *program):
            status = kubelet.start(pod, *program).wait(4 * PATIENCE)
            assert status == 0, "\n".join(map(kubelet.log, [pod, *servers] if program else [pod]))
            return kubelet.log(pod)

        start_stores(kubelet, pods)
        run(migration)
        for pod in servers:
            kubelet.start(pod)
        probes = [
            (f"{kubelet.addresses[name_of(pod)]}:{probe['grpc']['port']}", probe["grpc"]["service"])
            for pod in servers
            for field, probe in pod["spec"]["containers"][0].items()
            if field.endswith("Probe")
        ]
        # The training pod has what any client needs.
        visitor, script = copy.deepcopy(training), Path(__file__).with_name("visitor.py").read_text()
        visitor["metadata"]["name"], visitor["spec"]["containers"][0]["args"] = (
            "visitor",
            [json.dumps(probes)],
        )
        seen = json.loads(run(visitor, ["python", "-c", script]).splitlines()[-1])
        run(training)

    assert len(probes) == 3 * len(servers)
    assert seen == dict.fromkeys(seen, seen["posted"])
