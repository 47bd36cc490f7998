"""Run as a program: downloads the stores' packages and installs them in the folder given."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

from ._packages import CHANNEL, LOCK_FILE, SPECS


def locked_record(line: str) -> rattler.RepoDataRecord:
    sha256, path = line.split()
    subdir, file_name = path.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(
        name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
    )
    channel = rattler.Channel(CHANNEL).base_url
    return rattler.RepoDataRecord(package, file_name, channel + path, channel)


async def download(prefix: Path) -> None:
    downloads = prefix / "downloads"
    client = rattler.Client([rattler.networking.RetryMiddleware(3)], timeout=600)
    if LOCK_FILE.exists():
        records = [locked_record(line) for line in LOCK_FILE.read_text().splitlines()]
    else:
        records = await rattler.solve(
            [CHANNEL],
            SPECS,
            gateway=rattler.Gateway(cache_dir=downloads, client=client),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    await rattler.install(records, prefix, cache_dir=downloads, client=client, show_progress=False)
    shutil.rmtree(downloads)
    os.sync()  # the install is about to be marked as finished for good


if __name__ == "__main__":
    try:
        asyncio.run(download(Path(sys.argv[1])))
    except Exception as error:  # rattler's errors share no narrower base class
        sys.exit(" ".join(str(error).split()))
