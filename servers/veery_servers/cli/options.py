"""Options that several commands take."""

import os
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import click

from veery_servers.settings import Settings

Command = TypeVar("Command", bound=Callable[..., Any])

# The prefixes of the settings that say where media is, if not in the data folder.
MEDIA_STORE = ("media_bucket", "media_s3_")

_RANGES: dict[Any, Any] = {int: click.IntRange, float: click.FloatRange}


def settings_options(command: Command, prefixes: tuple[str, ...] = ("",)) -> Command:
    """Gives the command each setting whose name has one of these prefixes, as a keyword argument."""
    for setting in reversed([each for each in fields(Settings) if each.name.startswith(prefixes)]):
        about, kind = setting.metadata, setting.type
        command = click.option(
            f"--{setting.name.replace('_', '-')}",
            envvar=f"VEERY_{setting.name.upper()}",
            type=_RANGES[kind](about["least"], about["most"])
            if kind in _RANGES
            else _choice(about["among"]) or kind,
            is_flag=kind is bool,
            default=setting.default,
            help=about["about"],
            show_default=setting.default != "",
            show_envvar=True,
        )(command)
    return command


def _choice(among: list[str]) -> Any:
    return click.Choice(among) if among else None


def _exported(name: str, about: str) -> Callable[[Command], Command]:
    """An option that sets its own variable, which is where the SDK looks."""

    def export(_: click.Context, __: click.Parameter, value: str | None) -> None:
        if value:
            os.environ[f"VEERY_{name.upper()}"] = value

    return click.option(
        f"--{name}", callback=export, expose_value=False, help=f"{about}  [env var: VEERY_{name.upper()}]"
    )


home_option = _exported("home", "The local instance's folder; ~/.veery by default.")


def client_options(command: Command) -> Command:
    """Says which instance `veery.Client()` calls."""
    command = _exported("token", "The token for that address.")(command)
    command = _exported("address", "An instance to call in place of the local one.")(command)
    return home_option(command)
