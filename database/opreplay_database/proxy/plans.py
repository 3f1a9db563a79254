"""Rewritten statements, and for how long they stay right.

A plan depends on nothing but the catalog's answers. The extension counts the changes to the catalog, and
the proxy reads that count in each transaction, after each statement that may have changed it, and when its
last reading is old. If it has moved, a plan's questions are asked again, and only another answer makes for a
new plan.
"""

import functools
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ParamSpec, Self, TypeVar

from pglast import ast

from opreplay_database.client import statements, tree
from opreplay_database.client.catalog import NOW, Catalog, Question, is_reading
from opreplay_database.client.refusal import Refused
from opreplay_database.client.sealer import Sealer
from opreplay_database.client.slots import Slots
from opreplay_database.client.statements import Statement
from opreplay_database.client.style import Style
from opreplay_database.proxy import search_path
from opreplay_database.proxy.backend import Backend, Failed, ServerError
from opreplay_database.proxy.copying.statements import Copy, rewritten_copy
from opreplay_database.proxy.messages import Fatal
from opreplay_database.proxy.migrations import Migrations
from opreplay_database.proxy.peer import HungUp
from opreplay_database.proxy.reflection import Reflection
from opreplay_database.proxy.sql_prepared import SqlPrepared
from opreplay_runtime.errors import place_of
from opreplay_runtime.types import Type

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

Answers = dict[Question, list[Any]]

_STATE = Question('select opreplay."session state"()')
# A reading for every statement would double the round trips of a busy transaction.
_READING_LASTS_SECONDS = 0.1
_KEPT_PLANS = 1000
_LONGEST_KEPT_TEXT = 1 << 15
_QUERIES = (ast.SelectStmt, ast.InsertStmt, ast.UpdateStmt, ast.DeleteStmt, ast.MergeStmt)
# Any other function might change a table or a setting. These are the ones that nearly every program calls.
_INNOCENT = frozenset(("count", "sum", "avg", "min", "max", "now", "lower", "upper", "nextval"))


@dataclass
class Plan:
    text: str
    """For the server."""
    node: Any
    """The statement's tree, for its kind and its options. None if the text has no statement."""
    slots: Slots
    answers: Answers
    may_change_catalog: bool = False
    stores_constant: bool = False
    checked_in: str = ""
    """The last state of the session in which the answers were found to hold."""
    shows_definitions: bool = False
    is_fleeting: bool = False
    """Whether it depends on more than the catalog, and so is made anew for each use."""
    copy: Copy | None = None
    readings: Answers = field(default_factory=dict)
    """Of a prepared statement: the settings and the time by which its constants were first read."""

    @classmethod
    def empty(cls, declared: tuple[int, ...] | None = None) -> Self:
        return cls("", None, Slots(declared), {})

    def as_prepared(self) -> Self:
        """As on the server, a prepared statement's constants keep their values when a setting changes."""
        readings = {each: answer for each, answer in self.answers.items() if is_reading(each)}
        if not readings:
            return self
        answers = {each: answer for each, answer in self.answers.items() if each not in readings}
        return replace(self, answers=answers, readings=readings)


def _discreet(work: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """A fault of the rewriter costs one statement. Its message is not shown, since it may quote a secret."""

    @functools.wraps(work)
    def guarded(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        try:
            return work(*arguments, **options)
        except (Refused, Failed, ServerError, Fatal, HungUp):
            raise
        except Exception as error:
            place = place_of(error)
            raise Refused(f"the proxy has failed on this statement ({place})", sqlstate="XX000") from None

    return guarded


class Plans:
    def __init__(self, backend: Backend, sealer: Sealer, encrypted: dict[int, Type]) -> None:
        self.style = Style()
        self.on_run: Callable[[Any], None] = lambda node: None
        """Called with the tree of each statement that is sent to be run, or at least of all but queries."""
        self.on_check: Callable[[], None] = lambda: None
        """Called at least once in each transaction, before its first statement that may read a table."""
        self.on_change: Callable[[], None] = lambda: None
        """Called after the first such call, and after each one before which the catalog may have changed."""
        self._backend, self._sealer, self._encrypted = backend, sealer, encrypted
        self.version = int(backend.parameters["server_version"].partition(".")[0][:2])
        self._state = ""
        self._trusted_until = 0.0
        self._answers: Answers = {}
        self._kept: OrderedDict[tuple[str, tuple[int, ...] | None], Plan] = OrderedDict()
        self._migrations = Migrations()
        self._sql_prepared = SqlPrepared(backend, self, sealer)

    def doubt(self) -> None:
        """The state is read again before it is next relied on."""
        self._trusted_until = 0.0

    def check(self) -> None:
        # Age does not count within a batch, where our query would make CREATE INDEX CONCURRENTLY fail.
        if self._trusted_until and (self._backend.in_batch or time.monotonic() < self._trusted_until):
            return
        ((state,),) = self._backend.ask(_STATE)
        self.on_check()
        if state != self._state:
            self.on_change()
            self._state, self._answers = state, {}
            self.style = Style(*state.split("\n")[1:])
        self._trusted_until = time.monotonic() + _READING_LASTS_SECONDS

    def holds(self, plan: Plan) -> bool:
        if plan.is_fleeting:
            return False
        # FETCH asks nothing of the catalog, but its rows are written in the session's present style.
        if not plan.answers and not isinstance(plan.node, ast.FetchStmt):
            return True
        self.check()
        if plan.checked_in != self._state:
            # Asking for the time again would never give the same answer.
            if any(each != NOW and self.ask(each) != answer for each, answer in plan.answers.items()):
                return False
            plan.checked_in = self._state
        return True

    def ask(self, question: Question) -> list[Any]:
        self.check()
        if question not in self._answers or question == NOW:
            self._answers[question] = self._backend.ask(question)
        return self._answers[question]

    def kept(self, text: str, declared: tuple[int, ...] | None) -> Plan | None:
        """`declared` is None for a simple query, which has no parameters."""
        plan = self._kept.get((text, declared))
        if plan is None or not self.holds(plan):
            return None
        self._kept.move_to_end((text, declared))
        return plan

    def keep(self, text: str, declared: tuple[int, ...] | None, plan: Plan) -> None:
        # What a session has dropped in the meantime decides which columns it may declare.
        if plan.is_fleeting or isinstance(plan.node, ast.CreateStmt | ast.AlterTableStmt):
            return
        if len(text) <= _LONGEST_KEPT_TEXT and not plan.stores_constant and NOW not in plan.answers:
            self._kept[text, declared] = plan
            if len(self._kept) > _KEPT_PLANS:
                self._kept.popitem(last=False)

    def prepared(self, text: str, declared: tuple[int, ...], readings: Answers | None = None) -> Plan:
        """`readings` are those of the statement's earlier plan, if it had one."""
        if not readings and (plan := self.kept(text, declared)):
            return plan.as_prepared()
        parsed = self.parse(text)
        if len(parsed) > 1:
            raise Refused("cannot insert multiple commands into a prepared statement", sqlstate="42601")
        plan = self.make(parsed[0], declared, readings) if parsed else Plan.empty(declared)
        if not readings:
            self.keep(text, declared, plan)
        return plan.as_prepared()

    @_discreet
    def parse(self, text: str) -> list[Statement]:
        return statements.parse(text, None, self.version)

    @_discreet
    def make(
        self, statement: Statement, declared: tuple[int, ...] | None, readings: Answers | None = None
    ) -> Plan:
        match statement.node:
            case ast.PrepareStmt():
                return self._sql_prepared.prepare(statement, declared)
            case ast.ExecuteStmt() | ast.ExplainStmt(query=ast.ExecuteStmt()):
                return self._sql_prepared.execute(statement.node, declared)
        catalog, slots = self.catalog(), Slots(declared)
        catalog.answers.update(readings or {})
        if isinstance(statement.node, ast.CopyStmt):
            copy = rewritten_copy(statement, catalog, self._sealer)
            return Plan(
                copy.text, statement.node, slots, catalog.answers, True, copy.stores_constant, copy=copy
            )
        search_path.keep_in_statement(statement.node)
        self._migrations.adapt(statement.node, catalog)
        reflection = Reflection(catalog)
        may_change_catalog = _may_change_catalog(statement.node)
        text, stores_constant = statements.rewritten(
            statement, catalog, self._sealer, slots, reflection.apply
        )
        plan = Plan(text, statement.node, slots, catalog.answers, may_change_catalog, stores_constant)
        plan.shows_definitions = reflection.shows_definitions
        self.holds(plan)
        return plan

    def catalog(self) -> Catalog:
        return Catalog(self.ask, self.version, self._encrypted)


def _may_change_catalog(node: Any) -> bool:
    return not isinstance(node, _QUERIES) or any(
        isinstance(each, ast.IntoClause)
        or (isinstance(each, ast.FuncCall) and each.funcname[-1].sval not in _INNOCENT)
        for each in tree.walk(node)
    )
