import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from veery_servers.local import Home, postgres


@pytest.fixture(scope="session")
def initialised_home(tmp_path_factory: pytest.TempPathFactory) -> Path:
    with Home(tmp_path_factory.mktemp("initialised")) as home, postgres(home):
        pass
    (home.path / "postgres" / "port").unlink()
    return home.path


@pytest.fixture
def home_path(initialised_home: Path, tmp_path: Path) -> Iterator[Path]:
    """A copy of a home, which spares each test an initdb."""
    yield shutil.copytree(initialised_home, tmp_path / "home")
    shutil.rmtree(tmp_path / "home")


@pytest.fixture
def home(home_path: Path) -> Iterator[Home]:
    with Home(home_path) as home:
        yield home
