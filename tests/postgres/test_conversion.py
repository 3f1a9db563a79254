"""`db encrypt` and `db decrypt`. test_kills.py takes a whole schema through both."""

import re
import subprocess
import tracemalloc

import psycopg
import pytest

from opreplay.client import Connection
from opreplay_database.conversion.convert import convert
from opreplay_database.server import program
from opreplay_enclave.cipher import Cipher, describe
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type
from support.cli import opreplay
from support.clusters import literal
from support.logs import KEY, key_file

EXTREMES = {
    "int4": ["-2147483648", "2147483647", "0"],
    "int8": ["-9223372036854775808", "9223372036854775807"],
    "float4": ["NaN", "-0", "1e-45", "3.4028235e+38", "-Infinity"],
    "float8": ["NaN", "-0", "5e-324", "0.1", "Infinity"],
    "numeric": ["0.00", "-1.50", "9" * 38, "0." + "0" * 37 + "1"],
    "bool": ["true", "false"],
    "int2": ["-32768", "32767"],
    "bytea": ["", r"\x00ff", "x" * (1 << 20)],
    "uuid": ["00112233-4455-6677-8899-aabbccddeeff"],
    "timestamptz": ["4714-11-24 00:00:00+00 BC", "2024-01-31 23:59:59.999999-03", "infinity"],
    "text": ["", " a\tb\n\\N ", "𝄞é", "x" * (1 << 20)],
    "date": ["4714-11-24 BC", "5874897-12-31", "infinity", "-infinity", "2000-01-01"],
    "timestamp": ["4714-11-24 00:00:00 BC", "294276-12-31 23:59:59.999999", "infinity", "-infinity"],
}
STATE = """
SELECT (SELECT array_agg((attrelid, attname, atttypid)::text ORDER BY attrelid, attnum) FROM pg_attribute
        WHERE attrelid >= 16384), (SELECT array_agg(oid ORDER BY oid) FROM pg_constraint)
"""


@pytest.fixture
def db(owner):
    return Connection(owner, KEY)


def encrypt(cluster, *columns, **options):
    return convert(cluster.folder, KEY, columns, encrypt=True, **options)


def decrypt(cluster, *columns, **options):
    return convert(cluster.folder, KEY, columns, encrypt=False, **options)


def rows(db, sql):
    return list(db.text_rows(db.execute(sql)))


def server_log(cluster):
    return "".join(path.read_text(errors="replace") for path in (cluster.folder / "data/log").iterdir())


def test_extreme_values_come_back_exactly(cluster, db):
    db.raw.execute(f"CREATE TABLE t (id serial, {', '.join(f'c_{name} {name}' for name in EXTREMES)})")
    for name, values in EXTREMES.items():
        db.raw.execute(f"INSERT INTO t (c_{name}) SELECT unnest(%s::text[])::{name}", [values])
    before, columns = rows(db, "SELECT * FROM t ORDER BY id"), [f"t.c_{name}" for name in EXTREMES]
    encrypt(cluster, *columns)
    assert rows(db, "SELECT count(*) FROM t WHERE c_date > '2000-01-01'") == [["2"]]
    assert rows(db, "SELECT count(*) FROM t WHERE c_timestamp < '0001-01-01'") == [["2"]]
    stored = db.raw.execute("SELECT c_int4 FROM t WHERE id = 1").pgresult.get_value(0, 0)
    assert describe(bytes.fromhex(stored.decode())).label == "t.c_int4"
    decrypt(cluster, *columns)
    assert rows(db, "SELECT * FROM t ORDER BY id") == before


def test_definitions_that_mix_plain_and_encrypted_values_go_both_ways(cluster, db):
    db.raw.execute("""
        CREATE TABLE t (qty int, fee numeric CHECK (fee > qty), seen timestamp DEFAULT now(),
                        due date DEFAULT current_date + 30, total numeric GENERATED ALWAYS AS (fee * qty) STORED);
        CREATE INDEX ON t ((fee + qty));
        CREATE VIEW v AS SELECT total, due - current_date AS days, seen > now() - interval '1 day' AS fresh FROM t""")
    columns = ["t.fee", "t.seen", "t.due", "t.total"]
    for count, change in enumerate((encrypt, decrypt), 1):
        change(cluster, *columns)
        db.execute("INSERT INTO t VALUES (2, 2.5)")
        assert rows(db, "TABLE v") == [["5.0", "30", "t"]] * count
        with pytest.raises(psycopg.errors.CheckViolation):
            db.execute("INSERT INTO t VALUES (3, 2.5)")
    definitions = "SELECT pg_get_viewdef('v') || string_agg(pg_get_expr(adbin, adrelid), '') FROM pg_attrdef"
    assert "encrypt" not in rows(db, definitions)[0][0]


def test_sizes_truths_and_zones_go_both_ways(cluster, db):
    db.raw.execute("""
        CREATE TABLE t (fee numeric(12, 2) DEFAULT 0, code varchar(4), active bool DEFAULT true, badge uuid UNIQUE,
                        at timestamptz(0), CHECK (active OR fee > 1));
        INSERT INTO t VALUES (1.5, 'éééé', true, gen_random_uuid(), '2024-03-31 01:30Z');
        CREATE VIEW v AS SELECT fee, code::varchar(2), at + interval '1 hour' AS later,
            at AT TIME ZONE 'Asia/Kathmandu' AS local, date_trunc('hour', at, 'Asia/Kathmandu') FROM t WHERE active""")
    columns, before = [f"t.{name}" for name in ("fee", "code", "active", "badge", "at")], rows(db, "TABLE v")
    types = "SELECT array_agg(format_type(atttypid, atttypmod) ORDER BY attnum) FROM pg_attribute "
    types += "WHERE attrelid = 't'::regclass AND attnum BETWEEN 1 AND 2"
    (warning,) = encrypt(cluster, *columns).warnings
    assert "t.at was timestamp(0) with time zone; new values are no longer" in warning
    assert db.raw.execute(types).fetchone() == (["enc_decimal(12,2)", "enc_text(4)"],)
    assert rows(db, "TABLE v") == before
    decrypt(cluster, *columns)
    assert db.raw.execute(types).fetchone() == (["numeric(12,2)", "character varying(4)"],)
    assert rows(db, "TABLE v") == before
    assert not re.search("enc_|encrypt", rows(db, "SELECT pg_get_viewdef('v')")[0][0])


def test_the_command_says_what_it_did_and_can_be_run_again(cluster, db, tmp_path):
    db.raw.execute("""
        CREATE TABLE "Odd %s.'t" ("A %" varchar(9) CHECK ("A %" IN ('one', 'two')),
                                  price numeric(6, 2) DEFAULT 1.005,
                                  third numeric(6, 1) GENERATED ALWAYS AS (price / 3) STORED);
        INSERT INTO "Odd %s.'t" VALUES ('one', 10)""")
    names = [f'"Odd %s.\'t".{name}' for name in ('"A %"', "PRICE", "third")]
    command = (cluster.folder, "--key", key_file(tmp_path), *names)
    said = opreplay("db", "encrypt", *command).stderr
    assert '"A %" is encrypted now' in said
    assert "no longer limited" not in said
    assert "price was encrypted already" in opreplay("db", "encrypt", *command).stderr
    db.execute("""INSERT INTO "Odd %s.'t" VALUES ('two')""")
    with pytest.raises(psycopg.errors.CheckViolation):
        db.execute("""INSERT INTO "Odd %s.'t" VALUES ('three')""")
    opreplay("db", "decrypt", *command)
    assert rows(db, """TABLE "Odd %s.'t" """) == [["one", "10.00", "3.3"], ["two", "1.01", "0.3"]]


@pytest.mark.parametrize(
    ("setup", "column", "message"),
    [
        ("", "t", "is not TABLE.COLUMN"),
        ("", 't."a', "is not TABLE.COLUMN"),
        ("", "u.a", "there is no table u"),
        ("", "t.b", 'has no column "b"'),
        ("CREATE VIEW v AS TABLE t", "v.a", "v is not a table"),
        ("ALTER TABLE t ADD b inet", "t.b", "has the type inet"),
        ('ALTER TABLE t ADD b text COLLATE "C.utf8"', "t.b", "has the collation"),
        ("ALTER TABLE t ADD b serial", "t.b", r"sequence \S+ depends on"),
        (
            "ALTER TABLE t ADD b text DEFAULT md5(now() || 'x')",
            "t.b",
            "default value for column b .* cannot be",
        ),
        (
            "ALTER TABLE t ADD b int CHECK (make_date(a, b, 1) > now())",
            "t.a",
            "constraint .* cannot be kept",
        ),
        ("ALTER TABLE t ADD b int GENERATED ALWAYS AS (a + 1) STORED", "t.a", "column b .* cannot be kept"),
        ("CREATE TABLE u () INHERITS (t)", "u.a", "is inherited"),
        ("CREATE TABLE u (b int REFERENCES t (a))", "t.a", "ties owner.t.a to owner.u.b"),
        ("CREATE VIEW v AS SELECT to_char(a, '99') FROM t", "t.a", "view owner.v cannot be kept"),
        ("CREATE POLICY p ON t USING (a > 1)", "t.a", "policy p .* depends on"),
        ("CREATE VIEW v AS TABLE t; ALTER VIEW v ALTER a SET DEFAULT 1", "t.a", "depends on view"),
        (
            "CREATE FUNCTION f() RETURNS int RETURN (SELECT max(a) FROM t)",
            "t.a",
            r"function owner.f\(\) depends",
        ),
    ],
)
def test_a_refusal_changes_nothing(cluster, db, setup, column, message):
    db.raw.execute(f"CREATE TABLE t (a int PRIMARY KEY CHECK (a > 0)); INSERT INTO t VALUES (1); {setup}")
    before = db.raw.execute(STATE).fetchall()
    with pytest.raises(BadInput, match=message):
        encrypt(cluster, column)
    assert db.raw.execute(STATE).fetchall() == before


@pytest.mark.parametrize(
    ("type_", "value"),
    [
        ("numeric", "'NaN'"),
        ("numeric", "repeat('7654321', 6)::numeric"),
        ("text", "repeat('7654321', 200000)"),
        ("enc_text", f"'{Cipher(KEY).encrypt(Type.TEXT, 't.a', b'7654321' + bytes([0])).hex()}'"),
        ("enc_text", f"'{Cipher(KEY).encrypt(Type.TEXT, 't.a', b'7654321' + bytes([255])).hex()}'"),
        ("enc_text", f"'{Cipher(Key.generate()).encrypt(Type.TEXT, 't.a', b'7654321').hex()}'"),
        ("enc_date", literal("date", -7654321)),
    ],
    ids=["NaN", "digits", "long", "NUL", "not UTF-8", "another key", "early"],
)
def test_a_value_that_does_not_fit_is_found_and_not_quoted(cluster, db, type_, value):
    db.raw.execute(f"CREATE TABLE t (a {type_}); INSERT INTO t VALUES (NULL), ({value})")
    with pytest.raises(BadInput, match=r"a value of owner\.t\.a") as refusal:
        convert(cluster.folder, KEY, ["t.a"], encrypt=not type_.startswith("enc"))
    assert "ctid = '(0,2)'" in refusal.value.hint
    assert "7654321" not in refusal.value.cause + server_log(cluster)


def test_decrypting_one_column_tells_the_server_nothing_of_the_others(cluster, db):
    db.execute("""
        CREATE TABLE t (a enc_text, b enc_text DEFAULT 'hidden 1', CHECK (a <> 'shown 1' OR b <> 'hidden 2'));
        CREATE VIEW v AS SELECT a, 'hidden 3'::enc_text AS c, coalesce(b, 'hidden 4') AS d,
            CASE WHEN a = 'shown 2' THEN 'hidden 5'::enc_text END AS e
            FROM t WHERE b IN ('hidden 6', 'hidden 1');
        INSERT INTO t VALUES ('shown 2')""")
    before = rows(db, "TABLE v")
    decrypt(cluster, "t.a")
    assert rows(db, "TABLE v") == before == [["shown 2", "hidden 3", "hidden 1", "hidden 5"]]
    dumped = subprocess.run(
        [program("pg_dump"), cluster.url()], capture_output=True, text=True, check=True
    ).stdout
    assert "'shown 1'" in dumped
    assert "hidden" not in dumped


def test_a_generated_column_moves_only_with_leave(cluster, db):
    db.execute("""CREATE TABLE t (a int, twice int GENERATED ALWAYS AS (a * 2) STORED UNIQUE, z int);
                  CREATE TABLE u (b int REFERENCES t (twice));
                  INSERT INTO t (a, z) VALUES (2, 9); INSERT INTO u VALUES (4)""")
    with pytest.raises(BadInput, match="makes it the last column"):
        encrypt(cluster, "t.a", "t.twice", "u.b")
    encrypt(cluster, "t.a", "t.twice", "u.b", reorder=True)
    assert rows(db, "TABLE t") == [["2", "9", "4"]]
    with pytest.raises(psycopg.errors.ForeignKeyViolation):
        db.execute("INSERT INTO u VALUES (5)")


def test_hidden_rows_and_children_are_converted_and_no_trigger_fires(cluster, db):
    db.raw.execute("""
        CREATE TABLE t (a int DEFAULT 1); CREATE TABLE u (z int, a int DEFAULT 2 CHECK (a < 50)) INHERITS (t);
        INSERT INTO t VALUES (10), (11); INSERT INTO u VALUES (20), (21); DELETE FROM t WHERE a = 10;
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END';
        CREATE TRIGGER fail BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION fail();
        ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY""")
    encrypt(cluster, "t.a")
    assert rows(db, "TABLE t") == []
    db.execute("ALTER TABLE t DISABLE ROW LEVEL SECURITY; INSERT INTO u DEFAULT VALUES")
    assert rows(db, "SELECT a FROM t ORDER BY a") == [["2"], ["11"], ["20"], ["21"]]


def test_no_plaintext_stays_in_the_databases_files(cluster, db, superuser):
    db.raw.execute("CREATE TABLE t AS SELECT 'Quixo' || 'tic' AS a FROM generate_series(1, 50); ANALYZE t")
    db.raw.execute("CREATE INDEX ON t (a); UPDATE t SET a = a")

    def files_with_it():
        superuser.execute("CHECKPOINT")
        search = ["grep", "-rl", "Quixotic", cluster.folder / "data/base"]
        return subprocess.run(search, capture_output=True, check=False).stdout.splitlines()

    assert len(files_with_it()) == 3  # the table, the index and the statistics
    encrypt(cluster, "t.a")
    assert files_with_it() == []


def test_memory_does_not_grow_with_the_table(cluster, db):
    db.raw.execute("CREATE TABLE t AS SELECT repeat('x', 1000000) AS a FROM generate_series(1, 70)")
    tracemalloc.start()
    try:
        encrypt(cluster, "t.a")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 50_000_000
    assert rows(db, "SELECT sum(length(a)) FROM t") == [["70000000"]]


def test_definitions_that_call_functions_survive_both_ways(cluster, db):
    db.execute("""
        CREATE TABLE called (name text CHECK (position('@' IN name) > 0), n int, pay numeric, seen timestamp);
        INSERT INTO called VALUES (' a@b ', 6, 2.5, '2024-03-05 10:00');
        CREATE INDEX ON called (left(trim(name), 2));
        CREATE VIEW each_call AS SELECT replace(name, '@', '.'), concat(name, n), concat_ws('-', name, pay),
            lpad(n::text, 3, '0'), trunc(pay), ~n & 5 AS bits, date_trunc('month', seen), sqrt(n) FROM called;
        CREATE VIEW all_calls AS SELECT string_agg(name, ',' ORDER BY n), var_pop(pay) FROM called
    """)
    query, columns = (
        "SELECT * FROM each_call, all_calls",
        [f"called.{c}" for c in ("name", "n", "pay", "seen")],
    )
    before = rows(db, query)
    for change in (encrypt, decrypt):
        change(cluster, *columns)
        assert rows(db, query) == before


def test_an_index_for_patterns_becomes_the_usual_one(cluster, db):
    db.execute("CREATE TABLE users (name varchar(9), nick text)")
    db.execute("CREATE INDEX likes ON users (name varchar_pattern_ops, nick text_pattern_ops)")
    encrypt(cluster, "users.name")
    assert rows(db, "SELECT pg_get_indexdef('likes'::regclass)")[0][0].endswith(
        "(name, nick text_pattern_ops)"
    )


def test_definitions_that_follow_the_sessions_zone_go_both_ways(cluster, db):
    db.raw.execute("""
        CREATE TABLE t (term int, fee numeric, at timestamptz DEFAULT now() + interval '30 days');
        INSERT INTO t VALUES (7, 1.25, '2024-03-31 00:30Z');
        CREATE VIEW v AS SELECT at::date AS day, date_trunc('hour', at) AS hour, fee::numeric(9, 1),
            at + term * interval '1 month' AS ends, at > now() - interval '30 days' AS is_new FROM t;
        SET timezone = 'America/St_Johns'""")
    before = rows(db, "TABLE v")
    for change in (encrypt, decrypt):
        change(cluster, "t.term", "t.fee", "t.at")
        assert rows(db, "TABLE v") == before
        with db.raw.transaction(force_rollback=True):
            assert rows(db, "INSERT INTO t DEFAULT VALUES RETURNING at = now() + interval '30 days'") == [
                ["t"]
            ]
    db.raw.execute("RESET timezone")
    assert not re.search("enc_|encrypt|session", rows(db, "SELECT pg_get_viewdef('v')")[0][0])
