"""What the server knows about names: which columns, types and functions are encrypted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import psycopg
from psycopg import sql

from opreplay_database.client.plain_types import Signature
from opreplay_database.client.sealer import SCHEMA, type_name
from opreplay_database.ddl import SHIPPED
from opreplay_database.modifiers import NO_MODIFIER
from opreplay_database.twins import LATER_OPERATORS
from opreplay_runtime.errors import BadInput
from opreplay_runtime.shipped import FIRST_OPERATORS
from opreplay_runtime.types import Type

Kind = Type | Literal["plain", "opaque"]
"""An encrypted type; or plain; or opaque: something, such as an array, that may hold ciphertext inside."""

_FIRST_USER_OID = 12000  # an extension that was installed in single-user mode starts below 16384
_RECORD, _RECORD_ARRAY = 2249, 2287

_TYPES = "select typname, oid, typarray from pg_catalog.pg_type where typnamespace = to_regnamespace($1)"
_RELATION = """
select root.relname, case when c.relkind in ('v', 'm') then pg_get_viewdef(c.oid) end,
    array_remove(array_agg(a.attname::text order by a.attnum), null),
    array_remove(array_agg(a.atttypid order by a.attnum), null),
    array_remove(array_agg(a.attgenerated <> '' order by a.attnum), null),
    array_remove(array_agg(a.attnotnull order by a.attnum), null),
    array_remove(array_agg(a.atthasdef or a.attidentity <> '' order by a.attnum), null),
    array_remove(array_agg(a.atttypmod order by a.attnum), null)
from pg_catalog.pg_class c
    join pg_catalog.pg_class root on root.oid = coalesce(pg_partition_root(c.oid), c.oid)
    left join pg_catalog.pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
where c.oid = to_regclass($1) group by c.oid, root.oid
"""
_SCHEMA_OF = "select relnamespace::regnamespace::text from pg_catalog.pg_class where oid = to_regclass($1)"
_IS_OPERATOR = "p.prosrc in ('opr_call', 'opr_test', 'opr_compare')"
_FUNCTIONS = f"""
select n.nspname::text, p.prokind = 'p', p.pronargdefaults, p.provariadic, p.prorettype,
    coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargmodes::text[], p.proargnames,
    (select typrelid::regclass::text from pg_catalog.pg_type where oid = p.prorettype and typrelid <> 0),
    p.prokind in ('a', 'w'), p.proretset, p.oid, {_IS_OPERATOR}
from pg_catalog.pg_proc p join pg_catalog.pg_namespace n on n.oid = p.pronamespace
where p.proname = $1 and coalesce(n.nspname = $2, n.nspname = any (current_schemas(true)))
"""
_UNMARKED = f"""
select proname::text from pg_catalog.pg_proc p where pronamespace = to_regnamespace($1) and {_IS_OPERATOR}
    and proname = coalesce($2, proname) and pg_catalog.obj_description(oid, 'pg_proc') is distinct from $3
"""
_TRIGGER_FUNCTION = """
from pg_catalog.pg_proc p join pg_catalog.pg_language l on l.oid = p.prolang
where p.oid = to_regprocedure($1) and l.lanname = 'plpgsql'
"""
_TRIGGERED = f"""
select distinct tgrelid::regclass::text from pg_catalog.pg_trigger
where tgfoid in (select p.oid {_TRIGGER_FUNCTION})
"""
_READING = "select pg_catalog.current_setting($1) as for_a_constant"
# SQL and PL/pgSQL number the parameters differently if an output comes before an input.
_BODY = """
select p.provolatile = 'v',
    case when l.lanname in ('sql', 'plpgsql')
        and not (array_to_string(coalesce(p.proargmodes, '{}'), '') ~ 'o.*[ibv]' and p.prosrc ~ '[$][0-9]')
    then coalesce(pg_catalog.pg_get_function_sqlbody(p.oid), p.prosrc) end
from pg_catalog.pg_proc p join pg_catalog.pg_language l on l.oid = p.prolang where p.oid = $1::oid
"""
_COLLATIONS = """
with used as (
    select collisdeterministic
    from pg_catalog.pg_collation c join pg_catalog.pg_depend d on d.refobjid = c.oid
    where d.refclassid = 'pg_catalog.pg_collation'::regclass)
select not exists (select from used where not collisdeterministic),
    datlocprovider = 'c' and datctype in ('C', 'POSIX') and not exists (select from used)
from pg_catalog.pg_database where datname = current_database()
"""
_OPERATORS = "select oprleft, oprright, oprresult from pg_catalog.pg_operator where oprname = $1"
_PARTITION_KEYS = """
select opcintype from pg_catalog.pg_partitioned_table join pg_catalog.pg_opclass c on c.oid = any (partclass)
where partrelid = to_regclass($1)
"""
# Every type that a type is made of, and whether the way there led through domains alone.
_PARTS = """
with recursive part (type, same) as (
    select $1::oid, true
    union
    select next.type, part.same and next.same
    from part join pg_catalog.pg_type t on t.oid = part.type, lateral (
        values (t.typbasetype, true), (t.typelem, false)
        union all select atttypid, false from pg_catalog.pg_attribute where attrelid = t.typrelid
        union all select rngsubtype, false from pg_catalog.pg_range where t.oid in (rngtypid, rngmultitypid)
    ) next (type, same))
select type, same from part
"""


def may_be_container(oid: int) -> bool:
    """Whether a value of this type could be a row, an array or a range that holds ciphertext."""
    return oid >= _FIRST_USER_OID or oid in (_RECORD, _RECORD_ARRAY)


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: Kind
    oid: int = 0
    generated: bool = False
    not_null: bool = False
    has_default: bool = False
    modifier: int = NO_MODIFIER
    plain_type: str | None = None
    """The name of PostgreSQL's own type that it has, perhaps by way of a domain."""

    @property
    def is_sized(self) -> bool:
        return self.modifier != NO_MODIFIER


@dataclass(frozen=True)
class Collations:
    """In what all those that the database uses agree with encrypted text."""

    exact: bool
    """Whether texts are equal only if their bytes are."""
    fold_as_c: bool
    """Whether only ASCII letters have a case."""


@dataclass(frozen=True)
class Relation:
    name: str
    """In labels. A partition has that of its table."""
    attributes: tuple[Attribute, ...]
    view: str | None = None
    """A view's query."""


@dataclass(frozen=True)
class Function:
    parameters: tuple[Attribute, ...]
    required: int
    variadic: bool
    result: Kind
    columns: tuple[Attribute, ...]
    """If it returns rows of named columns."""
    schema: str
    plain_result: str | None = None
    reads_rows: bool = False
    """Whether it is an aggregate or a window function."""
    makes_rows: bool = False
    oid: int = 0
    is_operator: bool = False
    """Whether it is one of the pack's, under its own name."""

    def taking(self, count: int) -> list[Attribute]:
        """The parameter for each of so many arguments."""
        return [self.parameters[min(at, len(self.parameters) - 1)] for at in range(count)]

    def accepts(self, count: int) -> bool:
        return self.required <= count and (self.variadic or count <= len(self.parameters))


class Question(NamedTuple):
    query: str
    parameters: tuple[str | int | None, ...] = ()


NOW = Question(
    "select (extract(epoch from pg_catalog.now() - '2000-01-01 00:00+00') * 1000000)::pg_catalog.int8"
)
"""The one question whose answer must not be kept for another statement."""

Ask = Callable[[Question], list[Any]]
"""Gives the rows of a query, which the server runs on the connection that the statement is for."""


def asking(connection: psycopg.Connection[Any]) -> Ask:
    def ask(question: Question) -> list[Any]:
        return psycopg.RawCursor(connection).execute(question.query.encode(), question.parameters).fetchall()

    return ask


def encrypted_types(ask: Ask) -> tuple[dict[int, Type], dict[int, Type]]:
    """By their OIDs, and by those of their arrays."""
    by_name = {type_name(type_)[-1]: type_ for type_ in Type}
    rows = [row for row in ask(Question(_TYPES, (SCHEMA,))) if row[0] in by_name]
    if not rows:
        raise BadInput("the database has no encrypted types", "install the opreplay extension in it")
    return {oid: by_name[name] for name, oid, _ in rows}, {array: by_name[name] for name, _, array in rows}


def users_operators(ask: Ask) -> frozenset[str]:
    """The names of the pack's operators that are not shipped."""
    return frozenset(row[0] for row in ask(Question(_UNMARKED, (SCHEMA, None, SHIPPED)))) - FIRST_OPERATORS


def is_reading(question: Question) -> bool:
    """Whether the answer went into a constant's value, which a prepared statement keeps."""
    return question == NOW or question.query == _READING


class Readings(NamedTuple):
    """The session, for reading the constants of a statement."""

    ask: Callable[[str, Sequence[str | int | None]], list[Any]]

    def setting(self, name: str) -> str:
        return str(self.ask(_READING, [name])[0][0])

    def now(self) -> int:
        return int(self.ask(*NOW)[0][0])


class Catalog:
    """Remembers its answers, so one must not outlive a statement. Only names are sent to the server."""

    def __init__(self, ask: Ask, version: int, encrypted: dict[int, Type]) -> None:
        self.version = version
        """The server's major version."""
        self.answers: dict[Question, list[Any]] = {}
        """All that a statement's rewriting depends on, so the proxy keeps its result while these hold."""
        self.when_prepared = Readings(self._ask)
        self._ask_server = ask
        self._encrypted = encrypted

    @classmethod
    def of(cls, connection: psycopg.Connection[Any], encrypted: dict[int, Type]) -> Self:
        return cls(asking(connection), connection.info.server_version // 10_000, encrypted)

    def setting(self, name: str) -> str:
        """For one that extension/changes.c lists, such as TimeZone or DateStyle."""
        return str(self._ask("select pg_catalog.current_setting($1)", [name])[0][0])

    def now(self) -> int:
        """When the transaction began, as a timestamptz is stored."""
        return int(self._ask(*NOW)[0][0])

    def relation(self, name: Sequence[str]) -> Relation | None:
        return self._relation(sql.Identifier(*name).as_string())

    def schema_of(self, relation: Sequence[str]) -> str:
        return str(self._ask(_SCHEMA_OF, [sql.Identifier(*relation).as_string()])[0][0])

    def has_search_path(self) -> bool:
        return bool(self._ask("select pg_catalog.current_schemas(false)::text <> '{}'", [])[0][0])

    def encrypted_types(self) -> tuple[dict[int, Type], dict[int, Type]]:
        return encrypted_types(lambda question: self._ask(*question))

    def type(self, name: Sequence[str], *, array: bool = False) -> Kind | None:
        oid = self._ask("select to_regtype($1)::oid", [sql.Identifier(*name).as_string()])[0][0]
        if oid is None:
            return None
        return "opaque" if array and self._kind(oid) != "plain" else self._kind(oid)

    def modifier_in(self, domain: Sequence[str]) -> int:
        query = "select typtypmod from pg_catalog.pg_type where oid = to_regtype($1)"
        return int(self._ask(query, [sql.Identifier(*domain).as_string()])[0][0])

    def plain_type(self, name: Sequence[str]) -> str | None:
        oid = self._ask("select to_regtype($1)::oid", [sql.Identifier(*name).as_string()])[0][0]
        return self._plain_type(oid) if oid else None

    def functions(self, name: Sequence[str]) -> list[Function]:
        rows = self._ask(_FUNCTIONS, [name[-1], name[-2] if len(name) > 1 else None])
        return [self._function(*row) for row in rows]

    def is_users_operator(self, name: str) -> bool:
        """Whether the user's operator has this name, which a shipped one has too."""
        return name in LATER_OPERATORS and bool(self._ask(_UNMARKED, [SCHEMA, name, SHIPPED]))

    def trigger_bodies(self, function: Sequence[str]) -> list[str]:
        """The function's, if it is there and in PL/pgSQL."""
        signature = f"{sql.Identifier(*function).as_string()}()"
        return [body for (body,) in self._ask(f"select p.prosrc {_TRIGGER_FUNCTION}", [signature])]

    def triggered(self, function: Sequence[str]) -> list[Relation]:
        """The tables whose triggers call it."""
        rows = self._ask(_TRIGGERED, [f"{sql.Identifier(*function).as_string()}()"])
        return [relation for (name,) in rows if (relation := self._relation(name))]

    def body_of(self, function: Function) -> tuple[bool, str | None]:
        """Whether it may write, and its text if the client can follow that."""
        rows = self._ask(_BODY, [function.oid])
        return (rows[0][0], rows[0][1]) if rows else (True, None)

    def collations(self) -> Collations:
        return Collations(*self._ask(_COLLATIONS, [])[0])

    def has_encrypted_operator(self, symbol: str) -> bool:
        return any(self._kind(oid) != "plain" for row in self._ask(_OPERATORS, [symbol]) for oid in row)

    def operators(self, symbol: str) -> list[Signature]:
        """Those on plain values."""
        return [
            Signature(tuple(self._plain_type(oid) for oid in operands if oid), self._plain_type(result))
            for *operands, result in self._ask(_OPERATORS, [symbol])
            if not self._encrypted.keys() & operands
        ]

    def is_partitioned_by_ciphertext(self, name: Sequence[str]) -> bool:
        rows = self._ask(_PARTITION_KEYS, [sql.Identifier(*name).as_string()])
        return any(self._kind(oid) != "plain" for (oid,) in rows)

    def parts(self, oid: int) -> tuple[set[int], set[int]]:
        """The type with a domain's bases, and the types inside it if it is an array, a range or a row."""
        rows = self._ask(_PARTS, [oid])
        itself = {part for part, same in rows if same}
        return itself, {part for part, same in rows if part and not same}

    def _relation(self, quoted: str) -> Relation | None:
        for name, view, names, oids, *flags in self._ask(_RELATION, [quoted]):
            attributes = map(
                Attribute, names, map(self._kind, oids), oids, *flags, map(self._plain_type, oids)
            )
            return Relation(name, tuple(attributes), view)
        return None

    def _function(self, schema: str, procedure: bool, defaults: int, variadic: int, *output: Any) -> Function:
        result, oids, modes, names, row_type, *flags = output
        described = [
            (mode, Attribute(name, self._kind(oid), plain_type=self._plain_type(oid)))
            for oid, mode, name in zip(oids, modes or "i" * len(oids), names or [""] * len(oids), strict=True)
        ]
        columns = tuple(each for mode, each in described if mode in "obt")
        if row_type and (relation := self._relation(row_type)):
            columns = relation.attributes
        kind = self._kind(result)
        if (
            result == _RECORD
            and schema != "pg_catalog"
            and (not columns or any(each.kind != "plain" for each in columns))
        ):
            kind = "opaque"
        # CALL takes an argument for each output too.
        parameters = tuple(each for mode, each in described if procedure or mode in "ibv")
        required, plain = len(parameters) - defaults, self._plain_type(result)
        return Function(parameters, required, bool(variadic), kind, columns, schema, plain, *flags)

    def _plain_type(self, oid: int) -> str | None:
        if oid >= _FIRST_USER_OID and oid not in self._encrypted:
            # A domain's base is older than the domain.
            oid = min(self.parts(oid)[0] - {0})
        known = psycopg.postgres.types.get(oid)
        return known.name if known and known.oid == oid else None

    def _kind(self, oid: int) -> Kind:
        if oid < _FIRST_USER_OID or oid in self._encrypted:
            return self._encrypted.get(oid, "plain")
        for part, same in self._ask(_PARTS, [oid]):
            if part in self._encrypted:
                return self._encrypted[part] if same else "opaque"
        return "plain"

    def _ask(self, query: str, parameters: Sequence[str | int | None]) -> list[Any]:
        question = Question(query, tuple(parameters))
        if question not in self.answers:
            self.answers[question] = self._ask_server(question)
        return self.answers[question]
