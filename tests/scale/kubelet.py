"""Stands in for a node: runs pods as the API server has them, with their own commands and settings.

Each gets the image's files read-only, its volumes, its user and a network namespace. The namespaces
share a bridge that leads nowhere else, and a hosts file plays the cluster's DNS.
"""

import base64
import contextlib
import re
import secrets
import subprocess

from tests.scale.programs import debian_programs


def _ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def name_of(thing):
    return thing["metadata"]["name"]


def selects(labels, pod):
    return labels.items() <= pod["metadata"]["labels"].items()


class Kubelet(contextlib.ExitStack):
    """`things` are a namespace's Secrets, ConfigMaps and Services."""

    def __init__(self, folder, image, things):
        super().__init__()
        debian_programs(bwrap="bubblewrap", ip="iproute2")
        self._folder, self._image = folder, image
        self._services = [each for each in things if each["kind"] == "Service"]
        self._data = {name_of(each): _data_of(each) for each in things if each["kind"] != "Service"}
        self._switch = f"veery-{secrets.token_hex(4)}"
        self._hosts = folder / "hosts"
        self.addresses = {}

    def __enter__(self):
        self._add_namespace(self._switch)
        _ip(f"-n {self._switch} link add bridge0 up type bridge")
        self._hosts.write_text("127.0.0.1 localhost\n")
        return self

    def start(self, pod, program=None, files=()):
        """`program` replaces the image's entry point, and `files` of this machine are lent to it."""
        name, (container,) = name_of(pod), pod["spec"]["containers"]
        variables = dict(each.split("=", 1) for each in self._image.config["Env"]) | self._variables(
            container
        )
        words = [*(program or self._image.config["Entrypoint"]), *container.get("args", [])]
        words = [re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], str(word)) for word in words]
        user = pod["spec"]["securityContext"]
        accounts = self._folder / f"{name}.passwd"
        accounts.write_text(f"pod:x:{user['runAsUser']}:{user['runAsGroup']}::/:/bin/sh\n")
        mounts = [
            ("--ro-bind", self._hosts, "/etc/hosts"),
            ("--ro-bind", accounts, "/etc/passwd"),
            *self._volumes(pod),
            *(("--ro-bind", path, path) for path in files),
        ]
        for _, _, target in mounts:
            # The sandbox would make these for root alone.
            (self._image.root / str(target).lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        command = [
            *("ip", "netns", "exec", self._connect(pod)),
            *("bwrap", "--die-with-parent", "--unshare-pid", "--unshare-ipc"),
            *("--bind", self._image.root, "/", "--proc", "/proc", "--dev", "/dev"),
            *("--perms", "1777", "--tmpfs", "/dev/shm"),
            *(word for mount in mounts for word in mount),
            *("--remount-ro", "/", "--clearenv"),
            *(word for pair in variables.items() for word in ("--setenv", *pair)),
            *("setpriv", f"--reuid={user['runAsUser']}", f"--regid={user['runAsGroup']}"),
            *("--clear-groups", "--no-new-privs", *words),
        ]
        log = self.enter_context((self._folder / f"{name}.log").open("w"))
        process = self.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        self.callback(process.kill)
        return process

    def log(self, pod):
        return (self._folder / f"{name_of(pod)}.log").read_text()

    def _variables(self, container):
        variables = {}
        for source in container.get("envFrom", []):
            (reference,) = source.values()
            variables |= self._data[reference["name"]]
        for each in container.get("env", []):
            secret = each.get("valueFrom", {}).get("secretKeyRef")
            variables[each["name"]] = self._data[secret["name"]][secret["key"]] if secret else each["value"]
        return variables

    def _volumes(self, pod):
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        for mount in pod["spec"]["containers"][0]["volumeMounts"]:
            folder = self._folder / name_of(pod) / mount["name"]
            folder.mkdir(parents=True)
            folder.chmod(0o777)
            if secret := volumes[mount["name"]].get("secret"):
                data = self._data[secret["secretName"]]
                for item in secret.get("items") or [{"key": key, "path": key} for key in data]:
                    (folder / item["path"]).write_text(data[item["key"]])
            # The sandbox cannot follow a link such as /var/run while it is being made.
            yield "--ro-bind" if secret else "--bind", folder, mount["mountPath"].replace("/var/run", "/run")

    def _connect(self, pod):
        number = len(self.addresses) + 1
        address = self.addresses[name_of(pod)] = f"192.0.2.{number}"
        self._add_namespace(own := f"{self._switch}-{number}")
        _ip(f"-n {self._switch} link add pod{number} up master bridge0 type veth peer name eth0 netns {own}")
        _ip(f"-n {own} address add {address}/24 dev eth0")
        for device in ("eth0", "lo"):
            _ip(f"-n {own} link set {device} up")
        with self._hosts.open("a") as hosts:
            for service in self._services:
                if selects(service["spec"]["selector"], pod):
                    hosts.write(f"{address} {name_of(service)}\n")
        return own

    def _add_namespace(self, name):
        _ip(f"netns add {name}")
        self.callback(_ip, f"netns delete {name}")


def _data_of(thing):
    if thing["kind"] == "Secret":
        return {key: base64.b64decode(value).decode() for key, value in thing["data"].items()}
    return thing["data"]
