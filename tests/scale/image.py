"""Builds the image with buildah, on a Debian base that is made here, so that no registry is needed."""

import contextlib
import json
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.scale.programs import debian_programs, made_once

ROOT = Path(__file__).parents[2]
_TRUSTED = "/etc/ssl/certs/ca-certificates.crt"


class Image(NamedTuple):
    root: Path
    # Its Entrypoint, Cmd, Env and User.
    config: dict


def _bootstrap(folder):
    """Has what `python:3.11-slim` gives the Dockerfile."""
    root, packages = folder / "root", "--include=python3-venv,ca-certificates"
    subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", root], check=True)
    # Each run copies the base.
    for unneeded in ("var/cache/apt", "var/lib/apt", "usr/share/doc", "usr/share/locale"):
        shutil.rmtree(root / unneeded)


@contextlib.contextmanager
def built_image(folder):
    debian_programs(buildah="buildah", debootstrap="debootstrap")

    def buildah(*arguments):
        storage = ["--storage-driver=vfs", f"--root={folder / 'storage'}", f"--runroot={folder / 'run'}"]
        command = ["buildah", *storage, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    try:
        base = buildah("from", "scratch")
        buildah("copy", base, made_once("debian-bookworm", _bootstrap) / "root", "/")
        # So that pip trusts what this machine does.
        buildah("copy", base, _TRUSTED, _TRUSTED)
        buildah("config", f"--env=PIP_CERT={_TRUSTED}", base)
        buildah("commit", "--quiet", "--rm", base, "localhost/base")
        options = ["--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base"]
        buildah("build", *options, f"--file={ROOT / 'deploy/Dockerfile'}", "--tag=localhost/veery", ROOT)
        root = buildah("mount", buildah("from", "--pull-never", "localhost/veery"))
        yield Image(Path(root), json.loads(buildah("inspect", "localhost/veery"))["OCIv1"]["config"])
    finally:
        shutil.rmtree(folder)
