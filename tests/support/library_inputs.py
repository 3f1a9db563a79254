"""Boundary and random inputs for the models of the C library. Each function takes a seeded Random."""

import struct

_LIMITS = [0, 1, 8, 10, 16, 100, 2**7, 2**8, 2**15, 2**16, 10**9, 2**31, 2**32, 10**18, 2**63, 10**19, 2**64]
_FLOATS = [
    0.0,
    -0.0,
    1.0,
    0.1,
    0.5,
    2.5,
    1e-5,
    99999.95,
    1e15,
    5e-324,
    2.2250738585072014e-308,
    -1.7976931348623157e308,
]
_FLOAT_TEXTS = [
    *(
        "",
        ".",
        "-.",
        "1e",
        "1e+",
        "1e+5x",
        ".5",
        "5.",
        "0x",
        "0x.",
        "-0x0",
        "0x1p",
        "0x1.8p3",
        "1e999",
        "-1e-999",
        "1e39",
    ),
    *("4.9e-324", "inf", "-INFINITY", "infinit", "nan", "nan(a_1)", "nan(", "1,5", "1_0", "9007199254740993"),
]


def padded(text, size):
    """A C string in a text of a fixed size, so that an engine's formulas for one input apply to all."""
    return {"hex": text.encode("latin-1")[: size - 1].ljust(size, b"\0").hex()}


def _magnitude(random):
    near_limit = abs(random.choice(_LIMITS) + random.randint(-1, 1))
    return random.choice([near_limit, random.getrandbits(random.randint(1, 66))])


def integer(random):
    return (random.choice([1, -1]) * _magnitude(random) + 2**63) % 2**64 - 2**63


def real(random):
    anything = struct.unpack("d", struct.pack("Q", random.getrandbits(64) & ~(1 << 52)))[0]
    special = random.choice(["Infinity", "-Infinity", "NaN"])
    return random.choice([*random.sample(_FLOATS, 3), anything, round(random.uniform(-1e4, 1e4), 3), special])


def word(random, letters="abAB, \t\xe9", most=7):
    return "".join(random.choices(letters, k=random.randint(0, most)))


def integer_text(random):
    if random.random() < 0.3:
        return word(random, " +-0019xXafzZ\n/:@[`{\xb0", 5)
    digits = format(_magnitude(random), random.choice(["d", "d", "d", "o", "#x", "X", "03d"]))
    return word(random, " \t\v", 1) + random.choice(["", "", "-", "+"]) + digits + word(random, " x.8", 1)


def float_text(random):
    text = random.choice([random.choice(_FLOAT_TEXTS), str(real(random)), word(random, "0159.e-+xp")])
    return word(random, " \n", 1) + text + word(random, " x;", 1)


def conversion(random, modifiers, letters):
    """For printf, with the width, the precision and the value as its three arguments."""
    flags = "".join(random.sample("-+ #0'", random.choice([0, 0, 1, 1, 2, 3])))
    width, precision = (
        random.choice(["", "", "1", "5", "12", "*"]),
        random.choice(["", "", ".", ".1", ".4", ".*"]),
    )
    end = random.choice(modifiers) + random.choice(letters)
    if (width, precision) == ("*", ".*"):
        return f"<%{flags}*.*{end}>"
    if width == "*":
        # With a numbered argument that is negative, glibc puts a float's zeros after it. C says not to.
        flags = flags.replace("0", "")
    # glibc wants each argument to be used, so these print the first two as well.
    return f"%1$d%2$d<%3${flags}{width.replace('*', '*1$')}{precision.replace('*', '*2$')}{end}>"


def scanned(random):
    """A format for sscanf with at most three results, and a text that more or less fits it."""
    format_, text = "", ""
    for _ in range(random.randint(1, 3)):
        letters, example = random.choice(
            [
                (
                    random.choice(["", "", "hh", "h", "l", "ll", "z"]) + random.choice("ddiuoxX"),
                    integer_text(random),
                ),
                ("d", str(random.randint(-99, 2030))),
                (random.choice(["s", "c", "n"]), word(random)),
                (random.choice(["[ab]", "[^,]", "[]a-b]", "[^]A-Z-]", "[b-a]"]), word(random, "ab-],A")),
            ]
        )
        after = random.choice(["", "", " ", "-", ",", " :", "%%"])
        format_ += (
            "%" + random.choice(["", "", "", "*"]) + random.choice(["", "", "1", "2", "4"]) + letters + after
        )
        text += example + random.choice([after.replace("%%", "%")] * 5 + ["", " "])
    return format_, text[: random.choice([99, 99, 99, random.randint(0, 6)])]
