"""`veery migrate`."""

import asyncio

import click


@click.command()
@click.option(
    "--postgres-url", envvar="VEERY_POSTGRES_URL", required=True, show_envvar=True, help="The database."
)
@click.option(
    "--postgres-pooler",
    envvar="VEERY_POSTGRES_POOLER",
    is_flag=True,
    show_envvar=True,
    help="Servers will come through a pooler, so store their connection settings with the role.",
)
def migrate(postgres_url: str, postgres_pooler: bool) -> None:
    """Bring the database's schema up to date, and distribute its tables if it has Citus."""
    from veery_servers.cli.checks import check_url
    from veery_servers.cli.serving import explaining_postgres
    from veery_servers.storage import migrate as migrations

    check_url("POSTGRES_URL", postgres_url)
    with explaining_postgres(postgres_url):
        schema = asyncio.run(migrations.migrate(postgres_url, pooler=postgres_pooler, by_operator=True))
    sharding = ", distributed by Citus" if schema.sharded else ""
    click.echo(
        f"The database has schema {schema.version}{sharding}. Migrations applied now: {schema.applied}."
    )
