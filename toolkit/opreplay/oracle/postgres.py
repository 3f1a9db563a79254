"""A plain PostgreSQL as an oracle: it evaluates each operator's SQL twin over whole arrays of arguments.

One error fails a whole statement. So a batch that has one is sent again, to a function that catches the
error of each call, which is several times slower.
"""

import contextlib
import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from psycopg import pq

from opreplay.oracle import postgres_arrays as arrays
from opreplay.oracle.batches import abstain, fill_in, take
from opreplay.oracle.interface import Purpose, Session
from opreplay_database.plain_server import ADMINISTRATOR, READER, Connection, PlainServer
from opreplay_database.twins import STATUS_OF_ERROR, TWINS, UNDERFLOW_MESSAGE, Signature, Twin
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.messages.oracle_pb2 import NO_OPINION, ORACLE_FAILED, Batch, Opinions
from opreplay_runtime.messages.oracle_programs_pb2 import OracleReply, OracleStop
from opreplay_runtime.outcomes import STATUSES
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.terminal import printable

_TIMED_OUT = b"57014"
_SECONDS_PER_STATEMENT = {Purpose.REAL_CALLS: 10, Purpose.SEARCH: 2}

_TWIN = "CREATE FUNCTION twin_{number}({types}) RETURNS {result} LANGUAGE sql RETURN (\n{expression}\n)"
_ATTEMPT = """
CREATE FUNCTION attempt_{number}({types}{comma} OUT result {result}, OUT error text) LANGUAGE plpgsql AS $$
BEGIN
    result := twin_{number}({parameters});
EXCEPTION WHEN OTHERS THEN
    error := CASE WHEN SQLERRM = '{underflow}' THEN SQLERRM ELSE SQLSTATE END;
END $$
"""
# The reply's first cell lists the calls with no result, as lines of "CALL ERROR". The second has the results.
# Arrays are unnested in a select list, where no row is stored. Each OFFSET 0 keeps the planner from copying
# an expression to every place that uses its value.
_STATEMENT = """
SELECT string_agg(call || ' ' || coalesce(error, ''), E'\\n') FILTER (WHERE result IS NULL),
       {gathered} FILTER (WHERE result IS NOT NULL)
FROM (SELECT call, error, CASE WHEN {fits} THEN result END AS result FROM ({outcomes}) outcomes OFFSET 0) held
"""
_CALLS = "(SELECT generate_series(0, $1::int4 - 1) AS call{arrays}) calls"
_HOPEFUL = "SELECT call, twin_{number}({arguments}) AS result, NULL AS error FROM {calls} OFFSET 0"
_CAREFUL = """
SELECT call, (attempt).* FROM (SELECT call, attempt_{number}({arguments}) AS attempt FROM {calls} OFFSET 0) a
"""


class _Refused(Exception):
    """PostgreSQL does not accept a twin. The message is its own."""


@dataclass(frozen=True)
class _Statements:
    hopeful: bytes
    careful: bytes


class TwinServer:
    """A plain server, in which each twin becomes a function when it is first needed. Threads may share it."""

    def __init__(self) -> None:
        self.server = PlainServer()
        self._lock = threading.Lock()
        self._statements: dict[Twin, _Statements] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.server.close()

    def statements(self, twin: Twin) -> _Statements:
        with self._lock:
            if twin not in self._statements:
                number = len(self._statements)
                self._define(twin, number)
                self._statements[twin] = _statements_for(twin.signature, number)
            return self._statements[twin]

    def _define(self, twin: Twin, number: int) -> None:
        types = twin.signature.arguments
        words = {
            "number": number,
            "types": ", ".join(map(arrays.sql_type, types)),
            "comma": "," if types else "",
            "parameters": ", ".join(f"${at + 1}" for at in range(len(types))),
            "result": arrays.sql_type(twin.signature.result),
            "expression": twin.expression.rstrip("; \t\r\n"),
            "underflow": UNDERFLOW_MESSAGE,
        }
        with contextlib.closing(self.server.connect(ADMINISTRATOR)) as connection:
            for template in (_TWIN, _ATTEMPT):
                done = connection.run(template.format(**words).encode())
                if done.status != pq.ExecStatus.COMMAND_OK:
                    fields = (pq.DiagnosticField.MESSAGE_PRIMARY, pq.DiagnosticField.MESSAGE_DETAIL)
                    said = b": ".join(filter(None, map(done.error_field, fields)))
                    raise _Refused(printable(said.decode(errors="replace")))


def _statements_for(signature: Signature, number: int) -> _Statements:
    names = [f"argument_{at}" for at in range(len(signature.arguments))]
    unnested = "".join(
        f", unnest(${at + 2}::{arrays.sql_type(type_)}[]) AS {names[at]}"
        for at, type_ in enumerate(signature.arguments)
    )

    def statement(outcomes: str) -> bytes:
        outcomes = outcomes.format(
            number=number, arguments=", ".join(names), calls=_CALLS.format(arrays=unnested)
        )
        gathered, fits = arrays.gathered(signature.result), arrays.fits(signature.result)
        return _STATEMENT.format(gathered=gathered, fits=fits, outcomes=outcomes).encode()

    return _Statements(statement(_HOPEFUL), statement(_CAREFUL))


@dataclass
class SqlOracle:
    name: str
    pack: Pack
    server: TwinServer
    twins: dict[str, Twin]
    notes: list[str]

    def __post_init__(self) -> None:
        self.operators = frozenset(self.twins)

    def start(self, purpose: Purpose) -> Session:
        return _Backend(self, purpose)


def shipped_twins(name: str, pack: Pack, server: TwinServer) -> SqlOracle:
    """Judges the shipped operators, as far as they have their usual types."""
    twins, notes = {}, []
    for op in sorted(pack.operators.keys() & TWINS.keys()):
        ours, theirs = Signature.of(pack.operators[op]), TWINS[op].signature
        if not pack.is_shipped(pack.operators[op]):
            notes.append(f"{name} does not judge {op}: it is your own, and not the shipped one of that name.")
        elif ours == theirs:
            twins[op] = TWINS[op]
        else:
            notes.append(f"{name} does not judge {op}: its twin is {theirs}, and the operator is {ours}.")
    return SqlOracle(name, pack, server, twins, notes)


def given_twins(name: str, expressions: Mapping[str, str], pack: Pack, server: TwinServer) -> SqlOracle:
    """Judges the operators for which the file `name` gives an expression. Each is checked now."""
    twins = {op: Twin(Signature.of(pack.operators[op]), expression) for op, expression in expressions.items()}
    for op, twin in twins.items():
        try:
            server.statements(twin)
        except _Refused as refusal:
            types = twin.signature.arguments
            arguments = "".join(f"${at + 1} is {arrays.sql_type(type_)}, " for at, type_ in enumerate(types))
            result = arrays.sql_type(twin.signature.result)
            hint = f"give one expression, in which {arguments}and the result is {result}"
            raise BadInput(f"{name}: PostgreSQL refuses the SQL for {op}: {refusal}", hint) from None
    return SqlOracle(name, pack, server, twins, [])


class _Backend:
    """A session: one connection, and so one process of the server."""

    def __init__(self, oracle: SqlOracle, purpose: Purpose) -> None:
        self._oracle = oracle
        self._seconds = _SECONDS_PER_STATEMENT[purpose]
        self._connection = self._connect()

    def ask(self, batch: Batch) -> OracleReply:
        operator = self._oracle.pack.operators[batch.op]
        columns = zip(operator.arguments, batch.arguments, strict=True)
        unheld = {call for argument, values in columns for call in arrays.unheld(argument.type, values)}
        if not unheld:
            return self._evaluate(operator, batch)
        held = [call for call in range(batch.calls) if call not in unheld]
        reply = self._evaluate(operator, take(operator, batch, held))
        if not reply.HasField("stop"):
            reply.opinions.CopyFrom(fill_in(operator.result, abstain(batch.calls), held, reply.opinions))
        return reply

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> Connection:
        return self._oracle.server.server.connect(READER, self._seconds)

    def _evaluate(self, operator: Operator, batch: Batch) -> OracleReply:
        try:
            statements = self._oracle.server.statements(self._oracle.twins[batch.op])
        except _Refused as refusal:
            raise CheckFailed(f"PostgreSQL refuses the twin of {batch.op}: {refusal}") from None
        parameters: list[str | bytes] = [str(batch.calls)]
        for argument, values in zip(operator.arguments, batch.arguments, strict=True):
            parameters.append(arrays.parameter(argument.type, values, batch.calls))
        for statement in (statements.hopeful, statements.careful):
            done = self._connection.run(statement, parameters)
            if done.status == pq.ExecStatus.TUPLES_OK:
                return _reply(operator, batch.calls, done.get_value(0, 0) or b"", done.get_value(0, 1) or b"")
            if self._connection.is_lost:
                self._connection.close()
                self._connection = self._connect()
                return OracleReply(stop=OracleStop(how="lost its PostgreSQL process"))
            state = done.error_field(pq.DiagnosticField.SQLSTATE) or b""
            if state == _TIMED_OUT:
                return OracleReply(stop=OracleStop(waited_seconds=self._seconds, how="hung"))
        return OracleReply(stop=OracleStop(how=f"failed with SQLSTATE {state.decode()}"))


def _reply(operator: Operator, calls: int, without_result: bytes, results: bytes) -> OracleReply:
    statuses = bytearray(calls)
    troubles: Counter[str] = Counter()
    for line in without_result.decode().splitlines():
        call, _, error = line.partition(" ")
        if not error:
            statuses[int(call)] = NO_OPINION
        elif error in STATUS_OF_ERROR:
            statuses[int(call)] = STATUSES.index(STATUS_OF_ERROR[error])
        else:
            statuses[int(call)] = ORACLE_FAILED
            troubles[f"failed with SQLSTATE {error}"] += 1
    opinions = Opinions(statuses=bytes(statuses), results=arrays.results(operator.result, results))
    return OracleReply(opinions=opinions, troubles=troubles)
