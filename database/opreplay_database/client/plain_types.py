"""The types of plain expressions, by PostgreSQL's names. None stands for a type that the client cannot tell.

A type is worked out only when its value meets an encrypted one, since that may take questions to the server.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from opreplay_database.sql_types import TWINS
from opreplay_runtime.types import Type

LazyType = Callable[[], str | None]

# In each family a type is cast implicitly to those after it, and PostgreSQL prefers the last.
_NUMBERS = ("int2", "int4", "int8", "numeric", "float4", "float8")
_MOMENTS = ("date", "timestamp", "timestamptz")
_TEXTS = ("name", "bpchar", "varchar", "text")
_FAMILIES = (_NUMBERS, _MOMENTS, _TEXTS)
_PREFERRED = tuple(family[-1] for family in _FAMILIES)
_ROUNDED = ("float4", "float8", "timestamptz")


class Signature(NamedTuple):
    """Of a function or an operator."""

    parameters: tuple[str | None, ...]
    result: str | None


def twin_of(name: str | None) -> Type | None:
    """The encrypted type for values of this plain one."""
    if name in _TEXTS:
        return Type.TEXT
    return TWINS.get(name or "")


def _family(name: str | None) -> tuple[str | None, ...]:
    return next((family for family in _FAMILIES if name in family), (name,))


def widens(source: str | None, target: str | None) -> bool:
    family = _family(source)
    return source is not None and target in family[family.index(source) :]


def keeps_order(source: str | None, target: str | None) -> bool:
    """Whether a cast leaves values equal, and in order, as they were."""
    return source == target or (widens(source, target) and target not in _ROUNDED)


def assigns(source: str | None, target: str | None) -> bool:
    """Whether a value can be stored in such a column with no explicit cast."""
    return target == "text" or target in _family(source)


def widest(names: Iterable[str | None]) -> str | None:
    """The type of a CASE or a UNION with such arms."""
    arms = set(names)
    return next((arm for arm in arms if all(widens(other, arm) for other in arms)), None)


def result_of(signatures: Sequence[Signature], arguments: Sequence[str | None]) -> str | None:
    """The result's type, if all the candidates that PostgreSQL could choose agree on it."""
    chosen = best(signatures, arguments) or signatures
    results = {each.result for each in chosen}
    return results.pop() if len(results) == 1 else None


def best(signatures: Sequence[Signature], arguments: Sequence[str | None]) -> list[Signature]:
    """Those that take the most arguments as they are, and then cast the most to a preferred type."""

    def merit(signature: Signature) -> tuple[int, int]:
        pairs = list(zip(arguments, signature.parameters, strict=True))
        cast = [parameter for argument, parameter in pairs if argument != parameter]
        return -len(cast), sum(parameter in _PREFERRED for parameter in cast)

    fitting = [each for each in signatures if all(map(widens, arguments, each.parameters))]
    highest = max(map(merit, fitting), default=None)
    return [each for each in fitting if merit(each) == highest]
