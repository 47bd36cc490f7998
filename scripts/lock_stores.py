"""Pins the newest Postgres and Valkey builds that `veery up` may install. Run it on x86-64 Linux."""

import asyncio

import rattler

from veery_servers.local._packages import CHANNEL, LOCK_FILE, SPECS

# The oldest system to support, rather than the one that runs this script.
SYSTEM = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}


async def main() -> None:
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in SYSTEM.items()
    ]
    records = await rattler.solve([CHANNEL], SPECS, virtual_packages=system)
    lines = []
    for record in sorted(records, key=lambda record: record.file_name):
        assert record.sha256, f"{record.file_name} has no checksum"
        lines.append(f"{record.sha256.hex()}  {record.subdir}/{record.file_name}\n")
    LOCK_FILE.write_text("".join(lines))


if __name__ == "__main__":
    asyncio.run(main())
