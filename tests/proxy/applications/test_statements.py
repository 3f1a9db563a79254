"""What migrations and hand-written SQL send, besides queries."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from opreplay_database.client import connect
from opreplay_database.viewers.passwords import set_password
from support.applications import as_plain, secrets_in
from support.logs import KEY, key_file
from support.proxies import proxy

WORKING = {
    "prepare": [
        "prepare find (text, int) as select name, $2 + id from patients where $1 is null or name = $1 order by id",
        "execute find ('Bo zzyzx', 1)",
        "execute find (null, '2')",
        "prepare find as select 1",
        "execute find ('Bo zzyzx'::text, 3)",
        "execute find ('Bo zzyzx')",
        "prepare add as insert into patients (name, born, number, insured) values ($1, $2, $3 + 1, $4) returning *",
        "alter table patients add column more int",
        "prepare among as select born + $2::interval from patients where number = any($1)",
        "alter table patients drop column more",
        "execute add ('zzyzx', '1777-03-04', 7770003, false)",
        "execute among ('{7770001,7770004}', '1 mon 2 days')",
        "deallocate find",
        "execute find ('Bo zzyzx', 1)",
        "prepare find as select 2",
        "execute find",
    ],
    "functions": [
        "create function name_of(wanted int) returns enc_text language sql as 'select name from patients where id = $1'",
        "create function named(who enc_text default 'Bo zzyzx') returns int begin atomic select id from patients where name = who; end",
        """create function twice(n int) returns int language plpgsql as $$
        declare total int := 0; who enc_text; -- zzyzx
        begin
            while total < 2 * n loop total := total + 1; end loop;
            select name into strict who from patients where id = n;
            if who is null or n > 5 then raise exception 'no patient %', n using errcode = '22023'; end if;
            return total;
        exception when no_data_found or sqlstate '23505' then return -1;
        end $$""",
        "select name_of(1), named(), named('Ann O''zzyzx'), twice(2), twice(9)",
        """do $$ begin
            if not exists (select 1 from pg_type where typname = 'mood') then create type mood as enum ('ill'); end if;
        end $$""",
        "select 'ill'::mood::text",
    ],
    "triggers and policies": [
        "create function keep() returns trigger language plpgsql as $$ begin if tg_op = 'UPDATE' then new.name := old.name; end if; return new; end $$",
        "create trigger keep before update on patients for each row when (new.number > 7770001) execute function keep()",
        "update patients set name = 'zzyzx' returning name",
        "create policy some_only on patients using (name <> 'zzyzx')",
        "alter table patients enable row level security, force row level security",
        "select name from patients",
        "create domain dose as enc_int4 default 7770005 check (value > 7770001)",
        "create table doses (id int, amount dose)",
        "insert into doses (id) values (1) returning amount + 0",
        "insert into doses values (2, 7770000)",
        "alter domain dose set default 7770006",
        "alter domain dose add check (value < 7770007)",
        "insert into doses (id) values (3) returning amount + 0",
        "create function tell() returns trigger language plpgsql as $$ begin perform pg_notify('news', new.id::text); return new; end $$",
        "select data_type, domain_name from information_schema.columns where table_name = 'doses' order by 1, 2",
    ],
    "migrations": [
        "alter table doctors alter column name type varchar(60)",
        "alter table patients alter column weight type numeric(9, 1) using weight::numeric(9, 1)",
        "alter table patients alter column floor type bigint, alter column floor set default 7770009",
        "select * from information_schema.columns where table_schema = 'public' order by table_name, ordinal_position",
        "select indexdef from pg_indexes where schemaname = 'public' order by 1",
        "create index on doctors (name varchar_pattern_ops)",
        "select name, weight, floor from patients where weight > 77701.5",
        "create schema annex",
        "set search_path = annex, public",
        "create table wards (name enc_text)",
        "select name from doctors where name = 'Dr zzyzx'",
    ],
    "arrays": [
        "select id from patients where name = any('{Bo zzyzx,NULL}'::varchar[]) and number <> all('{{7770001},{7770003}}')",
        "select id from patients where born = any(array['1777-01-02']::date[]) or number = any('{}'::int[])",
        "select id from patients where name = any(array[]::text[]) or name like any('{%O''zzyzx}')",
        "select id from patients where number in (select unnest(array[7770002, null]))",
        "insert into patients (name, born) select * from unnest('{a zzyzx,b zzyzx}'::text[], '{1777-03-04 05:00}'::timestamp[]::date[]) returning *",
        "insert into doctors (name, fee) select unnest(array['c zzyzx']), unnest('{77701.55}'::numeric(9, 1)[]) returning *",
        "insert into doctors (name) select * from unnest('{}'::text[])",
        "update doctors set fee = v.fee from unnest(array[1], array[77703]) v (id, fee) where doctors.id = v.id returning *",
        "select n, id from unnest('{7770002,7770009}'::int[]) with ordinality u (n, at) left join patients on number = n order by at",
        "select n + 1 from unnest(array[1, 2]) n",
    ],
    "other expressions": [
        "select (pg_identify_object('pg_class'::regclass, 'doctors'::regclass, 0)).*",
        "select word from pg_catalog.unnest(array['a', 'b']) word, pg_catalog.unnest(array[1]) n",
        "select text(id), regclass('doctors') from patients order by 1",
        "select xmlelement(name ward, xmlattributes(id), ward)::text from patients order by id",
        "with recursive up (n) as (select 1 union all select n % 2 + 1 from up) cycle n set seen using way select n, seen from up",
        "select a.attname from pg_attribute a where a.attrelid = 'doctors'::regclass and a.atttypid = 'numeric'::regtype",
        "select (id = 1) /* zzyzx */ between false and false from patients order by id",
        "select to_json(a) -> 'atttypid' from pg_attribute a where attrelid = 'doctors'::regclass order by attnum",
        "select json_agg(pg_get_constraintdef(oid) order by conname) from pg_constraint where conrelid = 'patients'::regclass",
        "begin",
        'savepoint "A; select 1"',
        'rollback to "A; select 1"',
        "commit",
        "with pg_attribute as (select 1 as atttypid) select atttypid from pg_attribute",
    ],
}


def outcomes(address, statements):
    found = []
    with psycopg.connect(address, autocommit=True) as connection:
        for statement in statements:
            try:
                cursor = connection.execute(statement)
                found.append((cursor.statusmessage, cursor.fetchall() if cursor.description else None))
            except psycopg.Error as error:
                found.append(error.sqlstate)
    return found


@pytest.mark.parametrize("topic", WORKING)
def test_as_on_a_plain_server(clinics, topic):
    wanted = outcomes(clinics.plain, map(as_plain, WORKING[topic]))
    got = outcomes(clinics.proxied, WORKING[topic])
    assert list(zip(WORKING[topic], got, strict=True)) == list(zip(WORKING[topic], wanted, strict=True))
    failures = {"prepare": ["42P05", "42601", "26000"], "triggers and policies": ["23514"]}
    assert [each for each in wanted if isinstance(each, str)] == failures.get(topic, [])


def test_a_trigger_can_have_the_time_encrypted(clinics):
    statements = [
        """create function stamp() returns trigger language plpgsql as $$
        begin new.at := "encrypt timestamptz"(now(), 'visits.at'); return new; end $$""",
        "create trigger stamp before update on visits for each row execute function stamp()",
        "update visits set note = 'zzyzx' returning at = now()",
    ]
    assert outcomes(clinics.proxied, statements)[-1] == ("UPDATE 2", [(True,), (True,)])


def test_definitions_in_binary(clinics):
    query = "select array_agg(pg_get_expr(adbin, adrelid) order by adnum) from pg_attrdef where adrelid = %s::regclass"

    def defaults(address):
        with psycopg.connect(address) as connection:
            tables = ("doctors", "patients", "visits")
            return [connection.execute(query, [table], binary=True).fetchone()[0][1] for table in tables]

    assert clinics.alike(defaults) == ["77701.25", "true", "now()"]


def test_a_body_that_could_carry_a_secret_is_refused(clinics):
    blocks = [
        "begin update patients set name = 'zzyzx'; end",
        "begin update patient set nmae = 'zzyzx'; end",
        "begin if exists (select from patients where number = 7770001) then null; end if; end",
        "declare who text := 'a'; begin delete from patients where name = who; end",
        "declare who enc_text := 'zzyzx'; begin null; end",
        "declare who patients.name%type; begin who := 'zzyzx'; end",
        "declare who enc_text; begin select 'zzyzx' into who; end",
        "declare r record; begin for r in select 'zzyzx' as x loop null; end loop; end",
        "declare c cursor for select from patients where name = 'zzyzx'; begin null; end",
        "<<top>> declare who enc_text := 'zzyzx'; begin null; end",
        "begin execute 'update patients set name = ''zzyzx'''; end",
        "begin raise notice '%', (select id from patients where name = 'zzyzx'); end",
        "begin case (select name from patients) when 'zzyzx' then null; end case; end",
        "begin create role someone password 'zzyzx'; end",
        "begin perform 'zzyzx; end",
        """declare who enc_text; begin who := "encrypt text"('zzyzx', 'patients.name'); end""",
    ]
    refused = [
        *(f"do $body$ {block} $body$" for block in blocks),
        "create function f(who text) returns void language plpgsql as $$ begin insert into doctors (name) values (who); end $$",
        "create function f(out n int, text) language plpgsql as $$ begin perform from doctors where name = $2; end $$",
        "create function f() returns enc_text language sql as $$ select 'zzyzx' $$",
        "create function f() returns enc_text return 'zzyzx'",
        "create function f() returns trigger language plpgsql as $$ begin new.name := 'zzyzx'; return new; end $$",
        "create function f() returns trigger language plpgsql as $$ begin return row(1, 'zzyzx'); end $$",
        "create function f() returns text language plperl as 'zzyzx'",
        "create trigger t before update on patients for each row execute function f('zzyzx')",
        "execute unknown ('zzyzx')",
    ]
    states = outcomes(clinics.proxied, refused)
    assert dict(zip(refused, states, strict=True)) == {
        each: "26000" if "unknown" in each else "42601" if "'zzyzx;" in each else "0A000" for each in refused
    }


def test_no_migration_makes_a_column_plain(clinics):
    listing = "select relation::text, \"column\", type from encrypted_columns() where relation = 'doctors'::regclass"
    statements = [
        "alter table doctors alter column name type text using 'zzyzx' || id, alter column fee type numeric(14, 2)",
        "alter table doctors alter column name type jsonb using null",
        "create table copies (name text)",
        "insert into copies select name from doctors",
        "alter table visits drop column note",
        "alter table visits add column note text",
        "alter table visits add column note enc_text",
        "drop table visits",
        "create table visits (id int, cost numeric)",
        "create table visits (id int, cost enc_decimal)",
        listing,
    ]
    *results, (_, listed) = outcomes(clinics.proxied, statements)
    failures = {at: each for at, each in enumerate(results) if isinstance(each, str)}
    assert failures == {1: "0A000", 3: "42804", 5: "0A000", 8: "0A000"}
    assert listed == [("doctors", "name", "enc_text"), ("doctors", "fee", "enc_decimal(14,2)")]


def test_only_a_query_through_the_proxy_sees_the_plain_types(clinics, cluster):
    query = "select format_type(atttypid, atttypmod) from pg_attribute where attrelid = 'doctors'::regclass and attnum = 3"
    statements = [query, f"create view real as {query}", "table real", f"prepare p as {query}", "execute p"]
    shown = [rows for _, rows in outcomes(clinics.proxied, statements) if rows]
    assert shown == [[("numeric(12,2)",)], [("enc_decimal(12,2)",)], [("numeric(12,2)",)]]
    with connect(cluster.folder, KEY) as client:
        assert client.execute(query).fetchall() == [("enc_decimal(12,2)",)]


def test_a_constant_that_meets_no_column_keeps_its_encrypted_type(clinics):
    statements = ["create view told as select 'zzyzx'::enc_text as it", "select pg_get_viewdef('told')"]
    assert outcomes(clinics.proxied, statements)[1][1] == [(" SELECT 'zzyzx'::enc_text AS it;",)]


def test_a_role_without_a_grant_sees_no_constant_in_a_definition(clinics, cluster, tmp_path):
    set_password(cluster, KEY, "clerk", b"a password for the tests")
    queries = [
        "select pg_get_expr(adbin, adrelid) from pg_attrdef",
        "select array_agg(pg_get_constraintdef(oid)) from pg_constraint",
        "select indexdef from pg_indexes where schemaname = 'public'",
        "select definition from pg_views where schemaname = 'public'",
    ]
    with (
        proxy(cluster.folder, key_file(tmp_path)) as address,
        psycopg.connect(make_conninfo(address, user="clerk")) as clerk,
    ):
        shown = repr([clerk.execute(query).fetchall() for query in queries])
    assert "born > NULL::date" in shown
    assert secrets_in(shown.encode()) == []


def test_a_search_path_of_the_login(clinics):
    address = make_conninfo(clinics.proxied, options="-c search_path=public -c work_mem=8MB")
    assert outcomes(address, ["select id from doctors where name = 'Dr zzyzx'"]) == [("SELECT 1", [(1,)])]
