"""What the client refuses, and how it labels what it encrypts."""

import re

import pytest

from opreplay_database.client import Refused
from opreplay_enclave.cipher import describe

pytestmark = pytest.mark.slow

TWIN = "create schema twin; create table twin.staff (name text)"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("select * from staff where nmae = 'zz'", 'no column "nmae"'),
        ("select * from stuff where name = 'zz'", 'no table "stuff"'),
        ("select * from staff where teams.name = 'zz'", 'no table "teams"'),
        ("select * from staff\nwhere name 'zz' 'zz'", "syntax error at line 2"),
        ("select * from staff where name = 'zz", "syntax error at line 1"),
        ("select * from staff where name = md5('zz')", "a plain value meets"),
        ("select * from staff where born < '01/Jen/1777'", "not a valid date"),
        ("select * from staff where born < date 'zz'", "not a valid date"),
        ("select * from staff where born < date '1777-01-01' + interval '777 zz'", "interval"),
        ("select * from staff where name = 777", "do not match"),
        ("select * from staff where name ~ 'zz'", "no encrypted operator ~"),
        ("select * from staff where name similar to 'zz'", "no encrypted operator"),
        ("select * from staff where name = any(string_to_array('zz', ','))", "cannot encrypt this array"),
        (
            "select * from staff where name in (select unnest(array['zz'] || 'a'::text))",
            "a plain value meets",
        ),
        ("select * from staff where name collate \"C\" = 'zz'", "collation"),
        ("select * from staff s where s = (1, 1, 'zz')", "cannot tell"),
        ("select * from staff s where (s).name = 'zz'", "cannot tell"),
        ("select * from staff where to_json(name)::text = 'zz'", "no function to_json"),
        ("select * from staff where born::int = 777", "no cast"),
        ("select translate(name, 'zz', '') from staff", "no function translate"),
        ("select substring(name from 'zz') from staff", "regular expression"),
        ("select '(1,1,zz)'::staff", "cannot tell"),
        ("select * from codes where list[1] = 777", "cannot tell"),
        ("select * from codes where 777 = any(list)", "cannot tell"),
        ("update codes set list = '{777}'", "cannot tell"),
        ("select sum(age) over (order by age range 777 preceding) from staff", "RANGE offset"),
        ("select rank(777) within group (order by age) from staff", "no function rank"),
        (
            "select md5(x) from staff, (select 'zz' x) v where name = x",
            "no function md5",
        ),
        ("insert into teams (note, name) values ('zz')", "fewer values"),
        ("insert into teams (team) values (1, 'zz')", "more values"),
        ("update teams set note = name || 'zz'", "assigned to a plain column"),
        ("select * from staff where name = $1 or name = 'zz'", "no value for the parameter"),
        ("prepare p as select * from staff where name = 'zz'", "kind Prepare"),
        ("do $$ begin perform from staff where name = 'zz'; end $$", "line 1 of the body"),
        ("copy (select * from staff where name = 'zz') to stdout", "kind Copy"),
        ("create rule r as on delete to staff where name = 'zz' do nothing", "kind Rule"),
        ("select * from staff where xmlexists('a' passing name) and name = 'zz'", "no function xmlexists"),
        ("create table t (a enc_int4, exclude ((a + 777) with =))", "cannot tell"),
        (
            "create table t (a enc_text) partition by list (a); create table u partition of t for values in ('zz')",
            "bounds",
        ),
        ("select max(age, 777) from staff", "no function max"),
        ("select sum(pay, 777), count(name, 'zz') from staff", "no function sum"),
        ("select lag(name, 'zz') over () from staff", "no function lag"),
        ("select * from staff where name = 'a' or 'zz'", "no condition"),
        ("select * from staff where age = 1 or 777", "no condition"),
        ("insert into teams values ('zz', 'a')", '"team" is not a number'),
        ("create table t (id serial, a enc_int4); insert into t values (777)", "fewer values"),
        (
            "merge into teams using codes on false when not matched then insert (note, name) values ('zz')",
            "fewer",
        ),
        ("insert into teams select * from teams t, lateral (values (t.*, 'zz')) v", "cannot follow \\*"),
        (
            "insert into teams (note, team, name) select 'a', 1, (row('zz', name)).f1::enc_text from staff",
            "cannot tell",
        ),
        ("select row(1, 'zz', budget, note)::teams from teams", "cannot tell"),
        ("select from teams t, (select 1, 'zz', budget, note from teams) v where t = v", "cannot tell"),
        ("""select * from json_to_record('{"a": "zz"}') as r (a enc_text)""", "from a plain value"),
        ("select from staff t, (select 'a' as name) t where t.name = 'zz'", "two tables"),
        (f"{TWIN}; select from public.staff join twin.staff on public.staff.name = 'zz'", "two tables"),
        (
            f"{TWIN}; select (select 1 from twin.staff where public.staff.name = 'zz') from staff",
            "two tables",
        ),
        (
            "with recursive a as (select from teams where note = 'zz'), teams as (select name note from staff) table a",
            "before its columns are known",
        ),
        ("select (age = 777) between false and true from staff", "changing its meaning"),
        ("select xmlelement(name a, name, 'zz') from staff", "cannot be made of encrypted"),
        ("select 777" + " + age" * 3000 + " from staff", "nests too deeply"),
    ],
    ids=lambda value: value[:60],
)
def test_refused_before_a_secret_is_sent(client, sent, script, message):
    with pytest.raises(Refused, match=message) as caught:
        client.execute(script)
    assert not re.search("zz|777", caught.value.cause + caught.value.hint + sent())


def test_a_cursor_runs_nothing_itself(client, sent):
    cursor = client.execute("select 1")
    for run in (cursor.execute, cursor.executemany, cursor.stream, cursor.copy):
        with pytest.raises(Refused, match="plaintext"):
            run("select from staff where name = 'zz'", [])
    assert "zz" not in sent()


def test_a_quoted_placeholder_is_refused(client):
    with pytest.raises(Refused, match="parameter 2 is not used"):
        client.execute("insert into teams (note, name) values ('é' || %s, '%s')", ["a", "zz"])


def test_a_procedures_outputs_take_arguments(client):
    client.raw.execute("create procedure p (out a int, b enc_text, c text = '') language sql as 'select 1'")
    assert "zz" not in client.rewrite("call p(null, 'zz')")[0]


def labels(client, script):
    return [
        describe(bytes.fromhex(each)).label for each in re.findall("[0-9a-f]{60,}", *client.rewrite(script))
    ]


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        (
            "select from staff s where s.age = 1 and name like 'a'",
            ["staff.age:constant", "staff.name:pattern"],
        ),
        ("select substr(name, 1) = 'a' from staff", ["staff.name:position", "staff.name:constant"]),
        ("select from seniors where years = 1", ["staff.age:constant"]),
        ("select from (select pay x from staff) s, (select 1 y) v where x = y", ["staff.pay:constant"]),
        ("select from staff where age + big = 1", ["staff.age+staff.big:constant"]),
        ("select 1::enc_int4, name = 'a'::enc_text from staff", ["constant", "staff.name:constant"]),
        ("insert into teams values (1, 'a', 2)", ["teams.name", "teams.budget"]),
        ("update teams set name = coalesce(name, 'a')", ["teams.name:value"]),
        ("update teams set name = nullif('a', name)", ["teams.name:value"]),
        (
            "with v as (select coalesce(name, 'a') from staff) insert into teams (name) table v",
            ["staff.name:value"],
        ),
        ("insert into teams (name) select 'a'::enc_text", ["teams.name"]),
        ("select from staff, (select 1 x) v where age = x and big = x", ["staff.age+staff.big:constant"]),
        (
            "insert into teams (name) select x from (select 'a' x) v where x not in (select name from teams)",
            ["teams.name"],
        ),
        ("select from staff, (select 'a' x) v where name = x or name like x", ["staff.name:several"]),
        ("select text_like(name, 'a') from staff", ["staff.name:pattern"]),
        ("select round(pay * age, 2) from staff", ["staff.age+staff.pay:position"]),
        ("select round(pay * age) from staff", ["staff.age+staff.pay:position"]),
        ("select round(sum(pay * age), (select 2)) from staff", ["staff.age+staff.pay:position"]),
        ("select (pay * age)::numeric(9, 2) from staff", ["staff.age+staff.pay:position"] * 2),
        ("select opreplay.round(pay * age, 2) from staff", ["staff.age+staff.pay:position"]),
        ("select decimal_round(pay, 2) from staff", ["staff.pay:position"]),
        ("select text_substring(name, 1, 2) from staff", ["staff.name:position"] * 2),
        ("select substr(name, 1, age) from staff", ["staff.age+staff.name:position"]),
        ("select substr('a', age, 1) from staff", ["staff.age:constant", "staff.age:position"]),
        ("select round(1.5::enc_decimal, 2)", ["constant", "constant:position"]),
        ("select from staff s, teams t where s.name || t.name like 'a'", ["staff.name+teams.name:pattern"]),
        ("select born + age + interval '1 day' from staff", ["staff.age+staff.born:constant"] * 3),
        ("select 'a' like any (array[name, 'b']) from staff", ["staff.name:constant", "staff.name:pattern"]),
        ("select 'a' like any (select name from staff)", ["staff.name:constant"]),
        ("update staff set pay = coalesce(pay * age, 0)", ["staff.age+staff.pay:value"]),
        (
            "with recursive r(x) as (select 1 union all select x + age from r, staff) "
            "select from r, staff where big = x",
            ["staff.age+staff.big:constant"],
        ),
        (
            "select from staff, (select 1 x union select age from staff) v where big = x",
            ["staff.age+staff.big:constant"],
        ),
    ],
)
def test_labels(client, script, wanted):
    assert labels(client, script) == wanted


def test_a_function_that_only_shares_a_name_with_an_operator_takes_no_position(client):
    client.raw.execute("create schema mine")
    client.raw.execute("create function mine.round(enc_decimal, enc_int4) returns int return 1")
    assert labels(client, "select mine.round(pay, 2) from staff") == ["staff.pay:constant"]


def test_equal_stored_values_have_different_ciphertexts(client):
    (sent,) = client.rewrite("insert into teams (name) values ('a'), ('a')")
    assert len(set(re.findall("[0-9a-f]{60,}", sent))) == 2


def test_sent_statements_can_be_sent_again(client):
    (sent,) = client.rewrite("select id from staff where substr(name, 3) = 'Ann' and pay > 1")
    assert client.execute(sent).fetchall() == [(1,)]


def test_statistics_hold_no_plaintext(client):
    client.execute("analyze staff")
    rows = client.raw.execute("select s::text from pg_stats s where tablename = 'staff'").fetchall()
    assert len(rows) == 10
    assert not any("zz" in text for (text,) in rows)
