"""Writes the operator that calls a plain function. For `char *shout(const char *word)` that is, in short,

op_status op_exported_shout(op_text word, op_text_buf *op_result) {
    if (op_export_has_nul(word)) return OP_INVALID_ARGUMENT;
    char *op_0 = op_export_copy(word, 1);
    char *op_returned = op_plain_shout(op_0);
    return op_export_give_string(op_returned, op_result);
}
"""

from opreplay_engines.adapters.export.convention import (
    ARGUMENTS,
    OUTPUTS,
    STRING_ARGUMENTS,
    TEXT_ARGUMENTS,
    Convention,
    Returned,
    Role,
    is_number,
    largest,
)
from opreplay_engines.adapters.export.cxx_types import content_of, is_string, value_of
from opreplay_engines.functions import CType, Function
from opreplay_runtime.types import Type
from opreplay_runtime.values import LARGEST_TEXT

PREAMBLE = '/* Written by `opreplay build --export`. */\n#include "export.h"\n'
CXX_PREAMBLE = f'extern "C" {{\n{PREAMBLE}}}\n#include "export.hpp"\n'
# A parameter may have these names in its own file, but not in one that is C and includes operator.h.
_TAKEN = {"bool", "true", "false", "NULL", "restrict", "int32_t", "uint32_t", "int64_t", "uint64_t"}
_FAILED = {
    Returned.OK_IF_ZERO: "op_returned != 0",
    Returned.OK_IF_TRUE: "op_returned == 0",
    Returned.OK_UNLESS_NEGATIVE: "(int64_t)op_returned < 0",
    # A size_t can fail too, with (size_t)-1.
    Returned.LENGTH: "(int64_t)op_returned < 0",
}


def c_type(type_: CType) -> str:
    """A type that is passed as this one is. The user's headers, and so their typedefs, are not in sight."""
    if is_number(type_):
        return Type.named(type_.kind).c_type
    if is_string(type_):
        return f"std::{type_.kind}"
    if type_.target is None:
        return "void"
    if type_.kind == "pointer":
        return "void *"
    target = c_type(type_.target)
    if type_.kind == "optional":
        return f"std::optional<{target}>"
    # Every kind of reference is passed as an address.
    return f"{target} &"


class Wrapper:
    def __init__(self, function: Function, convention: Convention) -> None:
        self.symbol = f"op_exported_{function.name}"
        self._function, self._convention = function, convention
        self._roles, self._measured = convention.roles, convention.measured()
        self._types = [each.type for each in function.parameters]
        self._names = [
            each.name + "_" * (each.name in _TAKEN or each.name.startswith(("op_", "OP_")))
            for each in function.parameters
        ]
        self._output = next(iter(convention.places_of(*OUTPUTS)), None)

    def source(self) -> str:
        function, places = self._function, range(len(self._roles))
        plain = f"op_plain_{function.name}"
        declared = ", ".join(map(c_type, self._types)) or "void"
        call = f"{plain}({', '.join(map(self._passed, places))});"
        if self._convention.returned != Returned.IGNORED:
            call = f"{c_type(function.result)} op_returned = {call}"
        copies = [at for at in places if self._is_copied(at)]
        lines = [
            *(check for at in places for check in self._checks(at)),
            *(
                f"char *op_{at} = op_export_copy({self._names[at]}, {self._roles[at] != Role.BYTES:d});"
                for at in copies
            ),
            *(variable for at in places for variable in self._variables(at)),
            call,
            "op_status op_ending = OP_OK;",
            *self._endings(),
            *(f"op_export_release(op_{at});" for at in copies),
            "return op_ending;",
        ]
        body = "".join(f"    {line}\n" for line in lines)
        return (
            f"\n/* {self._convention.spelled(function.name)} */\n"
            f'{c_type(function.result)} {plain}({declared}) __asm__("{function.symbol}");\n'
            f"op_status {self.symbol}({self._parameters()}) {{\n{body}}}\n"
        )

    def _parameters(self) -> str:
        listed = [
            f"{c_type(value_of(self._types[at])) if self._roles[at] == Role.NUMBER else 'op_text'} "
            + self._names[at]
            for at in self._convention.places_of(*ARGUMENTS)
        ]
        result = content_of(self._result()[1])
        return ", ".join([*listed, f"{c_type(result) if is_number(result) else 'op_text_buf'} *op_result"])

    def _result(self) -> tuple[str, CType]:
        """Where the result is after the call, and its type."""
        if self._convention.returned == Returned.RESULT or self._output is None:
            return "op_returned", self._function.result
        if self._roles[self._output] in (Role.OUT, Role.CHANGED_TEXT):
            return f"op_{self._output}", self._target(self._output)
        return self._passed(self._output), self._types[self._output]

    def _target(self, at: int) -> CType:
        target = self._types[at].target
        assert target, "the convention was checked"
        return target

    def _is_copied(self, at: int) -> bool:
        if self._roles[at] == Role.BYTES:
            return not self._target(at).is_const
        return self._roles[at] in (Role.STRING, Role.CHANGED)

    def _lengths_of(self, text: int) -> list[CType]:
        """The types of the parameters that tell the function how long this text is."""
        given = [self._types[at] for at, measured in self._measured.items() if measured == text]
        shared = self._convention.places_of(Role.OUT_LENGTH) if text == self._output else []
        return given + [self._target(at) for at in shared]

    def _checks(self, at: int) -> list[str]:
        role, name, lengths = self._roles[at], self._names[at], self._lengths_of(at)
        if role not in TEXT_ARGUMENTS:
            return []
        refused = [f"{name}.len > {largest(each)}" for each in lengths if largest(each) < LARGEST_TEXT]
        if role != Role.BYTES and not lengths:
            refused.append(f"op_export_has_nul({name})")
        checks = [f"if ({condition}) return OP_INVALID_ARGUMENT;" for condition in refused]
        if role == Role.EXTENDED:
            checks.append(f"if (!op_export_start_with({name}, op_result)) return OP_RESULT_TOO_LONG;")
        return checks

    def _length(self, text: int, type_: CType) -> str:
        """A text's length, or a buffer's capacity."""
        if self._roles[text] == Role.BUFFER:
            return str(min(LARGEST_TEXT, largest(type_)))
        return f"{self._names[text]}.len"

    def _variables(self, at: int) -> list[str]:
        if self._roles[at] in STRING_ARGUMENTS:
            string = self._types[at].target or self._types[at]
            return [f"{c_type(string)} op_{at}(op_export_view({self._names[at]}));"]
        if self._roles[at] not in (Role.OUT, Role.OUT_LENGTH, Role.UNUSED):
            return []
        initial = "{}" if is_string(self._target(at)) else "0"
        if (
            self._roles[at] == Role.OUT_LENGTH
            and self._output is not None
            and self._roles[self._output] != Role.OUT
        ):
            initial = self._length(self._output, self._target(at))
        return [f"{c_type(self._target(at))} op_{at} = {initial};"]

    def _passed(self, at: int) -> str:
        match self._roles[at]:
            case Role.NUMBER:
                return self._names[at]
            case Role.STRING | Role.BYTES | Role.CHANGED:
                return f"op_{at}" if self._is_copied(at) else f"(void *){self._names[at]}.data"
            case Role.BUFFER | Role.EXTENDED:
                return "(void *)op_result->data"
            case Role.LENGTH:
                return self._length(self._measured[at], self._types[at])
            case Role.OUT | Role.OUT_LENGTH | Role.UNUSED | Role.TEXT | Role.CHANGED_TEXT:
                return f"&op_{at}" if self._types[at].kind == "pointer" else f"op_{at}"
            case Role.NULL:
                return "NULL"
            case constant:
                return f"{constant}{'u' * (int(constant) >= 1 << 63)}"

    def _endings(self) -> list[str]:
        place, type_ = self._result()
        if is_number(type_):
            giving = f"*op_result = {place};"
        elif type_.kind != "pointer":
            giving = f"op_ending = op_export_give({place}, op_result);"
        elif length := self._result_length():
            giving = f"op_ending = op_export_give_bytes((char *){place}, {length}, op_result);"
        else:
            giving = f"op_ending = op_export_give_string((char *){place}, op_result);"
        if failed := _FAILED.get(self._convention.returned):
            return [f"if ({failed}) op_ending = OP_INVALID_ARGUMENT;", f"else {giving}"]
        return [giving]

    def _result_length(self) -> str | None:
        """None if the result ends at a NUL."""
        if self._convention.returned == Returned.LENGTH:
            return "op_returned"
        if places := self._convention.places_of(Role.OUT_LENGTH):
            return f"op_{places[0]}"
        at = self._output
        # A text that is changed in place, and came with a length, may hold any byte and keeps that length.
        keeps_length = self._convention.returned != Returned.RESULT and at in self._measured.values()
        return (
            f"{self._names[at]}.len"
            if at is not None and self._roles[at] == Role.CHANGED and keeps_length
            else None
        )
