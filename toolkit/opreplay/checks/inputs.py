"""The calls that operators are checked with: the author's cases, and generated ones."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from opreplay.calls import read_calls
from opreplay.cases.case import Case, find_cases
from opreplay_runtime.errors import BadInput
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue, encode

Arguments = tuple[bytes, ...]

_ALPHABETS = ("ab", "ab%_\\", "0123456789", "09 +-.", "Az az,@[", "aé€😀")
_FLOATS = (0.0, 1.0, 0.5, 2.0, 2.0**31, 2.0**63, 1e-38, 3e38, float("inf"), float("nan"))
_LONG_TEXT = 256
# Long texts are slow to follow, so they are rare. Random arguments are seldom equal, so some are made so.
_LONG_TEXT_EVERY = 16
_EQUAL_ARGUMENTS_EVERY = 5


def given_calls(pack: Pack, files: Sequence[Path], cases: Sequence[Path]) -> dict[str, list[Arguments]]:
    """By operator. Cases of operators that the pack lacks are left out."""
    calls: dict[str, list[Arguments]] = defaultdict(list)
    for file in files:
        for call in read_calls(file, pack):
            calls[call.operator.name].append(call.arguments)
    for case in map(Case.read, find_cases(cases) if cases else ()):
        if operator := pack.operators.get(case.function):
            calls[operator.name] += _calls_of(case, operator)
    return calls


def _calls_of(case: Case, operator: Operator) -> Iterator[Arguments]:
    for values in filter(None, (case.trigger, case.benign)):
        try:
            yield tuple(
                encode(each.type, value) for each, value in zip(operator.arguments, values, strict=True)
            )
        except (BadValue, ValueError):
            raise BadInput(f"the arguments in {case.folder} do not suit {operator.name}") from None


def generated_calls(operator: Operator, count: int) -> Iterator[Arguments]:
    """Boundary and ordinary values, the same in every run. Every sixteenth call has long texts."""
    random = Random(operator.name)
    for number in range(1, count + 1):
        values = [
            _value(random, argument.type, number % _LONG_TEXT_EVERY == 0) for argument in operator.arguments
        ]
        is_uniform = len({argument.type for argument in operator.arguments}) == 1
        yield tuple(
            values[:1] * len(values) if is_uniform and number % _EQUAL_ARGUMENTS_EVERY == 0 else values
        )


def _value(random: Random, type_: Type, is_long: bool) -> bytes:
    sign = random.choice((1, 1, -1))
    if type_.is_uuid:
        return random.choice((bytes(type_.size), random.randbytes(type_.size), random.randbytes(type_.size)))
    if type_.varies_in_length:
        length = _LONG_TEXT if is_long else random.choice((random.randrange(4), random.randrange(24)))
        return "".join(random.choices(random.choice(_ALPHABETS), k=length)).encode()
    if type_ is Type.BOOL:
        return bytes([sign > 0])
    if type_ is Type.ORDER:
        return struct.pack("<i", random.randint(-1, 1))
    if type_ is Type.DECIMAL:
        limit = 10 ** random.choice((1, 3, 8, 20, 38))
        coefficient = sign * random.choice((0, limit - 1, random.randrange(limit), random.randrange(limit)))
        return coefficient.to_bytes(16, "little", signed=True) + bytes([random.choice((0, 0, 2, 2, 9, 38))])
    size = len(encode(type_, 0))
    if type_.is_float:
        number = sign * random.choice((random.choice(_FLOATS), round(random.uniform(0, 1000), 2)))
        return (
            random.randbytes(size)
            if random.random() < 0.3
            else struct.pack("<f" if size == 4 else "<d", number)
        )
    top = 1 << (8 * size - 1)
    magnitudes = (
        random.randrange(3),
        random.randrange(40),
        top - random.randrange(2),
        random.randrange(top) >> random.randrange(8 * size),
    )
    return (sign * random.choice(magnitudes) % (2 * top)).to_bytes(size, "little")
