"""The simple protocol: a text with any number of statements, which together are one transaction.

A statement may need a table that the one before it makes, so each is rewritten and sent only in its turn.
Where the server would have put an implicit transaction around them, the proxy begins and ends a real one.
"""

from collections.abc import Callable

from pglast import ast, enums

from opreplay_database.client.statements import Statement
from opreplay_database.proxy import messages
from opreplay_database.proxy.backend import IDLE, READY, Backend, Failed, Fields, Reply, drop
from opreplay_database.proxy.copying.transfer import Copies
from opreplay_database.proxy.plans import Plan, Plans
from opreplay_database.proxy.results import Layout, Results

_Kind = enums.TransactionStmtKind
_BEGINS = (_Kind.TRANS_STMT_BEGIN, _Kind.TRANS_STMT_START)
_ENDS = (_Kind.TRANS_STMT_COMMIT, _Kind.TRANS_STMT_ROLLBACK, _Kind.TRANS_STMT_PREPARE)


class Simple:
    def __init__(
        self,
        backend: Backend,
        plans: Plans,
        results: Results,
        copies: Copies,
        on_success: Callable[[Plan], None],
    ) -> None:
        self._backend, self._plans, self._results, self._on_success = backend, plans, results, on_success
        self._copies = copies
        self._in_own_transaction = False

    def run(self, text: str) -> None:
        """If it raises, `recover` must follow once the application has the error."""
        plan = self._plans.kept(text, None)
        if plan is None:
            statements = self._plans.parse(text)
            if len(statements) > 1:
                self._run_script(statements)
                return
            plan = self._plans.make(statements[0], None) if statements else Plan.empty()
            self._plans.keep(text, None, plan)
        self._run(plan, is_last=True)

    def recover(self) -> None:
        if self._in_own_transaction:
            self._backend.sync(drop)
            self._end_own_transaction(b"ROLLBACK")
        self._backend.sync(self._backend.forward)

    def _run_script(self, statements: list[Statement]) -> None:
        for statement in statements:
            kind = statement.node.kind if isinstance(statement.node, ast.TransactionStmt) else None
            if kind is None and self._backend.status == IDLE:
                self._backend.send(messages.query(b"BEGIN"), Reply(READY))
                self._in_own_transaction = True
            self._run(self._plans.make(statement, None), quietly=kind in _BEGINS and self._in_own_transaction)
            if kind in _BEGINS + _ENDS:
                self._in_own_transaction = False
        if self._in_own_transaction:
            self._end_own_transaction(b"COMMIT")
        self._backend.sync(self._backend.forward)

    def _end_own_transaction(self, command: bytes) -> None:
        self._in_own_transaction = False
        self._backend.send(messages.query(command), Reply(READY))

    def _run(self, plan: Plan, *, is_last: bool = False, quietly: bool = False) -> None:
        """`quietly` leaves out the warning that a transaction is in progress, since that one is ours."""
        backend, style = self._backend, self._plans.style
        layout, errors = Layout(b"", (), ()), []

        def take(kind: bytes, body: bytes) -> None:
            nonlocal layout
            if kind == b"T":
                layout = self._results.layout(body, style, plan.shows_definitions)
                backend.application.send(layout.description)
            elif kind == b"D":
                backend.application.send(layout.row(body))
            elif kind != READY or is_last:
                backend.forward(kind, body)

        def fail(fields: Fields) -> None:
            errors.append(fields)
            backend.report(fields)

        self._plans.on_run(plan.node)
        reply = Reply(READY, take, fail, shows_notices=not quietly)
        request = messages.query(backend.encode(plan.text))
        if plan.copy:
            self._copies.run(plan.copy, request, reply)
        else:
            backend.send(request, reply)
        backend.drain()
        if plan.may_change_catalog:
            self._plans.doubt()
        if not errors:
            self._on_success(plan)
        elif not is_last:
            raise Failed
