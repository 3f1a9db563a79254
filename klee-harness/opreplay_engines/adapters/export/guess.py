"""Reads a function's convention from its declaration, and asks where the declaration has two readings.

A pack's digest covers the words after --export and not what was guessed from them. So a declaration that
gets a convention here must get the same one in every later release.
"""

import re
from dataclasses import replace

from opreplay_engines.adapters.export.convention import (
    OUTPUTS,
    TEXT_ARGUMENTS,
    Convention,
    Request,
    Returned,
    Role,
    Roles,
    Unfit,
    check_roles,
    is_integer,
    is_number,
    is_text,
    is_writable_string,
    receives_integer,
    writable_target,
)
from opreplay_engines.adapters.export.cxx_types import is_string, value_of
from opreplay_engines.functions import CType, Function, Parameter

_LENGTH_ENDING = re.compile(r"(len|length|size|sz|bytes|cap|capacity)\d*$")
_LENGTH_WORDS = {"len", "length", "size"}
# These may as well count something else, as in left(text, n) or truncate(text, max_len).
_COUNT_WORDS = {"n", "count", "cnt", "num"}
_LIMIT_STARTS = ("max", "min", "new")
_OUTPUT_WORDS = {"out", "output", "outbuf", "dst", "dest", "destination", "result"}
_BUFFER_WORDS = {"buf", "buff", "buffer"}


class _Doubt(Exception):
    """Its arguments are the roles that a parameter could have."""


def convention_of(function: Function, request: Request) -> Convention:
    # A hint must name the function as the user did, since its short name may fit several.
    function = replace(function, name=request.name)
    if function.is_variadic:
        raise Unfit("it takes variable arguments")
    roles = _guess_roles(function) if request.roles is None else request.roles
    check_roles(roles, function)
    convention = Convention(roles, request.returned or _guess_returned(function, roles))
    convention.check(function)
    return convention


def _guess_roles(function: Function) -> Roles:
    roles: list[Role] = []
    doubts = []
    for at, parameter in enumerate(function.parameters):
        try:
            roles.append(_guess_role(function, at, roles))
        except _Doubt as doubt:
            roles.append(doubt.args[0])
            doubts.append(f"{parameter.name} could be " + " or ".join(f'"{each}"' for each in doubt.args))
    if function.result.kind == "void" and not any(role in OUTPUTS for role in roles):
        # Then its only effect can be on a text that it may write.
        writable = [at for at, each in enumerate(function.parameters) if writable_target(each.type)]
        if len(writable) == 1 and roles[writable[0]] == Role.STRING:
            roles[writable[0]] = Role.CHANGED
    for at in range(1, len(roles)):
        # Code that takes a `char *` with a length often counts on a NUL all the same, so that stays a string.
        is_const = not writable_target(function.parameters[at - 1].type)
        if roles[at - 1 : at + 1] == [Role.STRING, Role.LENGTH] and is_const:
            roles[at - 1] = Role.BYTES
    if doubts:
        example = f"{function.name}({', '.join(roles)})"
        raise Unfit(f"{', and '.join(doubts)}; say which, as in --export '{example}'")
    return tuple(roles)


def _guess_role(function: Function, at: int, earlier: list[Role]) -> Role:
    parameter = function.parameters[at]
    if is_number(parameter.type):
        return _guess_number(function, at, earlier)
    if is_text(parameter.type):
        return _guess_text(function, at, earlier)
    if is_writable_string(parameter.type):
        return _guess_writable_string(function, at)
    if is_string(value_of(parameter.type)):
        return Role.TEXT
    if is_number(value_of(parameter.type)) and not writable_target(parameter.type):
        return Role.NUMBER
    target = writable_target(parameter.type)
    if target is None or not (is_number(target) or is_text(target)):
        advice = '; if it may be a null pointer, give it the role "null"' * (parameter.type.kind == "pointer")
        raise Unfit(
            f"its parameter {parameter.name} is {parameter.type.spelling}, "
            f"which is neither a number nor a text{advice}"
        )
    return _guess_pointer(function, at, earlier)


def _guess_number(function: Function, at: int, earlier: list[Role]) -> Role:
    parameter = function.parameters[at]
    if not _may_be_length(parameter):
        return Role.NUMBER
    if earlier[-1:] == [Role.BUFFER]:
        return Role.LENGTH
    if earlier and earlier[-1] in TEXT_ARGUMENTS:
        # In f(a, b, n) it could measure either text, or both.
        follows_two = at > 1 and earlier[-2] in TEXT_ARGUMENTS
        if _is_length_of(parameter, function.parameters[at - 1]) and not follows_two:
            return Role.LENGTH
        raise _Doubt(Role.LENGTH, Role.NUMBER)
    following = function.parameters[at + 1 : at + 2]
    precedes_text = any(is_text(each.type) and not _is_named_output(each) for each in following)
    if _is_named_length(parameter) and (earlier[-1:] == [Role.LENGTH] or (at == 0 and precedes_text)):
        raise _Doubt(Role.LENGTH, Role.NUMBER)
    return Role.NUMBER


def _guess_text(function: Function, at: int, earlier: list[Role]) -> Role:
    parameter, following = function.parameters[at], function.parameters[at + 1 : at + 2]
    has_length = any(map(_may_be_length, following))
    if parameter.type.target and parameter.type.target.kind == "void" and not has_length:
        raise _Doubt(Role.NULL, Role.BYTES, Role.BUFFER)
    if not writable_target(parameter.type):
        return Role.STRING
    others = [each for each in function.parameters if each is not parameter]
    if _is_named_output(parameter):
        # As in strcat(dest, source), it may have to hold a text already.
        if at == 0 and any(is_text(each.type) for each in others):
            raise _Doubt(Role.BUFFER, Role.EXTENDED)
        return Role.BUFFER
    follows_const_text = any(is_text(each.type) and not writable_target(each.type) for each in others[:at])
    if follows_const_text or (_BUFFER_WORDS & _words(parameter) and len(others) > has_length):
        raise _Doubt(Role.BUFFER, Role.STRING)
    return Role.STRING


def _guess_writable_string(function: Function, at: int) -> Role:
    parameter = function.parameters[at]
    if _is_named_output(parameter):
        return Role.OUT
    is_reference = parameter.type.kind == "reference"
    if is_reference and function.result.kind not in ("void", "bool"):
        return Role.TEXT
    if at == 0 and function.result.kind == "void":
        return Role.CHANGED_TEXT
    raise _Doubt(*[Role.TEXT] * is_reference, Role.OUT, Role.CHANGED_TEXT)


def _guess_pointer(function: Function, at: int, earlier: list[Role]) -> Role:
    parameter = function.parameters[at]
    has_output = is_text(function.result) or any(role in OUTPUTS for role in earlier)
    if receives_integer(parameter.type) and _is_named_length(parameter):
        if has_output:
            return Role.OUT_LENGTH
        raise _Doubt(Role.OUT_LENGTH, Role.OUT, Role.UNUSED)
    neighbours = function.parameters[max(at - 1, 0) : at + 2]
    is_counted = not any(role in TEXT_ARGUMENTS for role in earlier) and any(map(_may_be_length, neighbours))
    if is_counted and parameter.type.kind == "pointer" and not _is_named_output(parameter):
        raise Unfit(f"its parameter {parameter.name} seems to be an array, which an operator cannot take")
    if has_output:
        raise _Doubt(Role.UNUSED, Role.NULL, Role.OUT)
    if function.result.kind in ("void", "bool") or _is_named_output(parameter):
        return Role.OUT
    raise _Doubt(Role.OUT, Role.UNUSED, Role.NULL)


def _guess_returned(function: Function, roles: Roles) -> Returned:
    returns = function.result
    if not any(role in OUTPUTS for role in roles):
        if returns.kind == "void":
            raise Unfit(
                'it returns nothing; name the parameter that gets its result, with a role such as "out"'
            )
        return Returned.RESULT
    if is_text(returns) and Role.OUT not in roles:
        return Returned.RESULT
    if returns.kind == "bool":
        return Returned.OK_IF_TRUE
    if returns.kind == "void":
        return Returned.IGNORED
    targets = [
        each.type.target for each, role in zip(function.parameters, roles, strict=True) if role == Role.OUT
    ]
    has_length = Role.OUT_LENGTH in roles or Role.CHANGED_TEXT in roles
    lacks_length = all(each and is_text(each) for each in targets) and not has_length
    if _is_size(returns) and lacks_length:
        return Returned.LENGTH
    choices = [Returned.LENGTH] * lacks_length
    choices += [Returned.OK_IF_ZERO, Returned.OK_IF_TRUE, Returned.OK_UNLESS_NEGATIVE]
    choices = [*choices * is_integer(returns), Returned.IGNORED]
    raise Unfit(
        f"the {returns.spelling} that it returns could be "
        + " or ".join(f'"{each}"' for each in choices)
        + f"; say which, as in --export '{Convention(roles, choices[0]).spelled(function.name)}'"
    )


def _words(parameter: Parameter) -> set[str]:
    """Of snake_case or camelCase."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", parameter.name)}


def _is_named_output(parameter: Parameter) -> bool:
    return bool(_OUTPUT_WORDS & _words(parameter))


def _is_named_length(parameter: Parameter) -> bool:
    return bool(_LENGTH_ENDING.search(parameter.name.lower()) or _LENGTH_WORDS & _words(parameter))


def _is_size(type_: CType) -> bool:
    return is_integer(type_) and type_.spelling.endswith(("size_t", "ptrdiff_t"))


def _may_be_length(parameter: Parameter) -> bool:
    is_named_so = _is_named_length(parameter) or bool(_COUNT_WORDS & _words(parameter))
    return is_integer(parameter.type) and (is_named_so or _is_size(parameter.type))


def _is_length_of(number: Parameter, text: Parameter) -> bool:
    """Whether it leaves no doubt."""
    if number.name.lower().startswith(_LIMIT_STARTS):
        return False
    # SQLite and its kin measure zName with nName.
    is_twin = (
        len(number.name) > 1
        and number.name[0] == "n"
        and text.name in (f"z{number.name[1:]}", f"a{number.name[1:]}")
    )
    return _is_named_length(number) or is_twin or (number.name == "n" and _is_size(number.type))
