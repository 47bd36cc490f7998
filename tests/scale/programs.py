"""Installs programs from conda-forge and Debian, once for each machine."""

import asyncio
import fcntl
import hashlib
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import rattler

from veery_servers.local._packages import CHANNEL
from veery_servers.local._programs import cache_folder


def made_once(name, make):
    """Gives a folder in the cache, which `make(folder)` fills unless an earlier run has."""
    folder = cache_folder() / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "finished").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / "finished").touch()
    return folder


def conda_programs(*specs):
    """Gives the folder that holds the programs of these packages."""

    async def install(prefix):
        downloads = prefix / "downloads"
        records = await rattler.solve(
            [CHANNEL],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)
        shutil.rmtree(downloads)

    def make(prefix):
        # The caller's thread may be running a loop already.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, install(prefix)).result()

    return made_once(f"conda-{hashlib.sha256(repr(specs).encode()).hexdigest()[:12]}", make) / "bin"


def debian_programs(**packages):
    """Installs the package of each named program that is missing."""
    if missing := [package for program, package in packages.items() if not shutil.which(program)]:
        subprocess.run(["apt-get", "update"], check=True)
        subprocess.run(["apt-get", "install", "--yes", "--no-install-recommends", *missing], check=True)


def unpacked_debian_package(name):
    """Gives the folder of its programs. Installing it would start its service."""

    def make(folder):
        subprocess.run(["apt-get", "update"], check=True)
        subprocess.run(["apt-get", "download", name], cwd=folder, check=True)
        (package,) = folder.glob("*.deb")
        subprocess.run(["dpkg", "--extract", package, folder], check=True)

    return made_once(f"debian-{name}", make) / "usr/bin"
