"""Generates the TypeScript and Go clients from the protos. With --check, fails if they are out of date.

It also moves the baseline of `buf breaking` up to the protos, if they do not break it.
It needs Node.js and Go.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUF = Path(sys.executable).with_name("buf")
BASELINE = "protos/baseline.binpb"
FOLDERS = ("clients/typescript/src/gen", "clients/go/api")


def run(*command: str | Path) -> None:
    if not shutil.which(command[0]):
        sys.exit(f"generating the clients needs {command[0]}")
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def public_services() -> list[str]:
    return [
        f"{package}.{service}"
        for proto in sorted(ROOT.glob("protos/**/*.proto"))
        for package in re.findall(r"^package (.+);", proto.read_text(), re.MULTILINE)
        for service in re.findall(r"^service (\w+)", proto.read_text(), re.MULTILINE)
        if not service.endswith("InternalService")
    ]


def generate(into: Path) -> None:
    if (ROOT / BASELINE).exists():
        run(BUF, "breaking", "--against", BASELINE)
    (into / BASELINE).parent.mkdir()
    run(BUF, "build", "--exclude-source-info", "--output", into / BASELINE)
    run("npm", "--prefix", "clients/typescript", "ci", "--silent", "--ignore-scripts")
    run(BUF, "generate", "--output", into, *(f"--type={service}" for service in public_services()))


def contents(root: Path) -> dict[Path, bytes]:
    paths = [root / BASELINE, *(path for folder in FOLDERS for path in (root / folder).rglob("*"))]
    return {path.relative_to(root): path.read_bytes() for path in paths if path.is_file()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        generate(fresh := Path(scratch))
        if "--check" not in sys.argv:
            for folder in FOLDERS:
                shutil.rmtree(ROOT / folder, ignore_errors=True)
                shutil.copytree(fresh / folder, ROOT / folder)
            shutil.copy(fresh / BASELINE, ROOT / BASELINE)
        elif stale := contents(fresh).items() ^ contents(ROOT).items():
            sys.exit(f"{min(stale)[0]} does not match the protos: run `make generate`")
