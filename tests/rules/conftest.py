import pytest

from tests.rules.races import no_idle_catch_ups


@pytest.fixture(autouse=True)
def lagging_processes():
    """A catch-up in the background would win most races, and hide a missing rule."""
    with no_idle_catch_ups():
        yield
