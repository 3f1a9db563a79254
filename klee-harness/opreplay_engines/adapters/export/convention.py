"""How a plain function takes its arguments and gives its result, as `--export` spells it.

    int hex(const void *data, size_t size, char *out, size_t room);

is `hex(bytes, length, buffer, length) -> length`: a role for each parameter, then one for the return value.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self, TypeVar

from opreplay_engines.adapters.export.cxx_types import content_of, is_string, value_of
from opreplay_engines.functions import CType, Function
from opreplay_runtime.errors import BadInput, did_you_mean

_MOST_ARGUMENTS = 8


class Unfit(Exception):
    """Its argument says why a function cannot be exported."""


class Role(StrEnum):
    """docs/building.md says what each means."""

    NUMBER = "number"
    STRING = "string"
    BYTES = "bytes"
    CHANGED = "changed"
    EXTENDED = "extended"
    BUFFER = "buffer"
    LENGTH = "length"
    OUT = "out"
    OUT_LENGTH = "out-length"
    UNUSED = "unused"
    NULL = "null"
    TEXT = "text"
    CHANGED_TEXT = "changed-text"


class Returned(StrEnum):
    RESULT = "result"
    LENGTH = "length"
    OK_IF_ZERO = "ok-if-zero"
    OK_IF_TRUE = "ok-if-true"
    OK_UNLESS_NEGATIVE = "ok-unless-negative"
    IGNORED = "ignored"


TEXT_ARGUMENTS = (Role.STRING, Role.BYTES, Role.CHANGED, Role.EXTENDED)
# A string of C++ knows its own length, so no parameter measures these.
STRING_ARGUMENTS = (Role.TEXT, Role.CHANGED_TEXT)
ARGUMENTS = (Role.NUMBER, *TEXT_ARGUMENTS, *STRING_ARGUMENTS)
OUTPUTS = (Role.CHANGED, Role.EXTENDED, Role.BUFFER, Role.OUT, Role.CHANGED_TEXT)
Roles = tuple[Role | int, ...]
"""An integer stands for itself."""


def is_integer(type_: CType) -> bool:
    return type_.kind.startswith(("int", "uint"))


def is_number(type_: CType) -> bool:
    return is_integer(type_) or type_.kind in ("bool", "float4", "float8")


def is_text(type_: CType) -> bool:
    return (
        type_.kind == "pointer"
        and type_.target is not None
        and type_.target.kind in ("int1", "uint1", "void")
    )


def writable_target(type_: CType) -> CType | None:
    leads_on = type_.kind in ("pointer", "reference")
    return type_.target if leads_on and type_.target and not type_.target.is_const else None


def is_writable_string(type_: CType) -> bool:
    target = writable_target(type_)
    return target is not None and is_string(target)


def _is_writable_text(type_: CType) -> bool:
    return is_text(type_) and writable_target(type_) is not None


def _can_receive(type_: CType) -> bool:
    target = writable_target(type_)
    return target is not None and (is_number(target) or is_text(target) or is_string(target))


def receives_integer(type_: CType) -> bool:
    target = writable_target(type_)
    return target is not None and is_integer(target)


_FITS: dict[Role, Callable[[CType], bool]] = {
    Role.NUMBER: lambda type_: is_number(value_of(type_)),
    Role.STRING: is_text,
    Role.BYTES: is_text,
    Role.CHANGED: _is_writable_text,
    Role.EXTENDED: _is_writable_text,
    Role.BUFFER: _is_writable_text,
    Role.LENGTH: is_integer,
    Role.OUT: _can_receive,
    Role.OUT_LENGTH: receives_integer,
    Role.UNUSED: _can_receive,
    Role.NULL: lambda type_: type_.kind == "pointer",
    Role.TEXT: lambda type_: is_string(value_of(type_)),
    Role.CHANGED_TEXT: is_writable_string,
}


@dataclass(frozen=True)
class Request:
    """What one --export says. What it leaves open is None."""

    name: str
    roles: Roles | None
    returned: Returned | None

    @classmethod
    def parse(cls, given: str) -> Self:
        parts = re.fullmatch(r"\s*([\w$:]+)\s*(?:\((.*)\))?\s*(?:->\s*(\S+))?\s*", given)
        if not parts:
            raise BadInput(
                f"--export takes one function, as NAME or 'NAME(ROLE, ...) -> ROLE', not \"{given}\""
            )
        name, listed, returned = parts.groups()
        roles = None
        if listed is not None:
            words = [word.strip() for word in listed.split(",")] if listed.strip() else []
            roles = tuple(_constant_or_role(word, name) for word in words)
        return cls(name, roles, _named(Returned, returned, name) if returned else None)


@dataclass(frozen=True)
class Convention:
    roles: Roles
    returned: Returned

    def spelled(self, name: str) -> str:
        return f"{name}({', '.join(map(str, self.roles))}) -> {self.returned}"

    def places_of(self, *roles: Role) -> list[int]:
        return [at for at, role in enumerate(self.roles) if role in roles]

    def measured(self) -> dict[int, int]:
        """For the place of each length, that of its text or buffer.

        With a length for each text they pair up in order. Otherwise a length is that of the text before it.
        """
        lengths, texts = self.places_of(Role.LENGTH), self.places_of(*TEXT_ARGUMENTS, Role.BUFFER)
        if len(lengths) == len(texts):
            return dict(zip(lengths, texts, strict=True))
        if not all(at - 1 in texts for at in lengths):
            raise Unfit("a length must follow its text, unless every text has one")
        return {at: at - 1 for at in lengths}

    def check(self, function: Function) -> None:
        """Raises Unfit unless the function can be called so."""
        check_roles(self.roles, function)
        outputs, returns = self.places_of(*OUTPUTS), function.result
        if self.returned == Returned.RESULT:
            # A returned text may lie in the buffer that the function was given.
            gives_text = is_text(returns)
            if not (gives_text or is_number(content_of(returns)) or is_string(content_of(returns))):
                raise Unfit(f"it returns {returns.spelling}, which is neither a number nor a text")
            if self.places_of(Role.OUT) or (outputs and not gives_text):
                raise Unfit("both a parameter and the return value would be its result")
        else:
            if not outputs:
                raise Unfit("neither a parameter nor the return value would be its result")
            if self.returned != Returned.IGNORED and not (is_integer(returns) or returns.kind == "bool"):
                raise Unfit(f'"-> {self.returned}" needs an integer, but it returns {returns.spelling}')
            if content_of(returns).kind == "other":
                raise Unfit(f"it returns {returns.spelling}, which is neither a number nor a pointer")
            target = function.parameters[outputs[0]].type.target
            is_pointed_to = self.roles[outputs[0]] in (Role.OUT, Role.CHANGED_TEXT)
            gives_text = not is_pointed_to or (target is not None and is_text(target))
        if len(self.places_of(Role.OUT_LENGTH)) + (self.returned == Returned.LENGTH) > gives_text:
            raise Unfit("only a result that is a text has a length, and only one")
        self.measured()


def check_roles(roles: Roles, function: Function) -> None:
    if len(roles) != len(function.parameters):
        raise Unfit(f"it needs as many roles as it has parameters: {len(function.parameters)}")
    for role, parameter in zip(roles, function.parameters, strict=True):
        fits = _FITS[role](parameter.type) if isinstance(role, Role) else _holds(parameter.type, role)
        if not fits:
            raise Unfit(
                f'its parameter {parameter.name} is {parameter.type.spelling}, which cannot be "{role}"'
            )
    if sum(role in OUTPUTS for role in roles) > 1:
        raise Unfit('an operator has one result; give its other outputs the role "unused" or "null"')
    if sum(role in ARGUMENTS for role in roles) > _MOST_ARGUMENTS:
        raise Unfit(f"an operator has at most {_MOST_ARGUMENTS} arguments")


def largest(type_: CType) -> int:
    """Of an integer type."""
    return (1 << (8 * int(type_.kind[-1]) - type_.kind.startswith("int"))) - 1


def _holds(type_: CType, constant: int) -> bool:
    if not is_integer(type_):
        return constant in (0, 1) if type_.kind == "bool" else is_number(type_) and abs(constant) < 1 << 63
    return (-largest(type_) - 1 if type_.kind.startswith("int") else 0) <= constant <= largest(type_)


def _constant_or_role(word: str, function: str) -> Role | int:
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,19}|0x[0-9a-fA-F]{1,16})", word):
        return int(word, 0)
    return _named(Role, word, function)


_Word = TypeVar("_Word", Role, Returned)


def _named(kind: type[_Word], word: str, function: str) -> _Word:
    words = [each.value for each in kind]
    if word not in words:
        hint = did_you_mean(word, words) or f"choose from {', '.join(words)}"
        raise BadInput(f'--export {function}: there is no role "{word}" in that place', hint)
    return kind(word)
