"""Runs Kubernetes's control plane on loopback: etcd, the API server and the controllers. It has no node."""

import contextlib
import json
import secrets
import subprocess

from tests.cli.launching import wait_until
from tests.deployment import free_port
from tests.scale.programs import conda_programs
from tests.security.certificates import Authority

# Those that turn the manifests into pods.
_CONTROLLERS = "deployment,replicaset,statefulset,job,horizontalpodautoscaling,serviceaccount"


class ControlPlane:
    def __init__(self, programs, config):
        self._command = [programs / "kubectl", f"--kubeconfig={config}", f"--cache-dir={config.parent}"]

    def attempt(self, *arguments, given=None):
        return subprocess.run([*self._command, *arguments], input=given, capture_output=True, text=True)

    def kubectl(self, *arguments, given=None):
        done = self.attempt("--warnings-as-errors", *arguments, given=given)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, namespace, kinds):
        return json.loads(self.kubectl("get", kinds, f"--namespace={namespace}", "--output=json"))["items"]


@contextlib.contextmanager
def running_control_plane(folder):
    programs = conda_programs("kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd")
    etcd, etcd_peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, tls = free_port(), secrets.token_hex(16), Authority(folder / "tls").issue()
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": tls["tls_ca"]}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    plane = ControlPlane(programs, folder / "config")

    with contextlib.ExitStack() as stack:

        def start(program, flags):
            log = stack.enter_context((folder / f"{program}.log").open("w"))
            command = [programs / program, *(f"--{name}={value}" for name, value in flags.items())]
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.kill)

        start(
            "etcd",
            {
                "data-dir": folder / "etcd",
                "listen-client-urls": etcd,
                "advertise-client-urls": etcd,
                "listen-peer-urls": etcd_peer,
            },
        )
        start(
            "kube-apiserver",
            {
                "etcd-servers": etcd,
                "bind-address": "127.0.0.1",
                "advertise-address": "127.0.0.1",
                "endpoint-reconciler-type": "none",
                "secure-port": port,
                "tls-cert-file": tls["tls_cert"],
                "tls-private-key-file": tls["tls_key"],
                "token-auth-file": folder / "tokens",
                "authorization-mode": "RBAC",
                "service-account-issuer": "test",
                "service-account-key-file": tls["tls_key"],
                "service-account-signing-key-file": tls["tls_key"],
                "service-cluster-ip-range": "10.96.0.0/24",
            },
        )
        wait_until(lambda: plane.attempt("get", "--raw=/readyz").returncode == 0)
        start(
            "kube-controller-manager",
            {
                "kubeconfig": folder / "config",
                "controllers": _CONTROLLERS,
                "leader-elect": "false",
                "horizontal-pod-autoscaler-sync-period": "2s",
                "secure-port": 0,
            },
        )
        yield plane
