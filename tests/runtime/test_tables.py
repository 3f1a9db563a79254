"""Every row of the tables of types and outcomes is known to both languages. No test here lists the rows."""

import json
import re
from pathlib import Path

import pytest

from opreplay_database.catalog import catalog_sql
from opreplay_replay.anonymized import Behaviour
from opreplay_rules.kinds import KINDS
from opreplay_runtime.outcomes import FAULTS, Outcome
from opreplay_runtime.statuses import ERRORS, STATUS_ROWS, STATUSES
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode
from support.anonymizing import anonymized
from support.cli import opreplay
from support.native import call
from support.stand_ins import serialize, write_stand_ins


def sample(type_):
    """A value that every type has: its encoding begins with a 1, and the rest is zeros."""
    return decode(type_, b"\1".ljust(type_.size, b"\0"))


def copier(type_):
    body = "memcpy(out->data, a.data, a.len); out->len = a.len;" if type_.varies_in_length else "*out = a;"
    return f"op_status copy_{type_}({type_.c_type} a, {type_.c_result_type} *out) {{ {body} return OP_OK; }}"


@pytest.fixture(scope="module")
def pack(pack_of):
    returning = (
        f"op_status give_{code}(bool *out) {{ return {row.constant if row.is_in_header else code}; }}"
        for code, row in enumerate(STATUS_ROWS)
    )
    unknown = f"op_status give_unknown(bool *out) {{ return {len(STATUS_ROWS)}; }}"
    return pack_of("\n".join([*map(copier, Type), *returning, unknown]))


@pytest.mark.parametrize("type_", Type, ids=str)
def test_an_operator_takes_and_returns_each_type(pack, type_):
    operator = pack.operator(f"copy_{type_}")
    assert (operator.arguments[0].type, operator.result) == (type_, type_)
    assert call(pack, operator.name, sample(type_)).result == sample(type_)
    assert f"CREATE TYPE opreplay.enc_{type_} (" in catalog_sql(pack)
    assert KINDS["hide"].types.count(type_) == 1


def test_each_type_is_recorded_and_anonymized(pack, tmp_path):
    calls = [(f"copy_{type_}", [sample(type_)], ["t.c"]) for type_ in Type]
    done = anonymized(tmp_path, pack, calls, '[columns."t.c"]\nrule = "public"')
    assert list(done.args.values()) == [[sample(type_)] for type_ in Type]


def test_an_operator_returns_each_status_and_no_other(pack):
    assert tuple(call(pack, f"give_{code}").outcome for code in range(len(STATUSES))) == STATUSES
    assert call(pack, "give_unknown").outcome == "invalid-result"


def show(folder, outcomes):
    entries = [
        serialize("f", [], Behaviour(outcome, 0, 0, 0, False if outcome.has_result else None))
        for outcome in outcomes
    ]
    return opreplay("show", write_stand_ins(folder / "a.anon", entries), "--json")


def test_the_native_reader_names_each_outcome(tmp_path):
    outcomes = [Outcome(status=code) for code in range(len(STATUSES))]
    outcomes += [Outcome(fault=code) for code in range(1, len(FAULTS))]
    rows = map(json.loads, show(tmp_path, outcomes).stdout.splitlines())
    assert [row["outcome"] for row in rows] == [*STATUSES, *FAULTS[1:]]


def test_the_manual_gives_the_sqlstate_of_each_status():
    manual = (Path(__file__).parents[2] / "docs/operators.md").read_text()
    documented = dict(re.findall(r"`(OP_\w+)`(?=[^|\n]*\| (\w{5}) )", manual))
    assert documented == {
        row.constant: row.sqlstate for row in STATUS_ROWS if row.is_in_header and row.name in ERRORS
    }
