"""Generates the C that stands between a pack's operators and whatever runs them (see runtime/hooks.h)."""

from collections.abc import Sequence

from opreplay_runtime.pack import Operator
from opreplay_runtime.types import Type


def entries_source(operators: Sequence[Operator]) -> str:
    return '#include "models/entry.h"\n' + "".join(map(_entry, operators))


def _entry(operator: Operator) -> str:
    types = [argument.type.c_type for argument in operator.arguments]
    values = [
        f"*({argument.type.c_type} *){_place(argument.type, f'frame->arguments[{at}]', 'text')}"
        for at, argument in enumerate(operator.arguments)
    ]
    returned = operator.result
    result = returned.c_result_type
    columns = f"{returned.encoding.value}, {returned.meaning.value}, {returned.is_plain_result:d}"
    objects = [
        f"opr_add_text(&frame->arguments[{at}].text);"
        for at, argument in enumerate(operator.arguments)
        if argument.type.is_bytes
    ]
    if returned.is_bytes:
        objects.append("opr_add_buffer(&frame->result.buffer); buffer = frame->result.buffer.data;")
    if returned.is_bytes and not returned.varies_in_length:
        objects.append(f"frame->result.buffer.len = {returned.size};")
    out = f"({result} *){_place(returned, 'frame->result', 'buffer')}"
    # Declared under another name, since the operator's own may be that of a builtin or of a variable here.
    return f"""
op_status opr_operator_{operator.index}({", ".join([*types, f"{result} *"])}) __asm__("{operator.symbol}");
op_status opr_enter_{operator.name}(opr_frame *frame) {{
    const uint8_t *buffer = 0;
    opr_begin(frame, sizeof({"op_text_buf" if returned.is_bytes else result}));
    {" ".join(objects)}
    op_status status = opr_operator_{operator.index}({", ".join([*values, out])});
    return opr_finish({operator.index}, status, {returned.value}, {columns}, &frame->result, buffer);
}}
"""


def _place(type_: Type, slot: str, member: str) -> str:
    """A frame holds every string of bytes as a text, but an operator has one of fixed size by value."""
    return f"{slot}.{member}.data" if type_.is_bytes and not type_.varies_in_length else f"&{slot}"


def table_source(operators: Sequence[Operator], digest: str, build: str) -> str:
    entries = ", ".join(f"opr_enter_{operator.name}" for operator in operators)
    signatures = ",\n".join(map(_signature, operators))
    return f"""#include "runtime/native.h"
opr_entry {entries};
opr_entry *const opr_entries[] = {{{entries}}};
const opr_signature opr_operators[] = {{{signatures}}};
const opr_pack_interface opr_pack = {{
    OPR_ABI_VERSION, "{digest}", "{build}", {len(operators)}, opr_operators, opr_call, opr_interrupt}};
"""


def _signature(operator: Operator) -> str:
    codes = ", ".join(str(argument.type.value) for argument in operator.arguments) or "0"
    return f'{{"{operator.name}", {len(operator.arguments)}, {{{codes}}}, {operator.result.value}}}'
