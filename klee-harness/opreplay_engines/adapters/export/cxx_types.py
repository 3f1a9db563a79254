"""The types of C++ that an exported function may have: strings, views, references and optional results."""

from opreplay_engines.functions import CType, Function

_REFERENCES = ("reference", "rvalue")


def value_of(type_: CType) -> CType:
    """What a reference refers to. Any other type is its own value."""
    return type_.target if type_.kind in _REFERENCES and type_.target else type_


def content_of(type_: CType) -> CType:
    """The value, or what it holds if it is an optional."""
    value = value_of(type_)
    return value.target if value.kind == "optional" and value.target else value


def is_string(type_: CType) -> bool:
    """A std::string or a std::string_view."""
    return type_.kind in ("string", "string_view")


def needs_cxx(function: Function) -> bool:
    """Whether only a wrapper in C++ can call it."""
    return any(
        each.kind in (*_REFERENCES, "optional") or is_string(each.target or each)
        for each in [function.result, *(parameter.type for parameter in function.parameters)]
    )
