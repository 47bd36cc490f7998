from tests.cli.launching import PATIENCE
from tests.cli.test_serve import SCHEMA_VERSION


def test_it_applies_each_migration_once(empty_database, launch):
    for applied in (SCHEMA_VERSION, 0):
        command = launch("migrate", postgres_url=empty_database)
        assert command.process.wait(PATIENCE) == 0
        assert (
            command.output
            == f"The database has schema {SCHEMA_VERSION}. Migrations applied now: {applied}.\n"
        )


def test_it_says_in_one_line_that_postgres_is_away(closed_port, launch):
    line = launch("migrate", postgres_url=f"postgresql://ann:secret@127.0.0.1:{closed_port}/db").refusal()
    assert f"cannot use Postgres at 127.0.0.1:{closed_port}" in line
    assert "secret" not in line
