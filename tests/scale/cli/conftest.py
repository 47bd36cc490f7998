from tests.cli.conftest import closed_port, empty_database, launch  # noqa: F401
