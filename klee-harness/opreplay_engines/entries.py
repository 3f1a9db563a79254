"""Generates the C that stands between a pack's operators and whatever runs them (see runtime/hooks.h)."""

from collections.abc import Sequence

from opreplay_runtime.pack import Operator
from opreplay_runtime.types import Type

C_TYPES = {
    Type.BOOL: "bool",
    Type.INT1: "int8_t",
    Type.INT2: "int16_t",
    Type.INT4: "int32_t",
    Type.INT8: "int64_t",
    Type.UINT1: "uint8_t",
    Type.UINT2: "uint16_t",
    Type.UINT4: "uint32_t",
    Type.UINT8: "uint64_t",
    Type.FLOAT4: "float",
    Type.FLOAT8: "double",
    Type.DECIMAL: "op_decimal",
    Type.TEXT: "op_text",
    Type.DATE: "op_date",
    Type.TIMESTAMP: "op_timestamp",
    Type.ORDER: "op_order",
}


def result_type(operator: Operator) -> str:
    return "op_text_buf" if operator.result is Type.TEXT else C_TYPES[operator.result]


def entries_source(operators: Sequence[Operator]) -> str:
    return '#include "models/entry.h"\n' + "".join(map(_entry, operators))


def _entry(operator: Operator) -> str:
    types = [C_TYPES[argument.type] for argument in operator.arguments]
    values = [f"*({type_} *)&frame->arguments[{at}]" for at, type_ in enumerate(types)]
    result = result_type(operator)
    objects = [
        f"opr_add_text(&frame->arguments[{at}].text);" for at, each in enumerate(types) if each == "op_text"
    ]
    if operator.result is Type.TEXT:
        objects.append("opr_add_buffer(&frame->result.buffer); buffer = frame->result.buffer.data;")
    # Declared under another name, since the operator's own may be that of a builtin or of a variable here.
    return f"""
op_status opr_operator_{operator.index}({", ".join([*types, f"{result} *"])}) __asm__("{operator.name}");
op_status opr_enter_{operator.name}(opr_frame *frame) {{
    const uint8_t *buffer = 0;
    opr_begin(frame, sizeof({result}));
    {" ".join(objects)}
    op_status status = opr_operator_{operator.index}({", ".join([*values, f"({result} *)&frame->result"])});
    return opr_finish({operator.index}, status, {operator.result.value}, &frame->result, buffer);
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
