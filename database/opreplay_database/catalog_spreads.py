"""The part of the catalog for variances and standard deviations."""

from collections.abc import Callable, Iterator, Sequence

from opreplay_database.ddl import enc, named, native
from opreplay_database.sql_functions import SPREADS, spread_type
from opreplay_database.sql_types import NUMBERS
from opreplay_runtime.types import Type

_ROOTS = {Type.FLOAT8: "float8_sqrt", Type.DECIMAL: "decimal_deviation"}


def spread_statements(has: Callable[[str, Sequence[Type], Type], bool]) -> Iterator[str]:
    """The functions' names tell the extension which operators to call: see extension/spreads.c."""
    for total, root in _ROOTS.items():
        if not has(f"{total}_squares_step", (total, total, Type.INT8, total), total):
            continue
        ends = {
            name: f"variance {total}_{final} {root if name.startswith('stddev') else ''}".strip()
            for name, final in SPREADS.items()
        }
        for end in dict.fromkeys(ends.values()):
            yield native(end, "internal", enc(total), "opr_variance")
        for values in (each for each in NUMBERS if spread_type(each) is total):
            step = f"spread {total}" + ("" if values is total else f" {values}_to_{total}")
            yield native(step, f"internal, {enc(values)}", "internal", "opr_spread", "COST 150")
            for name, end in ends.items():
                yield (
                    f"CREATE OR REPLACE AGGREGATE opreplay.{name}({enc(values)}) (STYPE = internal, "
                    f"SSPACE = 512, PARALLEL = SAFE, SFUNC = {named(step)}, FINALFUNC = {named(end)})"
                )
