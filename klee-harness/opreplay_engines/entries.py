"""Generates the C that stands between a pack's operators and whatever runs them (see runtime/hooks.h)."""

from collections.abc import Sequence

from opreplay_runtime.pack import Operator


def entries_source(operators: Sequence[Operator]) -> str:
    return '#include "models/entry.h"\n' + "".join(map(_entry, operators))


def _entry(operator: Operator) -> str:
    types = [argument.type.c_type for argument in operator.arguments]
    values = [f"*({type_} *)&frame->arguments[{at}]" for at, type_ in enumerate(types)]
    returned = operator.result
    result = returned.c_result_type
    columns = f"{returned.encoding.value}, {returned.meaning.value}, {returned.is_plain_result:d}"
    objects = [
        f"opr_add_text(&frame->arguments[{at}].text);"
        for at, argument in enumerate(operator.arguments)
        if argument.type.varies_in_length
    ]
    if returned.varies_in_length:
        objects.append("opr_add_buffer(&frame->result.buffer); buffer = frame->result.buffer.data;")
    # Declared under another name, since the operator's own may be that of a builtin or of a variable here.
    return f"""
op_status opr_operator_{operator.index}({", ".join([*types, f"{result} *"])}) __asm__("{operator.symbol}");
op_status opr_enter_{operator.name}(opr_frame *frame) {{
    const uint8_t *buffer = 0;
    opr_begin(frame, sizeof({result}));
    {" ".join(objects)}
    op_status status = opr_operator_{operator.index}({", ".join([*values, f"({result} *)&frame->result"])});
    return opr_finish({operator.index}, status, {returned.value}, {columns}, &frame->result, buffer);
}}
"""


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
