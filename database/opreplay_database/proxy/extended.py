"""The extended protocol: prepared statements, and the portals in which they run."""

from dataclasses import dataclass, field

from pglast import ast, enums

from opreplay_database.client.catalog import may_be_container
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.style import Style
from opreplay_database.proxy import messages
from opreplay_database.proxy.backend import (
    BOUND,
    CLOSED,
    DESCRIBED,
    EXECUTED,
    PARSED,
    Backend,
    Failed,
    Reply,
    Take,
)
from opreplay_database.proxy.binary_containers import VARCHARS, Varchars
from opreplay_database.proxy.binding import Binder
from opreplay_database.proxy.copying.transfer import Copies
from opreplay_database.proxy.messages import BINARY, Bind, Body, Execute, Parse, Target
from opreplay_database.proxy.plans import Answers, Plan, Plans
from opreplay_database.proxy.results import Layout, Results


@dataclass
class Prepared:
    text: str
    types: tuple[int, ...]
    """Of its parameters: those that the application declared, or has since been told."""
    plan: Plan
    binder: Binder
    result_types: tuple[int, ...] | None = None
    """Once the server has described them."""
    is_stale: bool = False


@dataclass(slots=True)
class Portal:
    style: Style
    statement: Prepared | None = None
    """A cursor that SQL has declared has none."""
    varchars: Varchars = frozenset()
    is_described: bool = False
    layout: Layout = field(default=Layout(b"", (), ()))


class Extended:
    """Each method takes the body of one of the application's messages."""

    def __init__(
        self, backend: Backend, plans: Plans, results: Results, sealer: Sealer, copies: Copies
    ) -> None:
        self._backend, self._plans, self._results, self._sealer = backend, plans, results, sealer
        self._copies = copies
        self._statements: dict[bytes, Prepared] = {}
        self._portals: dict[bytes, Portal] = {}

    def parse(self, body: bytes) -> None:
        name, text, types = Parse.read(body)
        if not name:
            self._statements.pop(name, None)
        statement = self._prepared(self._backend.decode(text), types)

        def forget() -> None:
            if self._statements.get(name) is statement:
                del self._statements[name]

        self._backend.send(self._parse(name, statement), Reply(PARSED, self._backend.forward, undo=forget))
        # Only the server knows whether the name is still taken.
        if name in self._statements:
            self._settle()
        self._statements[name] = statement

    def bind(self, body: bytes) -> None:
        bind = Bind.read(body)
        statement = self._current(bind.statement)
        bound = statement.binder.bound(bind, self._plans.style)
        request = messages.message(b"B", body) if bound is bind else bound.write()
        portal = Portal(self._plans.style, statement)
        # A driver that reads a row in binary may hold the types of its fields against the catalog's.
        if BINARY in bind.result_formats and any(map(may_be_container, statement.result_types or ())):
            portal.varchars = frozenset(self._plans.ask(VARCHARS))
        self._backend.send(request, Reply(BOUND, self._backend.forward))
        self._portals[bind.portal] = portal

    def describe(self, body: bytes) -> None:
        target = Target.read(body)
        if target.is_portal:
            self._describe_portal(target.name, self._portal(target.name), shown=True)
        else:
            take = self._statement_describer(self._current(target.name))
            self._backend.send(target.describe(), Reply(DESCRIBED, take))

    def execute(self, body: bytes) -> None:
        execute = Execute.read(body)
        portal = self._portal(execute.portal)
        # An application that remembers the columns does not ask for them again, but the proxy needs them.
        if not portal.is_described:
            self._describe_portal(execute.portal, portal, shown=False)
        plan = portal.statement.plan if portal.statement else None

        def take(kind: bytes, body: bytes) -> None:
            answer = portal.layout.row(body) if kind == b"D" else messages.message(kind, body)
            self._backend.application.send(answer)

        if plan and plan.copy:
            self._copies.run(plan.copy, messages.message(b"E", body), Reply(EXECUTED, take))
        else:
            self._backend.send(messages.message(b"E", body), Reply(EXECUTED, take))
        # Nearly every statement is a query that changes only rows, and nothing below concerns one.
        if plan and not plan.may_change_catalog:
            return
        self._plans.doubt()
        if plan:
            self._plans.on_run(plan.node)
            if _deallocates(plan):
                self._settle()
                self.forget_deallocated(plan)

    def close(self, body: bytes) -> None:
        target = Target.read(body)
        statement = None if target.is_portal else self._statements.get(target.name)

        def restore() -> None:
            if statement:
                self._statements.setdefault(target.name, statement)

        self._backend.send(target.close(), Reply(CLOSED, self._backend.forward, undo=restore))
        (self._portals if target.is_portal else self._statements).pop(target.name, None)

    def forget_portals(self) -> None:
        self._portals.clear()

    def forget_deallocated(self, plan: Plan) -> None:
        """For a statement that has just succeeded."""
        if not _deallocates(plan):
            return
        if name := getattr(plan.node, "name", None):
            self._statements.pop(name.encode(self._backend.encoding), None)
        else:
            self._statements = {name: each for name, each in self._statements.items() if not name}

    def _prepared(self, text: str, types: tuple[int, ...], readings: Answers | None = None) -> Prepared:
        plan = self._plans.prepared(text, types, readings)
        return Prepared(text, types, plan, Binder(plan.slots, self._sealer))

    def _parse(self, name: bytes, statement: Prepared) -> bytes:
        text = self._backend.encode(statement.plan.text)
        return Parse(name, text, statement.binder.types_for_server(statement.types)).write()

    def _settle(self) -> None:
        self._backend.drain()
        if self._backend.skipping:
            raise Failed

    def _portal(self, name: bytes) -> Portal:
        if name in self._portals:
            return self._portals[name]
        self._plans.check()
        return Portal(self._plans.style)

    def _current(self, name: bytes) -> Prepared:
        """A statement that the proxy does not know is never bound: nothing says which values are secrets."""
        if name not in self._statements:
            self._settle()
        if name not in self._statements:
            shown = name.decode(errors="replace")
            raise Refused(f'prepared statement "{shown}" does not exist', sqlstate="26000")
        statement = self._statements[name]
        if statement.is_stale or not self._plans.holds(statement.plan):
            statement = self._statements[name] = self._prepared_again(name, statement)
        return statement

    def _prepared_again(self, name: bytes, before: Prepared) -> Prepared:
        statement, target = (
            self._prepared(before.text, before.types, before.plan.readings),
            Target(False, name),
        )
        described: dict[bytes, bytes] = {}
        # If this fails, the server has another statement under the name, so the old plan must never be used.
        before.is_stale = True
        self._backend.send(target.close(), Reply(CLOSED))
        self._backend.send(self._parse(name, statement), Reply(PARSED))
        self._backend.send(target.describe(), Reply(DESCRIBED, described.__setitem__))
        self._settle()
        if b"T" in described:
            statement.result_types = self._results.layout(described[b"T"], self._plans.style).types
        if before.result_types not in (None, statement.result_types):
            raise ResultChanged("cached plan must not change result type")
        return statement

    def _statement_describer(self, statement: Prepared) -> Take:
        def take(kind: bytes, body: bytes) -> None:
            if kind == b"t":
                statement.types = statement.binder.types_for_application(Body(body).numbers("I"))
                self._backend.forward(kind, messages.numbers("I", statement.types))
            elif kind == b"T":
                layout = self._results.layout(body, self._plans.style)
                statement.result_types = layout.types
                self._backend.application.send(layout.description)
            else:
                self._backend.forward(kind, body)

        return take

    def _describe_portal(self, name: bytes, portal: Portal, *, shown: bool) -> None:
        def take(kind: bytes, body: bytes) -> None:
            if kind == b"T":
                shows_definitions = bool(portal.statement and portal.statement.plan.shows_definitions)
                portal.layout = self._results.layout(body, portal.style, shows_definitions, portal.varchars)
                if portal.statement:
                    portal.statement.result_types = portal.layout.types
            if shown:
                self._backend.application.send(portal.layout.description or messages.message(kind))

        self._backend.send(Target(True, name).describe(), Reply(DESCRIBED, take))
        portal.is_described = True


class ResultChanged(Refused):
    """Drivers know this error by the server's routine that raises it, and then prepare the statement anew."""

    routine = b"RevalidateCachedQuery"


def _deallocates(plan: Plan) -> bool:
    is_discard = isinstance(plan.node, ast.DiscardStmt) and plan.node.target == enums.DiscardMode.DISCARD_ALL
    return is_discard or isinstance(plan.node, ast.DeallocateStmt)
