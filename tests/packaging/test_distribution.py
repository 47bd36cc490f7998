import os
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    builder = WheelBuilder(str(ROOT))
    (path,) = builder.build(directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"])
    with zipfile.ZipFile(path) as archive:
        yield archive


@pytest.fixture(scope="module")
def sdk_alone(wheel, tmp_path_factory):
    """Runs Python with nothing but the wheel and the dependencies of its base install."""
    site = tmp_path_factory.mktemp("site")
    wheel.extractall(site)
    waiting = list(PYPROJECT["project"]["dependencies"])
    while waiting:
        requirement = Requirement(waiting.pop())
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            installed = distribution(requirement.name)
            waiting += installed.requires or []
            for file in installed.files:
                if ".." not in file.parts and not (link := site / file).is_symlink():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(file.locate())

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, "-S", *arguments]
        return subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True)

    return python


def test_the_wheel_has_every_file_that_is_read_at_run_time(wheel):
    sources = {
        str(path.relative_to((ROOT / package).parent))
        for package in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
        for path in (ROOT / package).rglob("*")
        if path.suffix in (".sql", ".lua", ".lock", ".typed", ".pyi")
    }
    assert len({Path(source).suffix for source in sources}) == 5
    assert sources <= set(wheel.namelist())


def test_the_sdk_needs_none_of_the_servers_dependencies(sdk_alone):
    imported = sdk_alone("-c", "import veery, veery.testing; veery.AsyncClient('127.0.0.1:1', token='t')")
    assert (imported.returncode, imported.stderr) == (0, "")


def test_without_them_the_command_says_what_to_install(sdk_alone):
    refused = sdk_alone("-m", "veery_servers.cli", "up")
    (line,) = refused.stderr.splitlines()
    assert refused.returncode == 1
    assert "veery[server]" in line


def test_the_pins_meet_every_declared_dependency_and_name_no_place():
    lines = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if line[0] != "#"]
    pins = {pin.name: pin for pin in map(Requirement, lines)}
    assert not any(pin.url for pin in pins.values())
    project = PYPROJECT["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["server"]
    for wanted in map(Requirement, declared + PYPROJECT["dependency-groups"]["dev"]):
        (pinned,) = pins[canonicalize_name(wanted.name)].specifier
        assert pinned.version in wanted.specifier, f"{wanted}: run `make requirements`"
