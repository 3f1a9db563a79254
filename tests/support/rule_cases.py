"""Each built-in rule with settings, awkward values, and a statement in Python of what it promises."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from opreplay_runtime.types import Type
from opreplay_runtime.values import decode, encode

TEXT, INT4, INT8, FLOAT4, FLOAT8 = Type.TEXT, Type.INT4, Type.INT8, Type.FLOAT4, Type.FLOAT8
DECIMAL, DATE, TIMESTAMP = Type.DECIMAL, Type.DATE, Type.TIMESTAMP

_TEXTS = ["", "a", "é", "-", "@", "Zoë Ñandú", "日本語のテキスト", "😀😀 x", "Boston", "Denver", "Paris"]
_TEXTS += [
    b"\xff\xfe\x80abc",
    b"caf\xe9 \xc3",
    "ann.lee@example.org",
    "+1 (555) 010-9999",
    "4111 1111 1111 1111",
]
_FLOATS = [0.0, -0.0, "NaN", "Infinity", "-Infinity", 1.0, 12345.5]


def values_of(type_, generator, count):
    """The awkward values of a type, then seeded ordinary ones, as JSON values or bytes."""

    def number(bits):
        return generator.choice((1, -1)) * generator.getrandbits(generator.randint(3, bits))

    def text():
        return "".join(generator.choices("abcXYZ0123456789 -.@é語", k=generator.randint(2, 20)))

    limit = 2 ** (31 if type_ in (INT4, DATE) else 63)
    whole = [0, 1, -1, -limit, limit - 1, 12345]
    awkward, ordinary = {
        TEXT: (_TEXTS, text),
        INT4: (whole, lambda: number(31)),
        INT8: (whole, lambda: number(63)),
        DATE: (whole, lambda: number(16)),
        TIMESTAMP: (whole, lambda: number(52)),
        FLOAT4: ([*_FLOATS, 3.4028234663852886e38, 1e-45], lambda: number(20) / 8),
        FLOAT8: ([*_FLOATS, -1.7976931348623157e308, 5e-324], lambda: number(40) / 100),
        DECIMAL: (
            ["0", "-0.01", "12345.67", "9" * 38, "-0." + "9" * 38],
            lambda: str(Decimal(number(40)).scaleb(-generator.randint(0, 4))),
        ),
    }[type_]
    return awkward + [ordinary() for _ in range(count)]


def plain(type_, value):
    """Bytes for a text, and else a number to compute with: for a date or timestamp, its integer."""
    encoded = encode(type_, value)
    if type_ is TEXT:
        return encoded
    if type_ is DECIMAL or type_.is_float:
        return (Decimal if type_ is DECIMAL else float)(decode(type_, encoded))
    return int.from_bytes(encoded, "little", signed=True)


@dataclass(frozen=True)
class Case:
    type: Type
    settings: str
    obeys: Callable
    """Of the secret and the stand-in, both as `plain` gives them."""

    def __str__(self):
        return re.sub(r"\W+", "-", f"{self.type} {self.settings.removeprefix('rule = ')}")[:50].strip("-")


def _characters(text):
    return text.decode(errors="surrogateescape")


def _partial(secret, stand_in):
    secret, stand_in = _characters(secret), _characters(stand_in)
    if len(secret) <= 3:
        return stand_in.startswith("*" * min(2, len(secret)))
    return stand_in.startswith(secret[0] + "*" * min(2, len(secret) - 3)) and stand_in.endswith(secret[-2:])


def _shape(text):
    for members, mark in ((rb"[a-z]", b"a"), (rb"[A-Z]", b"A"), (rb"\d", b"0"), (rb"[\x80-\xff]", b"\x80")):
        text = re.sub(members, mark, text)
    return text


def _digits(text):
    return [int(digit) for digit in re.findall(rb"\d", text)]


def _phone(secret, stand_in):
    kept = 2 if len(_digits(secret)) > 2 else 0
    return _shape(secret) == _shape(stand_in) and _digits(secret)[:kept] == _digits(stand_in)[:kept]


def _card(secret, stand_in):
    digits = _digits(stand_in)
    luhn = sum(sum(divmod(digit * (1 + at % 2), 10)) for at, digit in enumerate(reversed(digits)))
    last_four = len(digits) < 12 or digits[-4:] == _digits(secret)[-4:]
    return _shape(secret) == _shape(stand_in) and last_four and (len(digits) < 2 or luhn % 10 == 0)


def _email(secret, stand_in):
    at = secret.rfind(b"@")
    return (len(secret), at) == (len(stand_in), stand_in.rfind(b"@")) and (
        at < 1 or secret[at:] == stand_in[at:]
    )


def _bucket(size, far):
    return lambda a, b: not abs(a) < far or math.floor(a / size) == math.floor(b / size)


def _same_start(type_, characters):
    def obeys(secret, stand_in):
        secret, stand_in = (decode(type_, encode(type_, each)) for each in (secret, stand_in))
        return isinstance(secret, int) or secret[:characters] == stand_in[:characters]

    return obeys


def _same_length(secret, stand_in):
    return len(secret) == len(stand_in)


_COUNTRIES = {b"Boston": b"USA", b"Denver": b"USA", b"Paris": b"France"}

CASES = [
    Case(TEXT, "rule = 'hide'", _same_length),
    Case(
        TEXT,
        "rule = 'hide'\nalphabet = 'a-z '",
        lambda a, b: _same_length(a, b) and re.fullmatch(b"[a-z ]*", b),
    ),
    Case(FLOAT8, "rule = 'hide'\nmin = 0\nmax = 1e6", lambda a, b: 0 <= b <= 1e6),
    Case(TEXT, "rule = 'public'", lambda a, b: a == b),
    Case(FLOAT4, "rule = 'public'", lambda a, b: repr(a) == repr(b)),
    Case(TEXT, "rule = 'partial'\nkeep_first = 1\nkeep_last = 2\nmask_first = 2\nmask = '*'", _partial),
    Case(
        TEXT, "rule = 'partial'\nmask = '•'\nmask_first = 1", lambda a, b: not a or b.startswith("•".encode())
    ),
    Case(TEXT, "rule = 'constant'\nvalue = 'redacted'", lambda a, b: b == b"redacted"),
    Case(DECIMAL, "rule = 'constant'\nvalue = 2.5", lambda a, b: b == Decimal("2.5")),
    Case(INT4, "rule = 'range'\nlow = -50\nhigh = 70", lambda a, b: -50 <= b <= 70),
    Case(FLOAT4, "rule = 'range'\nlow = -0.5\nhigh = 9.5", lambda a, b: -0.5 <= b <= 9.5),
    Case(INT4, "rule = 'bucket'\nsize = 1000", lambda a, b: a // 1000 == b // 1000),
    Case(FLOAT8, "rule = 'bucket'\nsize = 0.5", _bucket(0.5, 1e14)),
    Case(FLOAT4, "rule = 'bucket'\nsize = 100", _bucket(100, 5e7)),
    Case(DECIMAL, "rule = 'bucket'\nsize = 100", _bucket(100, 1e20)),
    Case(DATE, "rule = 'truncate'\nunit = 'year'", _same_start(DATE, 4)),
    Case(DATE, "rule = 'truncate'\nunit = 'month'", _same_start(DATE, 7)),
    Case(TIMESTAMP, "rule = 'truncate'\nunit = 'day'", _same_start(TIMESTAMP, 10)),
    Case(TIMESTAMP, "rule = 'truncate'\nunit = 'hour'", _same_start(TIMESTAMP, 13)),
    Case(INT8, "rule = 'noise'\nratio = 0.1", lambda a, b: abs(a - b) <= max(abs(a) * 0.100001, 5)),
    Case(FLOAT8, "rule = 'noise'\nratio = 0.1", lambda a, b: abs(a - b) <= abs(a) * 0.100001),
    Case(FLOAT4, "rule = 'noise'\ninterval = 64", lambda a, b: abs(a - b) <= 64.1),
    Case(DECIMAL, "rule = 'noise'\ninterval = 50", lambda a, b: abs(a - b) <= 50),
    Case(DATE, "rule = 'noise'\ninterval = '30 days'", lambda a, b: abs(a - b) <= 30),
    Case(
        TEXT,
        "rule = 'substitute'\ndefault = 'Other'\ntable = {Boston = 'USA', Denver = 'USA', Paris = 'France'}",
        lambda a, b: b == _COUNTRIES.get(a, b"Other"),
    ),
    Case(
        INT4,
        "rule = 'substitute'\ndefault = 9\ntable = {1 = 5, 12345 = 5}",
        lambda a, b: b == (9, 5)[a in (1, 12345)],
    ),
    Case(TEXT, "rule = 'format'", lambda a, b: _shape(a) == _shape(b)),
    Case(TEXT, "rule = 'phone'\nkeep_first = 2", _phone),
    Case(TEXT, "rule = 'card'", _card),
    Case(TEXT, "rule = 'email'\nkeep_domain = true", _email),
    Case(TEXT, "rule = 'pseudonym'", _same_length),
    Case(INT4, "rule = 'pseudonym'\nmin = -99999\nmax = 99999", lambda a, b: abs(b) <= 99999),
    Case(FLOAT8, "rule = 'pseudonym'", lambda a, b: isinstance(b, float)),
]
