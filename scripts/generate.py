"""Generates the SDK's `api` package from the protos. With --check, fails if it is out of date."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
API = ROOT / "clients/veery/api"
GENERATORS = ("python", "grpc_python", "mypy", "mypy_grpc")


def generate(into: Path) -> Path:
    protos = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("protos/**/*.proto"))
    outputs = [f"--{generator}_out={into}" for generator in GENERATORS]
    plugins = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, "-m", "grpc_tools.protoc", "-Iprotos", *outputs, *protos]
    subprocess.run(command, cwd=ROOT, env={**os.environ, "PATH": plugins}, check=True)
    package = into / "veery/api"
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__init__.py").touch()
    return package


def contents(folder: Path) -> dict[Path, bytes]:
    files = (path for path in folder.rglob("*") if path.suffix in (".py", ".pyi"))
    return {path.relative_to(folder): path.read_bytes() for path in files}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fresh = generate(Path(scratch))
        if "--check" not in sys.argv:
            shutil.rmtree(API, ignore_errors=True)
            shutil.copytree(fresh, API)
        elif contents(fresh) != contents(API):
            sys.exit("clients/veery/api does not match the protos: run `make generate`")
