"""The part of the catalog for variances and standard deviations."""

from collections.abc import Callable, Collection, Iterator, Sequence

from opreplay_database.ddl import enc, named, native
from opreplay_database.sql_functions import SPREADS, spread_operators, spread_type
from opreplay_database.sql_types import NUMBERS
from opreplay_runtime.types import Type


def spread_statements(
    shipped: Collection[str], is_taken: Callable[[str, Sequence[Type]], bool]
) -> Iterator[str]:
    """The functions' names tell the extension which operators to call: see extension/spreads.c."""
    functions, aggregates = [], []
    for values in NUMBERS:
        total = spread_type(values)
        for name in SPREADS:
            needed = spread_operators(name, values)
            if is_taken(name, [values]) or not all(each in shipped for each in needed.all):
                continue
            step, end = (
                f"spread {total} {needed.cast}".strip(),
                f"variance {needed.final} {needed.root}".strip(),
            )
            functions.append(native(step, f"internal, {enc(values)}", "internal", "opr_spread", "COST 150"))
            functions.append(native(end, "internal", enc(total), "opr_variance"))
            aggregates.append(
                f"CREATE OR REPLACE AGGREGATE opreplay.{name}({enc(values)}) (STYPE = internal, "
                f"SSPACE = 512, PARALLEL = SAFE, SFUNC = {named(step)}, FINALFUNC = {named(end)})"
            )
    yield from dict.fromkeys(functions + aggregates)
