"""Each line of like_twins.sql gives PostgreSQL's values, types, sizes and errors. A secret has 777 or zz."""

import contextlib
import re
from pathlib import Path

import psycopg
import pytest

from opreplay_enclave.cipher import describe

pytestmark = pytest.mark.slow

LINES = Path(__file__).with_name("like_twins.sql").read_text().splitlines()
SCRIPTS = {f"line{at}": line for at, line in enumerate(LINES, 1) if not line.startswith("--")}
SETUP = """
set timezone = 'Europe/Paris';
create table r (
    id int, n enc_decimal(12, 2), v enc_text(8), x enc_text, f enc_float4, big enc_float4, g enc_float8,
    s enc_int2, i enc_int4, l enc_int8, b enc_bool, d enc_date, ts enc_timestamp, late enc_timestamp,
    tz enc_timestamptz, pn numeric(12, 2), pc char(5), px text, ps int2, pi int, pl int8, pb bool,
    pts timestamp, ptz timestamptz, span interval, pj jsonb);
insert into r values (
    1, 40.5, 'ab ', 'ab', 1.1, 16777216, 1.1, -32768, 10, 9007199254740992, true, '2024-03-31',
    '2024-03-31 02:30', '2024-10-27 02:30', '2024-10-27 00:30Z', 1, 'ab', 'x', 5, 3, 16777217, true,
    '2024-10-27 02:30', '2024-10-27 00:30Z', '1 day', '{"a": "ab ", "b": [2]}')
"""
TRIGGER = "create trigger t before update on r for each row execute function f()"


def as_plain(sql):
    return sql.replace("enc_text(", "varchar(").replace("enc_", "")


@contextlib.contextmanager
def with_table(address, setup):
    with psycopg.connect(address, cursor_factory=psycopg.RawCursor) as connection:
        connection.execute(setup)
        yield connection
        connection.rollback()


@pytest.fixture
def ours(address):
    with with_table(address, SETUP) as connection:
        yield connection


@pytest.fixture
def theirs(plain_address):
    with with_table(plain_address, as_plain(SETUP)) as connection:
        yield connection


def outcome(connection, script, parameters=None):
    try:
        with connection.transaction():
            results = [each.pgresult for each in connection.execute(script, parameters).results()]
    except psycopg.Error as error:
        return error.sqlstate
    return [
        (
            each.fname(at),
            each.ftype(at),
            each.fmod(at),
            [each.get_value(row, at) for row in range(each.ntuples)],
        )
        for each in results
        for at in range(each.nfields)
    ]


def function(statement):
    head = "create or replace function f() returns trigger language plpgsql"
    return f"{head} as $$ begin {statement}; return new; end $$"


@pytest.mark.parametrize("line", SCRIPTS)
def test_as_on_a_plain_server(ours, theirs, server_log, line):
    script, _, sqlstate = SCRIPTS[line].partition(" -- ")
    wanted = outcome(theirs, as_plain(script))
    assert wanted == sqlstate if sqlstate else isinstance(wanted, list)
    assert outcome(ours, script) == wanted
    assert not re.search("zz|777", server_log())


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("select ts > now() - $1 * interval '1 day', tz + interval '1 month' * $1 from r", 777),
        ("select tz + make_interval(days => $1) from r", 777),
        ("select ts + ($1 || ' days')::interval from r", "777"),
        ("select ts < $1, d < $1 from r", "2024-03-31 12:00"),
        ("select d < $1, ts < $1 from r", "2024-03-31 12:00"),
        ("update r set ts = $1 where d = $1 returning ts", "2024-03-31 12:00"),
        ("select f = $1, g = $1 from r", "1.1"),
        ("select (v = 'a') = $1 from r", "zz"),
        ("update r set b = $1", 777),
    ],
)
def test_parameters(ours, theirs, server_log, query, value):
    assert outcome(ours, query, [value]) == outcome(theirs, query, [value])
    assert not re.search("zz|777", server_log())


@pytest.mark.parametrize(
    "query",
    [
        "update r set i = i + 1 where id = 1",
        "select i + 1 from r where 1 = 0 or id = 1 limit 1",
        "update r set x = 'a' where px = 'a'",
        "select from r where px = 'a' and x = 'a'",
    ],
)
def test_a_constant_that_equals_a_secret_keeps_its_index(ours, query):
    ours.execute("create index on r (id); create index on r (px); set enable_seqscan = off")
    assert "Index Cond" in str(ours.execute(f"explain {query}").fetchall())


@pytest.mark.parametrize(
    ("collation", "operator"),
    [("locale = 'und'", "ilike"), ("locale = 'und-u-ks-level2', deterministic = false", "=")],
)
def test_a_repeated_secret_keeps_its_columns_collation(ours, collation, operator):
    ours.execute(f"create collation c (provider = icu, {collation})")
    ours.execute("alter table r alter px type text collate c; update r set px = 'É'")
    assert ours.execute(f"select px {operator} 'é' or x {operator} 'é' from r").fetchall() == [(True,)]


@pytest.mark.parametrize(
    ("assignment", "events"),
    [
        ("new.at := now()", "insert into e values (1) returning at = now()::timestamp(0)"),
        ("new.who := current_user; new.short := current_user", "insert into e values (1)"),
        ("new.who := current_date", "insert into e values (1) returning who = current_date::text"),
        ("new.id := nextval('numbers')", "insert into e values (7), (7) returning id"),
        ("new.id := now()", "insert into e values (1)"),
        ("new.small := pg_backend_pid()", "insert into e values (1)"),
        ("new.missing := now()", "insert into e values (1)"),
        ("new.at := now() as moment", "insert into e values (1) returning at is null"),
        ("new.at := now() where false", "insert into e values (1) returning at"),
        ("new.at := now()", "insert into e values (1); delete from e returning id"),
        ("new.at := now()", "insert into e values (1); truncate e; table e"),
        (
            "new.at := now()",
            "insert into e values (1); alter table e alter at type timestamptz; "
            "insert into e values (2) returning at = now()",
        ),
    ],
)
def test_a_trigger_on_a_plain_table_is_as_on_a_plain_server(ours, theirs, assignment, events):
    setup = f"""
        create sequence numbers;
        create domain small as int check (value < 0);
        create table e (id int, at timestamp(0), who text, short varchar(2), small small);
        {function(assignment)};
        create trigger t before insert or delete on e for each row execute function f();
        create trigger u before truncate on e execute function f()"""
    for connection in (ours, theirs):
        connection.execute(setup)
    assert outcome(ours, events) == outcome(theirs, events)


def test_a_constant_of_the_type_text_is_read_as_its_columns_type(ours):
    assert ours.execute("update r set i = '7' || '77' returning i").fetchall() == [(777,)]


def test_a_named_statement_keeps_its_constants_and_a_new_one_reads_them_anew(ours, theirs):
    def answers(connection):
        query = b"select tz > '2024-10-27', ptz > '2024-10-27' from r"
        connection.pgconn.prepare(b"old", query)
        connection.execute("set timezone = 'Pacific/Honolulu'")
        connection.pgconn.prepare(b"new", query)
        results = [connection.pgconn.exec_prepared(name, []) for name in (b"old", b"new")]
        return [each.get_value(0, at) for each in results for at in range(2)]

    assert answers(ours) == answers(theirs) == [b"t", b"t", b"f", b"f"]


@pytest.mark.parametrize(
    ("refused", "message", "as_hinted"),
    [
        ("v = pc", "padding", "v = pc::text"),
        ("pc in (x, v)", "padding", "pc::text in (x, v)"),
        ("coalesce(v, 'zz') > pc", "padding", "coalesce(v, 'zz') > pc::text"),
        ("'zz ' in (x, pc)", "padding", "'zz ' in (x, pc::text)"),
        ("coalesce(pc, x)", "padding", "coalesce(pc::text, x)"),
        ("(select 1 from r a (id, n, k) join (select pc k) b using (k))", "padding", None),
        (
            "case abs(l) when 777 then 1 when g then 2 end",
            "different types",
            "case when abs(l) = g then 1 end",
        ),
        ("num_nulls(v, 'zz')", "has a constant", "num_nulls(v, pc)"),
        ("ts + span", "for this interval", "ts + pi * interval '1 day'"),
        ("ts + i * interval '777 days 1 hour'", "this multiple", "ts + i * interval '777 days'"),
        ("ts + g * interval '777 days'", "this multiple", "ts + g::int * interval '777 days'"),
        ("i * interval '777 days'", "int4 and interval", "d + i * interval '777 days'"),
        ("i * interval '777 days' + interval '1 day'", "interval", None),
        ("x = 'zz' collate \"C\"", "C collation", "x = 'zz'"),
        ("json_agg(r)", r"json_agg\(a row or array with encrypted values\)", "count(r)"),
        ("(array[i])[1] || '{}'", "cannot tell", None),
        (
            "(select d < u::date and x < u from (values ('2777-1-1')) w (u))",
            "cast it where it is written",
            "(select d < u and x < k from (values ('2777-1-1'::date, '2777-1-1')) w (u, k))",
        ),
        ("(select d < u::date and w = w from (values ('2777-1-1')) w (u))", "no cast", None),
        ("x = span", "cast it to a type", "x = span::text"),
        ("d = make_date(pi + 777, 1, 1)", "with a constant in it", None),
    ],
)
def test_a_refusal_sends_no_secret_and_its_hint_works(ours, theirs, server_log, refused, message, as_hinted):
    with pytest.raises(psycopg.Error, match=message), ours.transaction():
        ours.execute(f"select {refused} from r")
    if as_hinted:
        query = f"select {as_hinted} as answer from r"
        assert ours.execute(query).fetchall() == theirs.execute(query).fetchall()
    assert not re.search("zz|777", server_log())


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("new.b := true", "a plain value"),
        ("new.b := not new.b", "a plain value"),
        ("new.i := new.pi", "a plain value"),
        ("new.d := new.tz", "needs a cast"),
        ("new.px := new.x", "an encrypted value"),
        ("new.i := now()", "timestamptz is assigned"),
        ("""new.x := opreplay."for column"(new.x, new.v, tg_relid, 'x')""", "an encrypted value"),
    ],
)
def test_a_trigger_that_cannot_work_is_refused(ours, assignment, message):
    ours.execute(function(assignment))
    with pytest.raises(psycopg.Error, match=message), ours.transaction():
        ours.execute(TRIGGER)
    ours.execute(function("new.x := old.v; new.b := null; new.pi := old.pi"))
    ours.execute(TRIGGER)
    with pytest.raises(psycopg.Error, match=message):
        ours.execute(function(assignment))


def test_the_hint_for_a_trigger_works(ours):
    ours.execute(function("new.b := not new.b"))
    with pytest.raises(psycopg.Error) as caught, ours.transaction():
        ours.execute(TRIGGER)
    ours.execute(function(caught.value.diag.message_hint.partition("write ")[2].replace("...", "not new.b")))
    ours.execute(TRIGGER)
    assert ours.execute("update r set id = 2 returning b").fetchall() == [(False,)]


def test_what_a_trigger_stores_has_its_columns_label(owner):
    with owner.raw.transaction(force_rollback=True):
        owner.execute('create table "a.b" (id int, "at:%" enc_timestamptz) partition by list (id)')
        owner.execute('create table part partition of "a.b" default')
        owner.execute(function('new."at:%" := now()'))
        owner.execute('create trigger t before insert on "a.b" for each row execute function f()')
        owner.execute('insert into "a.b" values (1)')
        (stored,) = owner.raw.execute('select "send timestamptz"("at:%") from part').fetchone()
    assert describe(stored).label == "a%2Eb.at%3A%25"
