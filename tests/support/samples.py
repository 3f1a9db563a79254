"""Seeded arguments for the shipped operators, as JSON spells them: boundaries, and ordinary values."""

import struct
from decimal import Decimal

from opreplay_runtime.types import Type
from opreplay_runtime.values import decode

DAY = 86_400_000_000
FIRST_DAY, END_OF_DATES, END_OF_TIMESTAMP_DAYS = -2_451_545, 2_145_031_949, 106_751_983


def _integer(random, bits):
    limit = 1 << (bits - 1)
    return random.choice(
        [
            random.choice([0, 1, -1, 2, limit - 1, -limit, 1 - limit]),
            random.randint(-12, 40),
            random.randint(-12, 12),
            random.randrange(-limit, limit) >> random.randrange(bits),
        ]
    )


def _float(random, type_):
    size, code = (4, "<f") if type_ is Type.FLOAT4 else (8, "<d")
    extremes = [3.4e38, 1e-45, 1e-38] if size == 4 else [1.7e308, 5e-324, 1e-38, 1e38, 3.5e38, 1e15]
    number = random.choice(
        [
            random.choice([0.0, 1.0, float("nan"), float("inf"), 2.0**31, 2.0**63, *extremes]),
            random.randint(0, 9) / 2,
            round(random.uniform(0, 1000), 2),
            random.random() * 10.0 ** random.randint(-38, 38),
            random.randrange(10 ** random.choice([6, 15])) + 0.5,
            struct.unpack(code, random.randbytes(size))[0],
        ]
    )
    return decode(type_, struct.pack(code, number * random.choice([1, 1, -1])))


def _decimal(random):
    digits = random.choice([1, 1, 2, 4, 7, 7, random.randint(1, 38), 38])
    size = random.choice([random.randrange(10**digits)] * 4 + [0, 10**digits - 1, 10 ** (digits - 1), 5])
    scale = random.choice([0, 0, 1, 2, 2, 4, random.randint(0, digits), random.randint(0, 38)])
    return format(Decimal(f"{size * random.choice([1, 1, -1])}e-{scale}"), "f")


def _text(random):
    alphabet = random.choice(["ab", "ab%", "ab%_", "a%_\\", "aé€😀%_", "@AZ[`az{É", "0123456789", " +-12\t"])
    if random.random() < 0.1:
        return str(random.choice([1, -1]) * (2 ** random.choice([31, 63]) + random.randint(-1, 1)))
    return "".join(random.choices(alphabet, k=random.choice([0, 1, 2, 3, 4, 6, 12, 21])))


def _day(random, end):
    around_new_year = (
        round(random.randint(-2100, 500) * 365.2425) + random.choice([0, 59]) + random.randint(-4, 4)
    )
    edge = random.choice([FIRST_DAY, end - 1, END_OF_TIMESTAMP_DAYS - 1, 0, -1, -730_120, -730_119])
    return random.choice(
        [edge, around_new_year, random.randint(-9999, 9999), random.randrange(FIRST_DAY, end)]
    )


def sample(random, type_):
    if type_.is_integer:
        return _integer(random, 8 * type_.size)
    if type_.is_truth:
        return random.random() < 0.5
    if type_.is_float:
        return _float(random, type_)
    if type_ is Type.DECIMAL:
        return _decimal(random)
    if type_ is Type.TEXT:
        return _text(random)
    if type_.is_bytes:
        size = type_.size or random.choice([0, 1, 2, 3, 12])
        return decode(type_, bytes(random.choices(random.choice([b"\0\x80", range(256)]), k=size)))
    limit = 1 << (31 if type_ is Type.DATE else 63)
    if random.random() < 0.05:
        return random.choice([-limit, limit - 1])
    if type_ is Type.DATE:
        return _day(random, END_OF_DATES)
    return _day(random, END_OF_TIMESTAMP_DAYS) * DAY + random.choice([0, DAY - 1, random.randrange(DAY)])


def sample_arguments(random, operator):
    values = [sample(random, argument.type) for argument in operator.arguments]
    if len({argument.type for argument in operator.arguments}) == 1 and random.random() < 0.1:
        return [values[0]] * len(values)
    return values
