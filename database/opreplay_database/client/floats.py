"""Floats to and from decimal digits, to the last bit as PostgreSQL has them."""

import decimal
import math
import struct
from decimal import Decimal

from opreplay_runtime.types import Type

_FLOAT4 = struct.Struct("<f")
_BITS = {4: 24, 8: 53}
_SAFE_DIGITS = {4: 6, 8: 15}
_SMALLEST_EXPONENT = {4: -125, 8: -1021}
_EXACT = decimal.Context(prec=1200)
_SPECIAL = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def nearest(type_: Type, exact: Decimal) -> float:
    """A float8 that rounds to the nearest value of the type. Raises OverflowError if there is none."""
    number = float(exact)
    if exact.is_finite() and (math.isinf(number) or (exact and not number)):
        raise OverflowError
    if type_.size == 4 and math.isfinite(number):
        # A number just beside the middle of two float4 may have been rounded onto it.
        is_middle = number / _gap(type_, number) % 1 == 0.5
        if is_middle and exact != Decimal(number):
            return math.nextafter(number, math.inf if exact > Decimal(number) else -math.inf)
    return number


def spell_float(type_: Type, extra_digits: int, number: float) -> str:
    if not math.isfinite(number):
        return _SPECIAL[repr(number)]
    safe = _SAFE_DIGITS[type_.size]
    if extra_digits <= 0 or number == 0:
        return f"{number:.{max(safe + extra_digits, 1)}g}"
    if type_.size == 8 and 1e-4 <= abs(number) < 1e15:
        return repr(number).removesuffix(".0")
    if type_.size == 4 and 1e-4 <= abs(number) < 1e6:
        short = f"{number:.{safe}g}"
        if _FLOAT4.unpack(_FLOAT4.pack(float(short)))[0] == number:
            return short
    digits = _shortest(type_, abs(number)).normalize(_EXACT)
    sign, exponent = "-" * (number < 0), digits.adjusted()
    if -4 <= exponent < safe:
        return f"{sign}{digits:f}"
    return f"{sign}{digits.scaleb(-exponent, _EXACT):f}e{exponent:+03}"


def _gap(type_: Type, number: float) -> float:
    """Between the values of the type around this number."""
    exponent = max(math.frexp(number)[1], _SMALLEST_EXPONENT[type_.size])
    return math.ldexp(1, exponent - _BITS[type_.size])


def _shortest(type_: Type, number: float) -> Decimal:
    """Unlike Python, PostgreSQL never prints the very middle between a float and its neighbour."""
    with decimal.localcontext(_EXACT):
        exact = Decimal(number)
        low = exact - Decimal(_gap(type_, math.nextafter(number, 0) or number)) / 2
        high = exact + Decimal(_gap(type_, number)) / 2
        unit = Decimal(1).scaleb(exact.adjusted())
        while True:
            for rounding in (decimal.ROUND_HALF_EVEN, decimal.ROUND_UP):
                if low < (candidate := exact.quantize(unit, rounding)) < high:
                    return candidate
            unit = unit.scaleb(-1)
