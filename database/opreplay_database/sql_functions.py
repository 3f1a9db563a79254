"""PostgreSQL's functions and operators that are one shipped operator each, with the same arguments.

The client calls the operator in the place of the function, the oracle takes the function as the operator's
twin, and `db decrypt` puts the function back.
"""

from typing import Literal, NamedTuple

from opreplay_database.sql_types import MOMENTS, NUMBERS
from opreplay_runtime.types import Type


class Argument(NamedTuple):
    type: Type
    use: Literal["operand", "position", "piece"] = "operand"
    """It decides a constant's role. A position only counts places or characters. A piece may become part
    of the result, and so be stored."""


class Form(NamedTuple):
    operator: str
    arguments: tuple[Argument, ...]
    result: Type
    default: int | str | None = None
    """For the last argument, if SQL may leave it out."""

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple(argument.type for argument in self.arguments)


_TEXT, _DECIMAL, _FLOAT8 = Argument(Type.TEXT), Argument(Type.DECIMAL), Argument(Type.FLOAT8)
_PIECE, _POSITION = Argument(Type.TEXT, "piece"), Argument(Type.INT4, "position")
_BYTEA = Argument(Type.BYTEA)
_INTEGERS = (Type.INT4, Type.INT8)


def _text(name: str, *later: Argument, default: str | None = None) -> Form:
    return Form(f"text_{name}", (_PIECE, *later), Type.TEXT, default)


def _float(name: str) -> Form:
    return Form(f"float8_{name}", (_FLOAT8,), Type.FLOAT8)


def _of_integers(name: str, count: int, *later: Argument) -> list[Form]:
    return [Form(f"{type_}_{name}", (*[Argument(type_)] * count, *later), type_) for type_ in _INTEGERS]


_TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan")
_OF_FLOATS = ("cbrt", "exp", "ln", "log10", "radians", "degrees", *_TRIGONOMETRY)
_HYPERBOLIC = tuple(f"{name}h" for name in _TRIGONOMETRY)

# Where no form has the arguments' own types, the first that they convert to is taken. So double precision
# goes before decimal, as PostgreSQL prefers it.
_FUNCTIONS: dict[str, list[Form]] = {
    "abs": [Form(f"{type_}_abs", (Argument(type_),), type_) for type_ in NUMBERS],
    **{
        name: [_float(name), Form(f"decimal_{name}", (_DECIMAL,), Type.DECIMAL)]
        for name in ("floor", "ceil", "sign", "sqrt")
    },
    **{
        name: [_float(name), Form(f"decimal_{name}", (_DECIMAL, _POSITION), Type.DECIMAL, default=0)]
        for name in ("round", "trunc")
    },
    **{name: [_float(name)] for name in _OF_FLOATS + _HYPERBOLIC},
    "atan2": [Form("float8_atan2", (_FLOAT8, _FLOAT8), Type.FLOAT8)],
    **{name: _of_integers(name, 2) for name in ("gcd", "lcm")},
    **{name: [_text(name)] for name in ("lower", "upper", "initcap", "reverse")},
    **{
        name: [Form(f"text_{name}", (_TEXT,), Type.INT4), Form("bytea_length", (_BYTEA,), Type.INT4)]
        for name in ("length", "octet_length")
    },
    **{name: [_text(name, _POSITION)] for name in ("left", "right", "repeat")},
    **{name: [_text(name, _TEXT, default=" ")] for name in ("ltrim", "rtrim", "btrim")},
    **{name: [_text(name, _POSITION, _PIECE, default=" ")] for name in ("lpad", "rpad")},
    "substr": [
        _text("substring", _POSITION, _POSITION),
        _text("substring_from", _POSITION),
        Form("bytea_substring", (_BYTEA, _POSITION, _POSITION), Type.BYTEA),
        Form("bytea_substring_from", (_BYTEA, _POSITION), Type.BYTEA),
    ],
    "overlay": [_text("overlay", _PIECE, _POSITION, _POSITION), _text("overlay_from", _PIECE, _POSITION)],
    "replace": [_text("replace", _TEXT, _PIECE)],
    "split_part": [_text("split_part", _TEXT, _POSITION)],
    "strpos": [Form("text_strpos", (_TEXT, _TEXT), Type.INT4)],
    "starts_with": [Form("text_starts_with", (_TEXT, _TEXT), Type.BOOL)],
    "isfinite": [Form(f"{type_}_isfinite", (Argument(type_),), Type.BOOL) for type_ in MOMENTS],
}
_SYMBOLS: dict[str, list[Form]] = {
    **{symbol: _of_integers(name, 2) for symbol, name in (("&", "and"), ("|", "or"), ("#", "xor"))},
    "~": _of_integers("not", 1),
    "<<": _of_integers("shl", 1, Argument(Type.INT4)),
    ">>": _of_integers("shr", 1, Argument(Type.INT4)),
}
_OTHER_NAMES = {
    "ceiling": "ceil",
    "log": "log10",
    "char_length": "length",
    "character_length": "length",
    "substring": "substr",
    "position": "strpos",
    "@": "abs",
    "||/": "cbrt",
    "^@": "starts_with",
}

FORMS = _FUNCTIONS | _SYMBOLS | {other: _FUNCTIONS[name] for other, name in _OTHER_NAMES.items()}
"""By the name of a function, or the symbol of an operator."""
FORMS["|/"] = [_float("sqrt")]  # unlike sqrt, it takes a decimal as a float
FORM_OF = {form.operator: form for forms in FORMS.values() for form in forms}
FUNCTION_OF = {form.operator: name for name, forms in _FUNCTIONS.items() for form in forms}
SYMBOL_OF = {form.operator: symbol for symbol, forms in _SYMBOLS.items() for form in forms}

_CALENDAR = ("year", "quarter", "month", "week", "day", "decade", "century", "millennium")
_CLOCK = ("hour", "minute", "second", "milliseconds", "microseconds")
_OF_DAYS = (*_CALENDAR, "doy", "dow", "isodow", "isoyear", "epoch")
FIELDS = {Type.DATE: (*_OF_DAYS, "julian"), Type.TIMESTAMP: (*_OF_DAYS, *_CLOCK)}
"""Each has an operator TYPE_extract_FIELD."""
UNITS = (*_CALENDAR, *_CLOCK)
"""Each has an operator timestamp_trunc_UNIT."""

SPREADS = {
    **dict.fromkeys(("var_pop", "stddev_pop"), "var_pop"),
    **dict.fromkeys(("var_samp", "variance", "stddev_samp", "stddev"), "var_samp"),
}
"""Each of these aggregates ends in the operator TYPE_var_pop or TYPE_var_samp."""


def spread_type(values: Type) -> Type:
    """The type in which a variance of these values is computed."""
    return Type.FLOAT8 if values.is_float else Type.DECIMAL


class SpreadOperators(NamedTuple):
    """Those that one aggregate calls. It may need no cast and no root."""

    steps: tuple[str, ...]
    cast: str
    final: str
    root: str

    @property
    def all(self) -> list[str]:
        return [name for name in (*self.steps, self.cast, self.final, self.root) if name]


def spread_operators(aggregate: str, values: Type) -> SpreadOperators:
    total = spread_type(values)
    root = "float8_sqrt" if total is Type.FLOAT8 else "decimal_deviation"
    return SpreadOperators(
        (f"{total}_squares_step", f"{total}_squares_start"),
        "" if values is total else f"{values}_to_{total}",
        f"{total}_{SPREADS[aggregate]}",
        root if aggregate.startswith("stddev") else "",
    )
