"""The same messages go to the proxy and to a plain PostgreSQL, and must get the same answers."""

import contextlib
import itertools
import random
import struct

import psycopg
import pytest

from opreplay_database.proxy import messages
from opreplay_database.proxy.messages import BINARY, FLUSH, SYNC, Bind, Execute, Parse, Target
from support.proxies import Wire

TABLE = b"""
    drop table if exists pets, toys;
    create table pets (id int primary key, name enc_text, legs enc_int4 check (legs < 100), born enc_date);
    insert into pets values (1, 'zzRex', 4, '2020-01-02'), (2, 'zzTweety', 2, null), (3, 'zzNemo', 0, '2003-05-30');
"""
INT4, TEXT_TYPE, VARCHAR = 23, 25, 1043


def q(text):
    return messages.query(text.encode())


def parse(text, name="", *types):
    return Parse(name.encode(), text.encode(), types).write()


def bind(*values, statement="", portal="", results=()):
    """A bytes value is sent in binary."""
    formats = [int(isinstance(each, bytes)) for each in values]
    cells = [each.encode() if isinstance(each, str) else each for each in values]
    return Bind(portal.encode(), statement.encode(), formats, cells, results).write()


def execute(portal="", rows=0):
    return Execute(portal.encode(), rows).write()


def describe(name="", portal=True):
    return Target(portal, name.encode()).describe()


def close(name="", portal=False):
    return Target(portal, name.encode()).close()


def run(text, *values):
    return parse(text) + bind(*values) + describe() + execute()


def comparable(message):
    if message.kind in b"EN":
        return message.kind, messages.read_fields(message.body)[b"C"]
    if message.kind == b"T":
        return [column._replace(table=0) for column in messages.read_columns(message.body)]
    return message


@pytest.fixture
def both(address, plain_address):
    """Sends each step to both. A step ends with a Sync or a simple query, and may hold several."""
    with contextlib.closing(Wire(address)) as ours, contextlib.closing(Wire(plain_address)) as theirs:

        def exchange(*steps):
            answers = []
            for step in steps:
                parts = step if isinstance(step, list) else [step]
                expected = theirs.exchange(
                    *(each.replace(b"enc_", b"    ") for each in parts), readies=len(parts)
                )
                got = ours.exchange(*parts, readies=len(parts))
                assert list(map(comparable, got)) == list(map(comparable, expected)), step
                answers += got
            return answers

        ours.exchange(messages.query(TABLE))
        theirs.exchange(messages.query(TABLE.replace(b"enc_", b"")))
        yield exchange


ALL = q("select * from pets order by id")
ADD = "insert into pets (id, name, legs) values ($1, $2, $3)"
CONVERSATIONS = {
    "simple": [ALL, q(""), q("-- nothing"), q("select name from pets where legs > 1 order by name; select 1")],
    "a script is one transaction": [q("insert into pets values (7, 'zzA'); select 1 / 0; select 2"), ALL],
    "a refusal ends a script": [q("insert into pets values (7, 'zzA'); select nmae from pets"), ALL],
    "a syntax error runs nothing": [q("insert into pets values (7, 'zzA'); selec 'zzB'"), ALL],
    "a script uses its own table": [
        q("create table toys (name enc_text); insert into toys values ('zzBall'); table toys")
    ],
    "a script has transactions": [
        q("insert into pets values (7, 'zzA'); begin; insert into pets values (8, 'zzB')"),
        q("rollback; begin; insert into pets values (9, 'zzC'); commit; insert into pets values (9, 'zzD')"),
        q("begin isolation level serializable; select legs from pets where id = 1; end"),
        ALL,
    ],
    "a refusal fails the transaction": [
        *map(q, ("begin", "savepoint a", "select nmae from pets", "select name from pets", "select 1")),
        run("select name from pets where legs = $1", "4") + SYNC,
        *map(q, ("rollback to a", "select name from pets order by 1", "select * from nowhere", "commit")),
    ],
    "described types are plain": [
        parse("select name, legs + $1, born from pets where name = $2 and id > $3 and born < $4", "s")
        + describe("s", portal=False)
        + SYNC,
        bind(struct.pack("!i", 5), b"zzRex", "0", "2024-01-01", statement="s", results=[BINARY]) + execute() + SYNC,
    ],
    "declared types": [
        parse("select id from pets where legs = $1 or name = $2 order by 1", "", INT4, TEXT_TYPE)
        + bind(struct.pack("!i", 4), "zzNemo")
        + execute()
        + bind(None, None)
        + execute()
        + SYNC
    ],
    "a parameter in several places": [
        run("select id from pets where $1::text is null or name = $1 order by 1", value) + SYNC
        for value in ("zzRex", None)
    ],
    "computed parameters": [
        run("select id from pets where name like $1 || '%' and legs < $2::int + 1", "zzR", "4") + SYNC,
        run("select born + $1::interval, born - $2::int from pets order by id", "1 mon 2 days", "7") + SYNC,
        run("select legs + $1, count(*) from pets group by legs + $1 order by 1", "3") + SYNC,
    ],
    "an array parameter": [
        parse("select id from pets where name = any($1) and id = any($2) and legs <> all($3::int8[]) order by 1")
        + describe(portal=False)
        + bind('{zzRex,"zzNemo",NULL}', "{1,2,3}", "{0}")
        + execute()
        + SYNC
    ],
    "a portal in parts": [
        q("begin"),
        parse("select name from pets order by name") + bind(portal="p") + execute("p", 2) + SYNC,
        run("select legs from pets where name = $1", "zzRex") + SYNC,
        execute("p", 2) + close("p", portal=True) + execute("p") + SYNC,
        q("rollback"),
    ],
    "a cursor": [
        q("begin"),
        run("declare c scroll cursor with hold for select name from pets where legs >= $1 order by legs", "0") + SYNC,
        q("fetch 1 c"),
        q("commit"),
        describe("c") + execute("c", 1) + SYNC,
        run("fetch backward all c") + SYNC,
        q("close c"),
    ],
    "a pipeline is one transaction": [
        run(ADD, "7", "zzA", "1") + run(ADD, "8", "zzB", "100") + run(ADD, "9", "zzC", "1") + SYNC,
        run(ADD, "7", "zzA", "1") + run(ADD, "8", "zzB", "zzmany") + run(ADD, "9", "zzC", "1") + SYNC,
        run(ADD, "7", "zzA", "1") + run(ADD, "zzB", "8", "1") + SYNC,
        ALL,
    ],
    "a pipeline uses its own table": [
        run("create table toys (name enc_text)") + run("insert into toys values ($1)", "zzBall") + FLUSH + SYNC,
        q("table toys"),
    ],
    "batches in flight": [
        [run(ADD, "1", "zzA", "1") + SYNC, run("select nmae from pets") + SYNC, run(ADD, "8", "zzB", "1") + SYNC, ALL]
    ],
    "names": [
        parse("select name from pets where id = $1", "s") + SYNC,
        parse("select legs from pets where name = $1", "s") + SYNC,
        run("select 1 / 0") + close("s") + SYNC,
        bind("1", statement="s") + execute() + SYNC,
        bind("1", "zzB", statement="s") + execute() + SYNC,
        q("deallocate s"),
        bind("zzRex", statement="s") + execute() + SYNC,
        parse("select legs from pets where name = $1", "s") + bind("zzRex", statement="s") + execute() + SYNC,
        q("discard all"),
        bind("zzRex", statement="s") + execute() + SYNC,
        parse("select 1; select 2") + SYNC,
        run("") + SYNC,
    ],
    "outside a transaction": [
        run("create index concurrently on pets (name)") + SYNC,
        q("create index concurrently on pets (legs)"),
        run("vacuum pets") + SYNC,
    ],
    "a result changes its type": [
        parse("select * from pets where name = $1", "s") + describe("s", portal=False) + SYNC,
        q("alter table pets add column tail enc_int4"),
        bind("zzRex", statement="s") + execute() + SYNC,
        bind("zzRex", statement="s") + execute() + SYNC,
    ],
}  # fmt: skip


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_conversation_goes_as_with_a_plain_server(both, server_log, name):
    assert both(*CONVERSATIONS[name])
    assert "zz" not in server_log()


def test_random_conversations_go_as_with_a_plain_server(both, server_log):
    rng, numbers = random.Random(1), itertools.count(10)
    texts = [
        "select id, name from pets where name < $1 order by id",
        "update pets set name = $1 where id = 2",
    ]
    fixed = ["begin", "commit", "rollback", "savepoint a", "rollback to a", "select 1 / (id - id) from pets", "select nmae from pets"]  # fmt: skip

    def request():
        name, portal = rng.choice("ab"), rng.choice(["", "p"])
        return rng.choice(
            [
                close(name) + parse(rng.choice(texts), name),
                bind(f"zz{rng.random()}", statement=name, portal=portal)
                + execute(portal, rng.choice([0, 2])),
                describe(name, portal=False),
                run(ADD, str(next(numbers)), "zzNew", rng.choice(["1", "2", "200"])),
                run(rng.choice(fixed)),
            ]
        )

    for _ in range(150):
        batches = [
            b"".join(request() for _ in range(rng.randint(1, 4))) + SYNC for _ in range(rng.randint(1, 3))
        ]
        both(batches, q(rng.choice(["rollback", "commit", "select 1"])))
    assert "zz" not in server_log()


def test_a_long_pipeline_does_not_stall(both, address):
    with psycopg.connect(address) as connection:
        rows = [(number, "zz" * 2000, 1) for number in range(10, 1510)]
        cursor = connection.cursor()
        cursor.executemany("insert into pets values (%s, %s, %s) returning name", rows, returning=True)
        assert (
            connection.execute("select id, name, legs from pets where id >= 10 order by id").fetchall()
            == rows
        )


@pytest.mark.parametrize("size", [65_000, 131_072, 1 << 20])
def test_a_message_may_be_longer_than_many_reads(both, size):
    name = "z" * size
    both(
        run(ADD, "7", name, "1") + SYNC,
        q(f"select name, repeat('x', {3 * size}) from pets where name = '{name}'"),
    )


def test_a_whole_row_in_binary_has_the_types_that_the_catalog_shows(address, owner):
    owner.execute("drop table if exists toys; create table toys (old int, name enc_text(9), kind enc_text)")
    owner.execute("alter table toys drop column old; insert into toys values ('a', 'b')")
    with contextlib.closing(Wire(address)) as wire:
        wire.exchange(parse("select toys, array[toys] from toys", "s") + describe("s", portal=False) + SYNC)
        _, row, *_ = wire.exchange(bind(statement="s", results=[BINARY]) + execute() + SYNC)
    whole, array = messages.Body(row.body).values()
    assert whole == struct.pack("!iIicIic", 2, VARCHAR, 1, b"a", TEXT_TYPE, 1, b"b")
    assert array.endswith(whole)


@pytest.mark.parametrize("prepare", [False, True])
def test_a_column_that_becomes_encrypted_gets_no_more_plaintext(address, owner, server_log, prepare):
    owner.execute("drop table if exists notes; create table notes (body text)")
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute("insert into notes values (%s)", ["public"], prepare=prepare)
        owner.execute("drop table notes; create table notes (body enc_text)")
        connection.execute("insert into notes values (%s)", ["zzSecret"], prepare=prepare)
    assert owner.execute("table notes").fetchall() == [("zzSecret",)]
    assert "public" in server_log()
    assert "zz" not in server_log()


def test_a_change_of_the_search_path_is_followed_within_a_transaction(address, owner, server_log):
    owner.execute(
        "drop table if exists notes; create table notes (body text); drop schema if exists vault cascade"
    )
    owner.execute("create schema vault; create table vault.notes (body enc_text)")
    with psycopg.connect(address) as connection:
        connection.execute("insert into notes values (%s)", ["public"], prepare=True)
        connection.execute("select set_config('search_path', 'vault, opreplay', true)")
        connection.execute("insert into notes values (%s)", ["zzSecret"], prepare=True)
    assert owner.execute("table vault.notes").fetchall() == [("zzSecret",)]
    assert "zz" not in server_log()


def test_a_transaction_that_has_paused_sees_a_change_made_meanwhile(address, owner, server_log):
    owner.execute("drop table if exists notes; create table notes (body text)")
    with psycopg.connect(address) as connection:
        connection.execute("insert into notes values (%s)", ["public"], prepare=True)
        connection.commit()
        connection.execute("select 1 from pg_class limit 1")
        owner.execute("drop table notes; create table notes (body enc_text); select pg_sleep(0.1)")
        connection.execute("insert into notes values (%s)", ["zzSecret"], prepare=True)
    assert "zz" not in server_log()


def test_what_a_repeatable_read_learns_does_not_outlast_it(address, owner, server_log):
    owner.execute("drop table if exists notes; create table notes (id int)")
    with psycopg.connect(address, autocommit=True) as connection:
        connection.execute("begin isolation level repeatable read; select pg_backend_pid()")
        owner.execute("alter table notes add column body enc_text")
        assert connection.execute("select id from notes").fetchall() == []
        connection.execute("commit")
        connection.execute("insert into notes (body) values ('zzSecret')")
    assert "zz" not in server_log()


def test_a_prepared_statement_is_rewritten_once(both, address, owner, server_log):
    """Each rewriting would encrypt the constant anew, and so send another text."""
    with psycopg.connect(address, autocommit=True) as connection:
        texts = set()
        for legs in range(3):
            connection.execute("select id from pets where legs = %s and name <> 'zz'", [legs], prepare=True)
            texts |= set(
                connection.execute(
                    "select statement from pg_prepared_statements where statement like '%legs%'"
                )
            )
            owner.execute("analyze pets; create table toys (); drop table toys")
    assert len(texts) == 1


def test_an_error_shows_the_plaintext_of_its_key(both, address):
    with psycopg.connect(address) as connection, pytest.raises(psycopg.errors.UniqueViolation) as raised:
        connection.execute("create unique index on pets (name); insert into pets values (9, 'zzRex')")
    assert raised.value.diag.message_detail == "Key (name)=(zzRex) already exists."


def test_a_value_that_was_changed_ends_the_connection(both, address, owner, cluster):
    owner.execute("alter table pets drop constraint pets_legs_check")
    with psycopg.connect(cluster.url(), autocommit=True) as keyless:
        ((ciphertext,),) = keyless.execute("select name from pets where id = 1")
        keyless.execute("update pets set name = %s where id = 1", [ciphertext[:-8] + "00000000"])
    with psycopg.connect(address) as connection, pytest.raises(psycopg.errors.DataCorrupted):
        connection.execute("select name from pets")
