"""The SQL that declares a pack to PostgreSQL. It can be run again, also after the pack has changed.

Every operator becomes a function of its own name. The shipped operators, if they have their usual types,
also become SQL's operators, casts, aggregates and operator classes.

It is also the extension's script, for creating and for updating (packaging.py). So every statement must work
both in an empty database and over each earlier catalog: see ddl.py.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

from opreplay_database.catalog_joins import join_statements
from opreplay_database.catalog_spreads import spread_statements
from opreplay_database.catalog_triggers import trigger_statements
from opreplay_database.ddl import (
    enc,
    estimated_by,
    function_sql,
    inline,
    listed,
    named,
    native,
    once,
    operator_sql,
    returned,
    shipped_sql,
    types_of,
)
from opreplay_database.guards import guard_statements
from opreplay_database.modifiers import MODIFIED_AS, MODIFYING, modifier_statements
from opreplay_database.sql_types import MOMENTS, NUMBERS, SQL_TYPES, encrypting
from opreplay_database.twins import LATER_OPERATORS
from opreplay_database.zone_tables import SESSION_ZONE
from opreplay_runtime.errors import BadInput
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.shipped import FIRST_OPERATORS
from opreplay_runtime.types import Type

INT4, INT8, DECIMAL, FLOAT4, FLOAT8 = Type.INT4, Type.INT8, Type.DECIMAL, Type.FLOAT4, Type.FLOAT8
TEXT, DATE = Type.TEXT, Type.DATE
LONGEST_NAME = 63

# A call costs about as much as this many of PostgreSQL's own.
_COST = 50


class _Comparison(NamedTuple):
    symbol: str
    commutator: str
    negator: str
    estimators: str
    """The prefix of the planner's functions that estimate how many rows pass."""
    strategy: int
    """Its number in a B-tree's operator class, or 0."""


_COMPARISONS = {
    "lt": _Comparison("<", "gt", "ge", "scalarlt", 1),
    "le": _Comparison("<=", "ge", "gt", "scalarle", 2),
    "eq": _Comparison("=", "eq", "ne", "eq", 3),
    "ge": _Comparison(">=", "le", "lt", "scalarge", 4),
    "gt": _Comparison(">", "lt", "le", "scalargt", 5),
    "ne": _Comparison("<>", "ne", "eq", "neq", 0),
}
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%", "pow": "^", "neg": "-"}
_SYMBOLS = {f"{type_}_{name}": symbol for type_ in NUMBERS for name, symbol in _ARITHMETIC.items()} | {
    "text_concat": "||",
    "bytea_concat": "||",
    "date_add_days": "+",
    "date_sub_days": "-",
    "date_sub": "-",
}
_ALIASES = {
    **{f"{type_}_{name}": (alias,) for type_ in NUMBERS for name, alias in (("abs", "abs"), ("mod", "mod"))},
    "float8_pow": ("power", "pow"),
    "decimal_pow": ("power", "pow"),
    "decimal_round": ("round",),
    "text_length": ("length", "char_length", "character_length"),
    "bytea_length": ("length", "octet_length"),
    "text_upper": ("upper",),
    "text_lower": ("lower",),
    # SUBSTRING(... FROM ...) is parsed as a call into pg_catalog.
    "text_substring": ("substr", "pg_catalog.substring"),
    "text_substring_from": ("substr", "pg_catalog.substring"),
    "bytea_substring": ("substr", "pg_catalog.substring"),
    "bytea_substring_from": ("substr", "pg_catalog.substring"),
}
INLINE_NAMES = frozenset(
    {alias.rpartition(".")[2] for aliases in _ALIASES.values() for alias in aliases}
    | {f"mixed {name}" for name in (*_ARITHMETIC, *_COMPARISONS)}
    | {"text_like in any case", "text_not_like in any case", "days and date", "date_part"}
)
"""The functions written in SQL that an earlier pack may have left in a database."""
# aggregate, the values' type, the total's type, step, final
_FOLDS = (
    ("sum", Type.INT2, INT8, "int2_sum_step", ""),
    ("sum", INT4, INT8, "int4_sum_step", ""),
    ("sum", INT8, DECIMAL, "int8_sum_step", ""),
    *(("sum", type_, type_, f"{type_}_add", "") for type_ in (DECIMAL, FLOAT4, FLOAT8)),
    ("avg", Type.INT2, INT8, "int2_sum_step", "int4_avg_final"),
    ("avg", INT4, INT8, "int4_sum_step", "int4_avg_final"),
    ("avg", INT8, DECIMAL, "int8_sum_step", "decimal_avg_final"),
    ("avg", DECIMAL, DECIMAL, "decimal_add", "decimal_avg_final"),
    ("avg", FLOAT4, FLOAT8, "float4_avg_step", "float8_avg_final"),
    ("avg", FLOAT8, FLOAT8, "float8_add", "float8_avg_final"),
    *((end, type_, type_, f"{type_}_{end}", "") for end in ("min", "max") for type_ in SQL_TYPES),
)


def catalog_sql(pack: Pack) -> str:
    """For a superuser to run. The library `opreplay` must be on the server's dynamic_library_path."""
    for name in pack.operators:
        if len(name.encode()) > LONGEST_NAME or "$" in name:
            raise BadInput(f"{name} cannot be an SQL function", f"use at most {LONGEST_NAME} bytes and no $")
    return "".join(f"{statement};\n" for statement in _Catalog(pack).statements())


class _Catalog:
    def __init__(self, pack: Pack) -> None:
        self._operators = pack.operators
        self._shipped = {name: each for name, each in pack.operators.items() if pack.is_shipped(each)}

    def statements(self) -> Iterator[str]:
        yield "CREATE SCHEMA IF NOT EXISTS opreplay"
        yield "GRANT USAGE ON SCHEMA opreplay TO PUBLIC"
        for name, result in (("challenge", "bytea"), ("authenticate", "void")):
            yield function_sql(name, "bytea", result, f"LANGUAGE c STRICT AS 'opreplay', 'opr_{name}'")
        yield function_sql("session state", "", "text", "LANGUAGE c AS 'opreplay', 'opr_session_state'")
        body = "LANGUAGE c STABLE PARALLEL SAFE AS 'opreplay', 'opr_session_zone'"
        yield function_sql(SESSION_ZONE, "", "bytea", body)
        body = "LANGUAGE c STRICT AS 'opreplay', 'opr_password_verifier'"
        yield function_sql("password verifier", "name", "text", body)
        yield native("analyze", "internal", "boolean", "opr_analyze")
        yield native("serialize", "internal", "bytea", "opr_serialize")
        yield native("deserialize", "bytea, internal", "internal", "opr_deserialize")
        used = {type_ for operator in self._operators.values() for type_ in types_of(operator)}
        used |= {
            operator.result for operator in self._operators.values() if not operator.result.is_plain_result
        }
        for type_ in sorted({*SQL_TYPES, *used}):
            yield from self._type(type_)
        for operator in self._operators.values():
            yield from self._operator(operator)
        yield shipped_sql(sorted(LATER_OPERATORS & self._shipped.keys()))
        for type_ in SQL_TYPES:
            yield from self._comparisons(type_)
            # It is immutable as the operators are: its ciphertexts differ, but their value does not.
            plain = f'pg_catalog."{type_.sql_twin}", text'
            yield native(encrypting(type_), plain, enc(type_), "opr_encrypt", f"STRICT COST {_COST}")
        yield from trigger_statements()
        yield from self._casts()
        for type_ in MODIFIED_AS:
            if self._shipped.keys() >= set(MODIFYING[type_]):
                yield from modifier_statements(type_)
        yield from self._mixed_floats()
        yield from self._texts_and_dates()
        if self._has("text_concat", (TEXT, TEXT), TEXT) and not self._is_taken("string_agg", (TEXT, TEXT)):
            yield from join_statements(can_trim=self._has("text_btrim", (TEXT, TEXT), TEXT))
        yield from spread_statements(self._shipped.keys(), self._is_taken)
        for fold in _FOLDS:
            yield from self._aggregate(*fold)
        yield from guard_statements(sorted({*SQL_TYPES, *used}))

    def _has(self, name: str, arguments: Sequence[Type], result: Type) -> bool:
        found = self._shipped.get(name)
        return found is not None and (*types_of(found), found.result) == (*arguments, result)

    def _is_taken(self, name: str, arguments: Sequence[Type]) -> bool:
        """Whether a user's operator is this function. It may be older than SQL's for these types."""
        return name in self._operators and types_of(self._operators[name]) == tuple(arguments)

    def _type(self, type_: Type) -> Iterator[str]:
        name = enc(type_)
        yield once(f"CREATE TYPE {name}")
        yield native(f"input {type_}", "cstring", name, "opr_in")
        yield native(f"output {type_}", name, "cstring", "opr_out")
        yield native(f"receive {type_}", "internal", name, "opr_recv")
        yield native(f"send {type_}", name, "bytea", "opr_send")
        ways = ", ".join(
            f"{way} = {named(f'{way} {type_}')}" for way in ("input", "output", "receive", "send")
        )
        # A category of their own, in which mixed arguments resolve as PostgreSQL's numbers do.
        category = "n" if type_ in NUMBERS else "U"
        yield once(
            f"CREATE TYPE {name} ({ways}, analyze = {named('analyze')}, storage = external, "
            f"category = '{category}', preferred = {type_ is FLOAT8})"
        )
        # An earlier catalog may have made the type for a user's operator, and no command changes a category.
        yield (
            f"UPDATE pg_catalog.pg_type SET typcategory = '{category}' "
            f"WHERE oid = '{name}'::pg_catalog.regtype AND typcategory <> '{category}'"
        )

    def _operator(self, operator: Operator) -> Iterator[str]:
        name, types, result = operator.name, types_of(operator), returned(operator.result)
        symbol = "opr_call"
        if operator.result.is_plain_result:
            symbol = "opr_test" if operator.result.is_truth else "opr_compare"
        yield native(self._function_name(operator), listed(types), result, symbol, f"STRICT COST {_COST}")
        if name not in self._shipped:
            return
        if name in _SYMBOLS and len(types) == (1 if name.endswith("_neg") else 2):
            yield operator_sql(_SYMBOLS[name], name, types)
        passed = ", ".join(f"${at + 1}" for at in range(len(types)))
        for alias in _ALIASES.get(name, ()):
            if name in FIRST_OPERATORS or not self._is_taken(alias, types):
                yield inline(alias, listed(types), result, f"{named(name)}({passed})")

    def _function_name(self, operator: Operator) -> str:
        """An extension's `length` of its own type must not become SQL's `length` of every text.

        The first word of a function's name is the operator that it calls: see extension/calls.c.
        """
        first = [each for each in self._operators.values() if each.name in FIRST_OPERATORS]
        taken = [types_of(each) for each in first if operator.name in _ALIASES.get(each.name, ())]
        taken += [(row[1],) for row in _FOLDS if row[0] == operator.name and row[3] in FIRST_OPERATORS]
        is_adapted = operator.function != operator.symbol
        return (
            f"{operator.name} of extension" if is_adapted and types_of(operator) in taken else operator.name
        )

    def _comparisons(self, type_: Type) -> Iterator[str]:
        pair = (type_, type_)
        found = {name for name in _COMPARISONS if self._has(f"{type_}_{name}", pair, Type.BOOL)}
        ordered = len(found) == len(_COMPARISONS) and self._has(f"{type_}_cmp", pair, Type.ORDER)
        for name in sorted(found):
            symbol, commutator, negator, estimators, _ = _COMPARISONS[name]
            options = [estimated_by(estimators)]
            for relation, other in (("COMMUTATOR", commutator), ("NEGATOR", negator)):
                if other in found:
                    options.append(f"{relation} = OPERATOR(opreplay.{_COMPARISONS[other].symbol})")
            if name == "eq":
                options += ["HASHES", "MERGES"]
            yield operator_sql(symbol, f"{type_}_{name}", pair, *options)
        create = f"CREATE OPERATOR CLASS {enc(type_)}_ops DEFAULT FOR TYPE {enc(type_)} USING"
        if ordered:
            members = "".join(
                f"OPERATOR {row.strategy} opreplay.{row.symbol}, "
                for row in _COMPARISONS.values()
                if row.strategy
            )
            yield once(f"{create} btree AS {members}FUNCTION 1 opreplay.{type_}_cmp({listed(pair)})")
        if "eq" in found:
            yield native("keyed hash", enc(type_), "integer", "opr_hash", f"STRICT COST {_COST}")
            yield once(
                f"{create} hash AS OPERATOR 1 opreplay.=, FUNCTION 1 {named('keyed hash')}({enc(type_)})"
            )
            # Hash partitions need this one.
            seeded, arguments = "pg_catalog.hash of ciphertext", f"{enc(type_)}, bigint"
            yield native(seeded, arguments, "bigint", "opr_seeded_hash", f"STRICT COST {_COST}")
            family = f"ALTER OPERATOR FAMILY {enc(type_)}_ops USING hash"
            yield once(f"{family} ADD FUNCTION 2 {named(seeded)}({arguments})")

    def _casts(self) -> Iterator[str]:
        for source, target in permutations(SQL_TYPES, 2):
            if self._has(f"{source}_to_{target}", [source], target):
                widens = (source, target) in combinations(NUMBERS + MOMENTS, 2)
                is_explicit = source.is_text or source.is_truth
                context = "" if is_explicit else " AS IMPLICIT" if widens else " AS ASSIGNMENT"
                function = f"opreplay.{source}_to_{target}({enc(source)})"
                yield once(f"CREATE CAST ({enc(source)} AS {enc(target)}) WITH FUNCTION {function}{context}")
        if self._has("bool_is_true", [Type.BOOL], Type.BOOL):
            # PostgreSQL makes a condition of whatever has such a cast.
            truth = enc(Type.BOOL)
            function = f"opreplay.bool_is_true({truth})"
            yield once(f"CREATE CAST ({truth} AS boolean) WITH FUNCTION {function} AS ASSIGNMENT")

    def _mixed_floats(self) -> Iterator[str]:
        """Without these, an integer and a float4 would meet as float4, where PostgreSQL takes float8."""
        if not self._has("float4_to_float8", [FLOAT4], FLOAT8):
            return
        kinds: list[tuple[str, str, Type, list[str]]]
        kinds = [(name, _ARITHMETIC[name], FLOAT8, []) for name in ("add", "sub", "mul", "div")]
        kinds += [
            (name, row.symbol, Type.BOOL, [estimated_by(row.estimators)])
            for name, row in _COMPARISONS.items()
        ]
        for name, symbol, result, options in kinds:
            if self._has(f"float8_{name}", (FLOAT8, FLOAT8), result):
                for pair in permutations((FLOAT4, FLOAT8)):
                    expression = f"$1::{enc(FLOAT8)} OPERATOR(opreplay.{symbol}) $2::{enc(FLOAT8)}"
                    yield inline(f"mixed {name}", listed(pair), returned(result), expression)
                    yield operator_sql(symbol, f"mixed {name}", pair, *options)

    def _texts_and_dates(self) -> Iterator[str]:
        texts = (TEXT, TEXT)
        for name, symbol in (("text_like", "~~"), ("text_not_like", "!~~")):
            if not self._has(name, texts, Type.BOOL):
                continue
            yield operator_sql(symbol, name, texts, estimated_by("matching"))
            if self._has("text_lower", [TEXT], TEXT):
                expression = f"opreplay.text_lower($1) OPERATOR(opreplay.{symbol}) opreplay.text_lower($2)"
                yield inline(f"{name} in any case", listed(texts), "boolean", expression)
                yield operator_sql(f"{symbol}*", f"{name} in any case", texts)
        if self._has("date_add_days", (DATE, INT4), DATE):
            yield inline("days and date", listed((INT4, DATE)), enc(DATE), "opreplay.date_add_days($2, $1)")
            yield operator_sql("+", "days and date", (INT4, DATE))
        for type_ in MOMENTS:
            if not self._has(f"{type_}_extract_year", [type_], DECIMAL):
                continue
            arguments = f"text, {enc(type_)}"
            yield native("pg_catalog.extract", arguments, enc(DECIMAL), "opr_extract", f"STRICT COST {_COST}")
            if self._has("decimal_to_float8", [DECIMAL], FLOAT8):
                expression = 'opreplay.decimal_to_float8(pg_catalog."extract"($1, $2))'
                yield inline("date_part", arguments, enc(FLOAT8), expression)

    def _aggregate(self, name: str, values: Type, total: Type, step: str, final: str) -> Iterator[str]:
        """The functions' names tell the extension which operators to call: see extension/folds.c."""
        start = "" if values is total else f"{values}_to_{total}"
        merge = f"{total}_add" if name in ("sum", "avg") else step
        result = total if not final or total is FLOAT8 else DECIMAL
        if not (
            self._has(step, (total, values), total)
            and (step in FIRST_OPERATORS or not self._is_taken(name, [values]))
            and self._has(merge, (total, total), total)
            and (not start or self._has(start, [values], total))
            and (not final or self._has(final, (total, INT8), result))
        ):
            return
        fold, end = f"fold {step} {start}".strip(), f"average {final}" if final else f"total {total}"
        yield native(fold, f"internal, {enc(values)}", "internal", "opr_fold", f"COST {_COST // 2}")
        yield native(f"merge {merge}", "internal, internal", "internal", "opr_merge", "")
        yield native(end, "internal", enc(result), "opr_average" if final else "opr_total")
        functions = {"S": fold, "COMBINE": f"merge {merge}", "FINAL": end}
        functions |= {"SERIAL": "serialize", "DESERIAL": "deserialize"}
        options = [f"{role}FUNC = {named(function)}" for role, function in functions.items()]
        order = {"min": "lt", "max": "gt"}.get(name)
        if order and self._has(f"{values}_{order}", (values, values), Type.BOOL):
            options.append(f"SORTOP = OPERATOR(opreplay.{_COMPARISONS[order].symbol})")
        yield (
            f"CREATE OR REPLACE AGGREGATE opreplay.{name}({enc(values)}) "
            f"(STYPE = internal, SSPACE = 1024, PARALLEL = SAFE, {', '.join(options)})"
        )
