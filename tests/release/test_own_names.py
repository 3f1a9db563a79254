"""A user's names keep their meaning when opreplay comes to ship the same ones."""

import re
from pathlib import Path

import psycopg
import pytest

from opreplay.build import build_pack, shipped_sources
from opreplay.oracle.postgres import shipped_twins
from opreplay_database.client import Refused, connect
from opreplay_database.twins import TWINS
from opreplay_enclave.cipher import describe
from opreplay_engines.options import BuildOptions
from opreplay_runtime.shipped import FIRST_OPERATORS, is_marked
from opreplay_runtime.types import Type
from support.cli import opreplay
from support.clusters import recording, running
from support.logs import KEY, key_file
from support.proxies import proxy

pytestmark = pytest.mark.slow

# The first release builds this together with its shipped sources. Each gives what the later namesake does not.
OWN = """
#include "operator.h"
op_status text_reverse(op_text a, op_text_buf *out) { out->data[0] = '!'; out->len = 1; return OP_OK; }
op_status text_left(op_text a, int32_t n, op_text_buf *out) { out->data[0] = '0' + n; out->len = 1; return OP_OK; }
op_status bool_eq(bool a, bool b, bool *out) { *out = a != b; return OP_OK; }
op_status int2_lt(int16_t a, int16_t b, bool *out) { *out = a > b; return OP_OK; }
op_status cbrt(double a, double *out) { *out = a + 100; return OP_OK; }
op_status variance(int32_t a, int32_t *out) { *out = a + 7; return OP_OK; }
op_status sum(int16_t a, int32_t *out) { *out = a + 9; return OP_OK; }
op_status mod(int16_t a, int16_t b, int16_t *out) { *out = a + b; return OP_OK; }
op_status octet_length(op_text a, int32_t *out) { *out = 42; return OP_OK; }
op_status string_agg(op_text a, op_text b, int32_t *out) { *out = 43; return OP_OK; }
op_status round(int32_t a, int32_t b, int32_t *out) { *out = a + b; return OP_OK; }
int text_initcap = 1;
int int8_gcd(void) { return text_initcap; }
"""
SCHEMA = """
create table t (name enc_text, n enc_int4, small enc_int2, flag enc_bool, x enc_float8, day enc_date);
insert into t values ('abc', 6, 3, true, 1.5, '2020-03-04');
"""
FUNCTIONS = """
create function public.trunc(enc_int4) returns enc_int4 return $1 + $1;
create function public.round(enc_float8) returns enc_float8 return $1 + $1;
create function public.stddev(enc_float8) returns enc_text return null::enc_text;
create function public.bool_and(enc_bool) returns enc_int4 return null::enc_int4;
"""


def build(folder, source, *shipped, **options):
    (folder / "own.c").write_text(source)
    return build_pack([folder / "own.c", *shipped], folder / "pack", BuildOptions(**options))


def shipped_file(name):
    return next(each for each in shipped_sources() if each.name == name)


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return build(tmp_path_factory.mktemp("own-names"), OWN, *shipped_sources())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, pack):
    with running(tmp_path_factory.mktemp("own-names") / "db", pack) as started:
        with connect(started.folder, KEY) as connection:
            connection.execute(SCHEMA)
            connection.raw.execute(FUNCTIONS)
        yield started


@pytest.fixture
def db(cluster):
    with connect(cluster.folder, KEY) as connection:
        yield connection


def test_every_shipped_file_is_marked_and_the_first_operators_are_still_there():
    assert [each.name for each in shipped_sources() if not is_marked(each)] == []
    assert TWINS.keys() >= FIRST_OPERATORS


def test_the_build_leaves_out_what_the_user_has_the_name_of_and_says_so(pack):
    shipped = {name for name, each in pack.operators.items() if pack.is_shipped(each)}
    named = {"text_reverse", "text_left", "bool_eq", "int2_lt", "text_initcap", "int8_gcd"}
    assert TWINS.keys() - shipped == named | {"float8_cbrt"}
    assert {warning.split()[2] for warning in pack.manifest["warnings"]} == named
    assert "it calls cbrt, and your sources have that name" in pack.manifest["skipped"]["float8_cbrt"]


@pytest.mark.parametrize(
    ("expression", "value"),
    {
        "text_reverse(name)": "!",
        "text_left(name, 2)": "2",
        "bool_eq(flag, true)": False,
        "cbrt(x)": 101.5,
        "variance(n)": 13,
        "sum(small)": 12,
        "opreplay.mod(small, small)": 6,
        "octet_length(name)": 42,
        "string_agg(name, 'x')": 43,
        "trunc(n)": 12,
        "round(x)": 3.0,
        "stddev(x)": None,
        "bool_and(flag)": None,
        # These are PostgreSQL's. The shipped int4_gcd calls the shipped int8_gcd.
        "gcd(n, 4)": 2,
        "small < small + small": True,
        "var_pop('1') over ()": 0.0,
        "date_part('dows', day)": 3.0,
    }.items(),
)
def test_a_call_gives_what_it_gave(db, expression, value):
    assert db.execute(f"select {expression} from t").fetchall() == [(value,)]


@pytest.mark.parametrize("call", ["text_left(name, 7)", "opreplay.round(n, 7)"])
def test_a_constant_of_a_users_operator_is_no_position(db, call):
    (sealed,) = re.findall(r"'([0-9a-f]{60,})'", str(db.rewrite(f"select {call} from t")))
    assert describe(bytes.fromhex(sealed)).label.endswith(":constant")


@pytest.mark.parametrize("call", ["reverse(name)", "left(name, 1)", "concat(name, flag)"])
def test_postgresqls_function_does_not_run_the_users_operator(db, call):
    with pytest.raises(Refused, match="the database's pack has another of that name"):
        db.execute(f"select {call} from t")


def test_the_users_operator_does_not_become_an_sql_operator(db):
    with pytest.raises(psycopg.errors.UndefinedFunction):
        db.execute("select flag = flag from t")


def test_the_oracle_does_not_judge_the_users_operator(pack):
    oracle = shipped_twins("postgres", pack, None)
    assert {"text_right", "text_eq"} <= oracle.operators
    assert oracle.operators.isdisjoint({"text_reverse", "bool_eq"})
    assert any("text_reverse: it is your own" in note for note in oracle.notes)


def test_a_definition_keeps_the_users_operator(db, cluster, tmp_path):
    db.execute("create table kept (a enc_text, b enc_int4, check (text_reverse(a) <> 'x' or b > 0))")
    key = key_file(tmp_path)
    opreplay("db", "decrypt", cluster.folder, "--key", key, "kept.b")
    query = "select pg_get_constraintdef(oid) from pg_constraint where conrelid = 'kept'::regclass"
    with proxy(cluster.folder, key) as address, psycopg.connect(address) as application:
        assert "text_reverse(a)" in application.execute(query).fetchone()[0]


def test_log_queries_says_that_a_clone_lacks_the_parameters(cluster, tmp_path):
    with (
        proxy(cluster.folder, key_file(tmp_path)) as address,
        psycopg.connect(address) as application,
        recording(cluster, tmp_path / "log"),
    ):
        application.execute("select 1 from t where n > %s", [5])
        application.execute("select '$1' from t where n > 5")
    done = opreplay("log", "queries", tmp_path / "log")
    assert "n > CAST($1 AS" in done.stdout
    assert "lacks the values of the parameters, such as $1, of 1 statement." in done.stderr


def test_a_users_type_keeps_its_meaning(tmp_path):
    source = """
    #include "operator.h"
    typedef int64_t op_timestamptz;
    typedef op_text op_bytea;
    typedef struct { uint64_t high, low; } op_uuid;
    op_status mixed(op_timestamptz a, op_bytea b, bool *out) {
        op_uuid both = {a, b.len};
        *out = both.high == both.low;
        return OP_OK;
    }
    """
    operators = build(tmp_path, source, shipped_file("uuid.c")).operators
    assert [each.type for each in operators["mixed"].arguments] == [Type.INT8, Type.TEXT]
    assert operators["uuid_eq"].arguments[0].type is Type.UUID


def test_an_export_goes_before_shipped_operators_and_helpers(tmp_path):
    source = "static int uuid_eq(int a) { return a; }\nstatic int compare(int a) { return -a; }\n"
    pack = build(tmp_path, source, shipped_file("uuid.c"), exports=("uuid_eq", "compare"))
    files = {name: Path(pack.operators[name].file).name for name in ("uuid_eq", "compare", "uuid_ne")}
    assert files == {"uuid_eq": "own.c", "compare": "own.c", "uuid_ne": "uuid.c"}
