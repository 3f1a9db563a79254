"""The twins of the operators behind variances, as rows for twins.py."""

from opreplay_runtime.types import Type

_INT8, _FLOAT8, _DECIMAL = Type.INT8, Type.FLOAT8, Type.DECIMAL

# PostgreSQL's own step takes the sum from before the value, which a subtraction would not give exactly. So
# this has the formula, kept to numbers that cannot overflow or underflow in it.
_FLOAT_STEP = """CASE WHEN $3 > 1 AND abs($1) < 1e100 AND abs($2) < 1e100 AND abs($4) < 1e100 THEN (
    SELECT CASE WHEN distance = 0 OR abs(distance) > 1e-100 THEN $1 + distance * distance / (n * (n - 1)) END
    FROM (SELECT $4 * $3::float8 - $2, $3::float8) parts (distance, n)
) END"""


def _decimal_variance(lost: int) -> str:
    """It has no opinion where a product needs more than a decimal's 38 digits."""
    return f"""(
        SELECT CASE
            WHEN $3 <= {lost} OR places > 38 THEN NULL
            WHEN greatest(abs($3 * $1), $2 * $2, abs($3 * $1 - $2 * $2))
                >= ('1e' || 38 - places)::numeric THEN NULL
            WHEN $3 * $1 <= $2 * $2 THEN 0
            ELSE ($3 * $1 - $2 * $2) / ($3::numeric * ($3 - {lost}))
        END FROM greatest(scale($1), 2 * scale($2)) places
    )"""


SPREAD_TWINS = (
    ("float8_squares_start", (_FLOAT8,), _FLOAT8, "(float8_accum('{0, 0, 0}', $1))[3]"),
    ("float8_squares_step", (_FLOAT8, _FLOAT8, _INT8, _FLOAT8), _FLOAT8, _FLOAT_STEP),
    *(
        (name, (_FLOAT8, _FLOAT8, _INT8), _FLOAT8, f"CASE WHEN $3 > 0 THEN {name}(ARRAY[$3, $2, $1]) END")
        for name in ("float8_var_pop", "float8_var_samp")
    ),
    ("decimal_squares_start", (_DECIMAL,), _DECIMAL, "$1 * $1"),
    (
        "decimal_squares_step",
        (_DECIMAL, _DECIMAL, _INT8, _DECIMAL),
        _DECIMAL,
        "CASE WHEN $4 * $4 < ('1e' || 38 - 2 * scale($4))::numeric THEN $1 + $4 * $4 END",
    ),
    ("decimal_var_pop", (_DECIMAL, _DECIMAL, _INT8), _DECIMAL, _decimal_variance(0)),
    ("decimal_var_samp", (_DECIMAL, _DECIMAL, _INT8), _DECIMAL, _decimal_variance(1)),
    ("decimal_deviation", (_DECIMAL,), _DECIMAL, "round(sqrt(round($1, 100)), scale($1))"),
)
