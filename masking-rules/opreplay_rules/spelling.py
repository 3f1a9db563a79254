"""Values as a rule file spells them, for starter files and suggested changes."""

from collections.abc import Mapping
from typing import Any


def toml_value(value: Any) -> str:
    if isinstance(value, str):
        escaped = value.replace("\\", "\\\\").replace('"', '\\"')
        return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in escaped) + '"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, Mapping):
        return f"{{ {', '.join(toml_pairs(value))} }}"
    return str(value)


def toml_pairs(table: Mapping[str, Any]) -> list[str]:
    return [
        f"{key if key.isascii() and key.isidentifier() else toml_value(key)} = {toml_value(value)}"
        for key, value in table.items()
    ]
