"""Writes the C that makes an operator of a version-1 function.

For `area(phone, digits int) RETURNS text AS 'MODULE_PATHNAME', 'phone_area'` it is

    op_status op_sql_area(op_text argument1, int32_t digits, op_text_buf *op_out) {
        op_pg_begin();
        op_pg_datum op_datums[2];
        op_datums[0] = op_pg_spelled_argument(op_c_phone_in, argument1);
        op_datums[1] = op_pg_int4_argument(digits);
        op_pg_text_result(op_pg_call(op_c_phone_area, 0, 2, op_datums), op_out);
        op_pg_end();
        return OP_OK;
    }

where op_c_NAME is the function NAME, under a name that no argument can hide, and 0 is the collation.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from opreplay_engines.adapters.sql.datums import NO_COLLATION, Passing

_SYMBOL = re.compile(r"[A-Za-z_]\w*", re.ASCII)


@dataclass(frozen=True)
class Wrapper:
    name: str
    """The operator's."""
    function: str
    arguments: dict[str, Passing]
    result: Passing

    @property
    def symbol(self) -> str:
        return f"op_sql_{self.name}"

    def called(self) -> list[str]:
        """The symbols of the function, and of those that read its arguments and write its result."""
        symbols = [self.function, *(each.input for each in self.arguments.values()), self.result.output]
        return [symbol for symbol in symbols if symbol]


def is_symbol(word: str) -> bool:
    return _SYMBOL.fullmatch(word) is not None


def wrappers_source(wrappers: Sequence[Wrapper]) -> str:
    symbols = sorted({symbol for wrapper in wrappers for symbol in wrapper.called()})
    declarations = "".join(f'op_pg_function op_c_{symbol} __asm__("{symbol}");\n' for symbol in symbols)
    return f'#include "postgres/wrappers.h"\n\n{declarations}' + "".join(map(_definition, wrappers))


def _definition(wrapper: Wrapper) -> str:
    arguments, result = wrapper.arguments, wrapper.result
    parameters = [f"{passing.type.c_type} {name}" for name, passing in arguments.items()]
    parameters.append(f"{result.type.c_result_type} *op_out")
    collation = max((each.collation for each in arguments.values()), default=NO_COLLATION)
    call = f"op_pg_call(op_c_{wrapper.function}, {collation}, {len(arguments)}, op_datums)"
    statements = [
        "op_pg_begin()",
        f"op_pg_datum op_datums[{max(len(arguments), 1)}]",
        *(
            f"op_datums[{at}] = op_pg_{passing.conversion}_argument({_first(passing.input)}{name})"
            for at, (name, passing) in enumerate(arguments.items())
        ),
        f"op_pg_{result.conversion}_result({_first(result.output)}{call}, op_out)",
        "op_pg_end()",
        "return OP_OK",
    ]
    body = "".join(f"    {statement};\n" for statement in statements)
    return f"\nop_status {wrapper.symbol}({', '.join(parameters)}) {{\n{body}}}\n"


def _first(symbol: str) -> str:
    """A type's input or output function, where it has one, comes before the conversion's other arguments."""
    return f"op_c_{symbol}, " if symbol else ""
