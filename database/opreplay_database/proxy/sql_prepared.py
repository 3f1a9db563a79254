"""PREPARE and EXECUTE as statements of SQL.

What is prepared gets slots for its parameters, as a statement of the extended protocol does. The arguments of
EXECUTE are bound to those, and written out as constants again.
"""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from pglast import ast
from pglast.stream import RawStream
from psycopg import sql

from opreplay_database.client import tree
from opreplay_database.client.catalog import Question
from opreplay_database.client.printing import printed
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.slots import Slots
from opreplay_database.client.statements import Statement
from opreplay_database.client.tree import Node
from opreplay_database.nesting import with_room
from opreplay_database.proxy.backend import Backend
from opreplay_database.proxy.binding import Binder
from opreplay_database.proxy.messages import BINARY, TEXT, Bind

if TYPE_CHECKING:
    from opreplay_database.proxy.plans import Answers, Plan, Plans

_SOURCE = "select statement from pg_catalog.pg_prepared_statements where name = $1 and from_sql"
_TYPE = "select pg_catalog.to_regtype($1)::pg_catalog.oid"


class _Prepared(NamedTuple):
    statement: Statement
    """As the application wrote it."""
    plan: "Plan"
    """Its text is the server's PREPARE, and the rest is that of the query."""


class SqlPrepared:
    """For one session. Only the server knows which names are taken, so it is asked each time."""

    def __init__(self, backend: Backend, plans: "Plans", sealer: Sealer) -> None:
        self._backend, self._plans, self._sealer = backend, plans, sealer
        self._by_name: dict[str, _Prepared] = {}

    def prepare(self, statement: Statement, declared: tuple[int, ...] | None) -> "Plan":
        plan = self._planned(statement)
        if not self._source(statement.node.name):
            self._by_name[statement.node.name] = _Prepared(statement, plan)
        return _once(plan, plan.text, statement.node, declared)

    def execute(self, node: Node, declared: tuple[int, ...] | None) -> "Plan":
        """`node` is EXECUTE, or EXPLAIN of it."""
        call = node.query if isinstance(node, ast.ExplainStmt) else node
        plan = self._current(call.name)
        arguments, slots = call.params or (), plan.slots
        texts = [_text(each) for each in arguments]
        if len(texts) != slots.count:
            raise Refused(
                f'wrong number of parameters for prepared statement "{call.name}"', sqlstate="42601"
            )
        for slot in slots.by_number.values():
            _require_own_type(arguments[slot.parameter.number - 1], slot.parameter.reads_as)
        encoding = self._backend.encoding
        values = [None if text is None else text.encode(encoding) for text in texts]
        bind = Bind(b"", b"", [TEXT] * len(values), values, ())
        bound = Binder(slots, self._sealer).bound(bind, self._plans.style)
        sealed = tuple(
            _literal(value, format_) if number in slots.by_number else arguments[number - 1]
            for number, (value, format_) in enumerate(zip(bound.values, bound.formats, strict=True), 1)
        )
        call.params = sealed or None
        return _once(plan, printed(node, self._plans.catalog()), node, declared)

    def _source(self, name: str) -> str | None:
        rows = self._backend.ask(Question(_SOURCE, (name,)))
        return rows[0][0] if rows else None

    def _current(self, name: str) -> "Plan":
        prepared = self._by_name.get(name)
        if prepared is None or self._source(name) != prepared.plan.text:
            raise Refused(f'prepared statement "{name}" does not exist', sqlstate="26000")
        if self._plans.holds(prepared.plan):
            return prepared.plan
        plan = self._planned(prepared.statement, prepared.plan.readings)
        for command in (f"DEALLOCATE {sql.Identifier(name).as_string()}", plan.text):
            self._backend.ask(Question(command))
        self._by_name[name] = prepared._replace(plan=plan)
        return plan

    def _planned(self, statement: Statement, readings: "Answers | None" = None) -> "Plan":
        node = statement.node
        types = [RawStream()(each) for each in node.argtypes or ()]
        oids = tuple(self._plans.ask(Question(_TYPE, (each,)))[0][0] for each in types)
        if None in oids:
            raise Refused(f'there is no type "{types[oids.index(None)]}"', sqlstate="42704")
        query = with_room(statement.depth, lambda: copy.deepcopy(node.query))
        plan = self._plans.make(statement._replace(node=query), oids, readings).as_prepared()
        # The server takes a slot's type from the cast around it.
        types = ["unknown" if at in plan.slots.by_number else each for at, each in enumerate(types, 1)]
        signature = f" ({', '.join(types)})" if types else ""
        plan.text = f"PREPARE {sql.Identifier(node.name).as_string()}{signature} AS {plan.text}"
        return plan


def _once(plan: "Plan", text: str, node: Node, declared: tuple[int, ...] | None) -> "Plan":
    return replace(plan, text=text, node=node, slots=Slots(declared), is_fleeting=True)


def _text(argument: Node) -> str | None:
    constant = argument.arg if isinstance(argument, ast.TypeCast) else argument
    if not isinstance(constant, ast.A_Const):
        raise Refused("the proxy takes only constants as the arguments of EXECUTE", "send the query itself")
    if constant.isnull:
        return None
    return str(constant.val.sval) if isinstance(constant.val, ast.String) else str(RawStream()(constant))


def _require_own_type(argument: Node, name: str) -> None:
    """Any other cast could change the value, and it is the text inside that is encrypted."""
    cast = argument.typeName if isinstance(argument, ast.TypeCast) else None
    if cast and (cast.typmods or cast.names[-1].sval != name):
        raise Refused("an argument of EXECUTE is cast to another type than its own", "leave the cast out")


def _literal(sealed: bytes | None, format_: int) -> Node:
    if sealed is None:
        return tree.null()
    return tree.string(sealed.hex() if format_ == BINARY else sealed.decode())
