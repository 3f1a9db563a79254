"""The fix templates of templates.toml, and the checks of their parameters."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from opreplay_runtime.errors import BadInput, did_you_mean, require_format

TEMPLATES_FORMAT = 1
_UNITS = {
    "integer": {"": 1},
    "size": {"kB": 1, "MB": 1 << 10, "GB": 1 << 20, "TB": 1 << 30},
    "duration": {"ms": 1, "s": 1000, "min": 60_000, "h": 3_600_000, "d": 86_400_000},
}
_NAME = re.compile(r"\w([\w$ -]*[\w$])?")
_LONGEST_NAME = 63


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    min: str = ""
    max: str = ""
    choices: Sequence[str] = ()
    optional: bool = False
    restart: bool = False
    """A setting that takes effect when the server starts."""

    @property
    def allowed(self) -> str:
        if self.type in _UNITS:
            return f"{self.min} to {self.max}"
        return ", ".join(self.choices) if self.type == "choice" else "NAME or SCHEMA.NAME"

    def check(self, value: str) -> None:
        if self.type == "relation":
            parts = value.split(".")
            good = len(parts) <= 2 and all(
                _NAME.fullmatch(part) and len(part.encode()) <= _LONGEST_NAME for part in parts
            )
            hint = "a name has letters, digits, _, $, - and spaces, and is spelled exactly, without quotes"
        elif self.type == "choice":
            good, hint = value in self.choices, did_you_mean(value, self.choices)
        else:
            low, amount, high = map(self._amount, (self.min, value, self.max))
            assert low is not None and high is not None
            good, units = amount is not None and low <= amount <= high, ", ".join(_UNITS[self.type])
            hint = f"write a whole number{f' and one of {units}' if units else ''}" if amount is None else ""
        if not good:
            raise BadInput(f"{self.name} cannot be {value[:80]!r}: it takes {self.allowed}", hint)

    def _amount(self, value: str) -> int | None:
        # PostgreSQL would read a leading zero as octal.
        match = re.fullmatch(r"(0|[1-9][0-9]{0,14})([A-Za-z]*)", value)
        if not match or (value != "0" and match[2] not in _UNITS[self.type]):
            return None
        return int(match[1]) * _UNITS[self.type].get(match[2], 0)


@dataclass(frozen=True)
class Template:
    name: str
    about: str
    action: str
    parameters: Mapping[str, Parameter]
    sql: str = ""
    signal: str = ""
    calls_operators: bool = False


@dataclass(frozen=True)
class Fix:
    """A template with values. None can be made from values that the template does not allow."""

    template: Template
    values: Mapping[str, str]

    def __post_init__(self) -> None:
        name, parameters = self.template.name, self.template.parameters
        for given, value in self.values.items():
            if given not in parameters:
                raise BadInput(
                    f"{name} has no parameter {given!r}", did_you_mean(given, parameters) or _LISTED
                )
            parameters[given].check(value)
        for parameter in parameters.values():
            if not parameter.optional and parameter.name not in self.values:
                raise BadInput(f"{name} needs {parameter.name}=VALUE", f"it takes {parameter.allowed}")
        if self.template.action == "settings" and not self.values:
            raise BadInput(f"{name} needs at least one NAME=VALUE", _LISTED)


_LISTED = "`opreplay maintenance templates` lists what is allowed"


@cache
def templates() -> dict[str, Template]:
    declared = tomllib.loads(files(__package__).joinpath("templates.toml").read_text())
    require_format("templates.toml", declared["format"], TEMPLATES_FORMAT)
    found = {}
    for name, fields in declared["templates"].items():
        parameters = {each: Parameter(each, **given) for each, given in fields.pop("parameters", {}).items()}
        found[name] = Template(name, parameters=parameters, **fields)
    return found


def parse_fix(name: str, assignments: Sequence[str]) -> Fix:
    if name not in templates():
        raise BadInput(f"there is no template {name!r}", did_you_mean(name, templates()) or _LISTED)
    values: dict[str, str] = {}
    for assignment in assignments:
        parameter, equals, value = assignment.partition("=")
        if not equals:
            raise BadInput(f"{assignment!r} is not NAME=VALUE", _LISTED)
        if parameter in values:
            raise BadInput(f"{parameter!r} is given twice")
        values[parameter] = value
    return Fix(templates()[name], values)
