"""Parameters that an application sends apart from their statement, as the proxy gets them.

To the rewriter such a parameter is a constant whose value comes later. Where it would write a ciphertext,
it leaves a *slot*: a parameter for the server, with the recipe for its ciphertext.

    born + $1::interval < $2

has three slots for the months, days and microseconds of $1, and one for $2. The first slot of a parameter
takes over its number, and the others get numbers after the last.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import psycopg
from pglast import ast

from opreplay_database.client import tree
from opreplay_database.client.catalog import Attribute
from opreplay_database.client.constants import Constant, Parameter, convert
from opreplay_database.client.refusal import Refused
from opreplay_database.client.tree import Node
from opreplay_database.sql_types import TWINS
from opreplay_runtime.types import Type

MOST_PARAMETERS = 65535
_UNDECLARED = (0, 705)
"""The OIDs with which an application leaves the type to the server: none, and `unknown`."""
_ALSO = {"varchar": Type.TEXT, "bpchar": Type.TEXT, "name": Type.TEXT}


class Slot(NamedTuple):
    parameter: Parameter
    type: Type
    label: str
    is_array: bool
    """If so, the recipe is for each element."""


class Slots:
    def __init__(self, declared: Sequence[int] | None = None) -> None:
        """`declared` has the OIDs that the application gave. Without it, no parameter has a value."""
        self.by_number: dict[int, Slot] = {}
        """By the server's numbers, once the statement is rewritten."""
        self.plain_columns: dict[int, Attribute] = {}
        """The plain column that a parameter is stored in or compared with."""
        self.count = len(declared or ())
        """How many parameters the application sends."""
        self.first_types: dict[int, str] = {}
        """As on the server, an undeclared parameter keeps the first type that the present walk gives it."""
        self._declared = declared
        self._nodes: dict[int, tuple[Node, Slot, bool]] = {}

    def constant(self, number: int) -> Constant:
        oid = self._oid(number)
        if oid in _UNDECLARED:
            first = self.first_types.get(number)
            return _typed(Parameter(number), first) if first else Constant(None, Parameter(number))
        known = psycopg.postgres.types.get(oid)
        return _typed(Parameter(number), known.name if known and known.oid == oid else "")

    def array(self, node: Node) -> Constant | None:
        """Stands for each element, if the node is a parameter, bare or cast to an array."""
        is_cast = isinstance(node, ast.TypeCast) and node.typeName.arrayBounds and not node.typeName.typmods
        inner = node.arg if is_cast else node
        if not isinstance(inner, ast.ParamRef):
            return None
        oid = self._oid(inner.number)
        element = Constant(None, Parameter(inner.number))
        if oid not in _UNDECLARED:
            known = psycopg.postgres.types.get(oid)
            element = _typed(element.value, known.name if known and known.array_oid == oid else "")
        if is_cast and element.is_parameter:
            return _typed(element.value, tree.names(node.typeName.names)[-1])
        return element

    def add(self, slot: Slot, *, fresh: bool) -> Node:
        """Equal slots become one parameter unless `fresh`, so that GROUP BY can match an expression."""
        own = TWINS.get(slot.parameter.reads_as)
        if own and (own.is_number or own.is_moment) and not slot.is_array:
            self.first_types.setdefault(slot.parameter.number, slot.parameter.reads_as)
        node = ast.ParamRef(number=0)
        self._nodes[id(node)] = node, slot, fresh
        return node

    def number(self, statement: Node) -> None:
        """Numbers the slots that the rewritten statement has."""
        if self._declared is None:
            return
        references = [each for each in tree.walk(statement) if isinstance(each, ast.ParamRef)]
        plain = {each.number for each in references if id(each) not in self._nodes}
        self.count = last = max(self.count, *plain, 0)
        shared: dict[Slot, int] = {}
        for node, slot, fresh in (self._nodes[id(each)] for each in references if id(each) in self._nodes):
            own = slot.parameter.number
            if own in plain:
                raise Refused(f"the parameter ${own} is needed both encrypted and plain", "pass it twice")
            if slot in shared and not fresh:
                node.number = shared[slot]
                continue
            if own in self.by_number:
                last += 1
            node.number = shared[slot] = last if own in self.by_number else own
            self.by_number[node.number] = slot
        if last > MOST_PARAMETERS:
            raise Refused(f"the statement needs more than {MOST_PARAMETERS:,} parameters", sqlstate="54000")

    def _oid(self, number: int) -> int:
        if self._declared is None or not 1 <= number <= MOST_PARAMETERS:
            raise Refused(f"there is no value for the parameter ${number}", sqlstate="42P02")
        self.count = max(self.count, number)
        return self._declared[number - 1] if number <= len(self._declared) else 0


def _typed(parameter: Parameter, name: str) -> Constant:
    if name == "interval":
        return Constant(None, parameter.as_interval())
    if name == "bpchar":
        parameter = parameter.read_as(name).then(_without_padding)
    if type_ := (_ALSO | TWINS).get(name):
        return convert(Constant(None, parameter.read_as(name)), type_)
    refusal = Refused(f"the parameter ${parameter.number} is of a type that cannot be encrypted here")
    return Constant(None, refusal)


def _without_padding(text: Constant) -> Constant:
    return replace(text, value=text.value.rstrip(" "))
