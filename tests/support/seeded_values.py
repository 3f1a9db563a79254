"""Texts of values for each plain type: its edges, and seeded ones from all of its range."""

import random
import struct
import uuid

_TEXTS = ["", " ", "NULL", "null", "a,b", 'say "hi"', "back\\slash", "{x}", "(y)", "tab\there", "two\nlines"]
_TEXTS += ["cr\rlf\r\n", "\\.", "\\N", "it's", "Zoë", "a|b;c", " padded "]
_FLOATS = [
    "0",
    "-0",
    "NaN",
    "Infinity",
    "-Infinity",
    "1",
    "0.1",
    "1e-4",
    "9.9e-5",
    "999999",
    "1e6",
    "1e15",
    "1e23",
]
_EDGES = {
    "bool": ["t", "f"],
    "int2": ["-32768", "32767", "0"],
    "int4": ["-2147483648", "2147483647", "0"],
    "int8": ["-9223372036854775808", "9223372036854775807", "0"],
    "numeric": ["0", "0.000", "10000", "-0.00001", "9" * 38, "0." + "0" * 37 + "1", "100000000.00010000"],
    "float4": [*_FLOATS, "1e-45", "1.17549435e-38", "3.4028235e38", "7.038531e-26", "33554448", "9e9"],
    "float8": [*_FLOATS, "5e-324", "2.2250738585072014e-308", "1.7976931348623157e308", "9007199254740993"],
    "text": _TEXTS,
    "bytea": ["\\x", "\\x00", "\\x5c27220a7f80ff"],
    "uuid": [str(uuid.UUID(int=0))],
    "date": ["infinity", "-infinity", "4714-11-24 BC", "0001-12-31 BC", "0001-01-01", "5874897-12-31"],
    "timestamp": ["infinity", "-infinity", "4714-11-24 00:00 BC", "294276-12-31 23:59:59.999999"],
    "timestamptz": [
        "infinity",
        "-infinity",
        "0001-01-01 00:00+00",
        "2018-11-04 05:30+00",
        "1883-11-18 12:00+00",
    ],
}


def seeded_values(name, count, seed=1):
    rng = random.Random(f"{name} {seed}")
    return [*_EDGES[name], *(_value(name, rng) for _ in range(count))]


def _value(name, rng):
    if name.startswith("int"):
        return str(rng.choice((1, -1)) * rng.getrandbits(rng.randrange(1, 8 * int(name[3]))))
    if name.startswith("float"):
        anywhere = struct.unpack("f" if name == "float4" else "d", rng.randbytes(int(name[5])))[0]
        whole = rng.randrange(1, 9999) * 10.0 ** rng.randrange(-9, 30)
        return repr(rng.choice((anywhere, whole, 2.0 ** rng.randrange(-140, 120), rng.uniform(-1e3, 1e3))))
    if name == "numeric":
        return f"{rng.choice('+-')}{rng.getrandbits(rng.randrange(1, 90))}e{rng.randrange(-20, 9)}"
    if name == "text":
        return "".join(rng.choices(_TEXTS, k=3))
    if name in ("bytea", "uuid"):
        return rng.randbytes(16).hex() if name == "uuid" else "\\x" + rng.randbytes(rng.randrange(9)).hex()
    if name == "bool":
        return rng.choice("tf")
    year = rng.choice((rng.randrange(1850, 2060), rng.randrange(1, 4700), rng.randrange(9000, 290_000)))
    day = f"{year:04}-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}"
    clock = f"{rng.randrange(24)}:{rng.randrange(60)}:{round(rng.uniform(0, 59), rng.randrange(7)):f}"
    return f"{day} {clock}{' BC' * (year < 4700 and rng.random() < 0.2)}"
