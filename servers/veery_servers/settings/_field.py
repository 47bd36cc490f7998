"""How a setting is declared."""

from dataclasses import field
from typing import Any


def setting(
    default: Any, about: str, *, least: float | None = None, most: float | None = None, among: str = ""
) -> Any:
    return field(
        default=default, metadata={"about": about, "least": least, "most": most, "among": among.split()}
    )


def port_setting(default: int, about: str) -> Any:
    return setting(default, about, least=0, most=65535)
