"""`db dump`, `db restore` and `db rekey`. test_kills.py interrupts them."""

import contextlib
import itertools
import shutil
import subprocess
from pathlib import Path

import psycopg
import pytest

from opreplay import client
from opreplay_database import service
from opreplay_database.backup import switch
from opreplay_database.backup.dump import dump
from opreplay_database.backup.rekey import rekey
from opreplay_database.backup.restore import restore
from opreplay_database.backup.superuser import Superuser
from opreplay_database.cluster import Cluster
from opreplay_database.connect import connect
from opreplay_database.maintenance.audit import audited
from opreplay_database.notary import Notary
from opreplay_database.server import program
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError
from opreplay_runtime.types import Type
from support.cli import ROOT, opreplay
from support.clusters import ciphertext, literal, running
from support.company import SECRET, contents, create_company
from support.logs import KEY, key_file
from support.pages import run_page

FIXTURES = ROOT / "tests/fixtures"
NEW_KEY = Key(bytes(range(32, 64)))
LIMIT = literal("int4", 10)
# Ciphertext in the places that the client does not write to, and objects that the owner cannot read.
ODDITIES = f"""
CREATE ROLE clerk LOGIN PASSWORD 'x' IN ROLE monitor;
ALTER DATABASE opreplay SET search_path = public, "Human Resources", opreplay;
ALTER ROLE clerk IN DATABASE opreplay SET work_mem = '5MB';
REVOKE TEMPORARY ON DATABASE opreplay FROM PUBLIC; GRANT CREATE ON DATABASE opreplay TO clerk;
CREATE TABLE private AS SELECT {literal("int4", 5)} AS a; ALTER TABLE private OWNER TO clerk;
ALTER TABLE private ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT lo_from_bytea(77777, 'large');
SET opreplay.guards = off;
CREATE TABLE legacy (a enc_int4[]); CREATE INDEX refused_today ON legacy (a DESC);
RESET opreplay.guards;
SET ROLE owner;
CREATE DOMAIN small AS enc_int4 CHECK (VALUE < {LIMIT});
CREATE TYPE pair AS (n int, secret enc_int4);
CREATE UNLOGGED TABLE nested (list enc_int4[], pair pair, small small, hash text);
INSERT INTO nested VALUES (ARRAY[{literal("int4", 1)}, {literal("int4", 2)}], (1, {literal("int4", 3)}),
                           {literal("int4", 4)}, '01' || repeat('0', 90));
CREATE FUNCTION is_small(a enc_int4) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
    AS $$ BEGIN RETURN a < {LIMIT}; END $$;
CREATE TABLE ranged (a enc_int4 CHECK (is_small(a))) PARTITION BY RANGE (a);
CREATE TABLE ranged_low PARTITION OF ranged FOR VALUES FROM (MINVALUE) TO ({literal("int4", 5)});
CREATE TABLE ranged_rest PARTITION OF ranged DEFAULT;
INSERT INTO ranged VALUES {", ".join(f"({literal('int4', a)})" for a in range(10))};
CREATE TABLE hashed (a enc_int4 PRIMARY KEY) PARTITION BY HASH (a);
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO hashed TABLE ranged;
CREATE TABLE mixed (
    qty int, day enc_date DEFAULT "encrypt date"(current_date, 'mixed.day'),
    fee enc_int4 DEFAULT {LIMIT} CHECK (fee > "encrypt int4"(qty, 'mixed.fee:value')),
    total enc_int4 GENERATED ALWAYS AS (fee * "encrypt int4"(qty, 'mixed.fee:value')) STORED);
CREATE UNIQUE INDEX ON mixed ((fee + "encrypt int4"(qty, 'mixed.fee:plain')));
INSERT INTO mixed VALUES (3), (4);
CREATE TABLE sized (fee enc_decimal(5, 2), code enc_text(2), active enc_bool CHECK (active), badge enc_uuid UNIQUE);
INSERT INTO sized VALUES ({literal("decimal", "1.005")}, {literal("text", "éé ")}, {literal("bool", True)},
                          {literal("uuid", "7" * 32)});
"""
SURROUNDINGS = """
SELECT datacl::text, ARRAY(SELECT (setrole::regrole, setconfig)::text FROM pg_db_role_setting ORDER BY 1),
    (SELECT (rolpassword, pg_has_role(oid, 'monitor', 'member'))::text
     FROM pg_authid WHERE rolname = 'clerk'),
    (SELECT tableowner FROM pg_tables WHERE tablename = 'private'), lo_get(77777),
    (SELECT count(*) FROM pg_stats WHERE tablename = 'staff')
FROM pg_database WHERE datname = 'opreplay'
"""


def oddities(cluster, key):
    with Superuser(cluster).session() as connection:
        found = connection.execute(SURROUNDINGS).fetchall()
        (private,) = connection.execute("TABLE public.private").fetchone()
    with client.connect(cluster.folder, key) as db:
        for sql in (
            "SELECT list, (pair).secret, small::enc_int4, hash, is_small(small) FROM nested",
            "SELECT a FROM ranged_low ORDER BY a",
            "SELECT count(*) FROM ranged WHERE a = 7",
            "SELECT total, day <= current_date FROM mixed WHERE fee + qty = 13",
            *(f"SELECT a FROM hashed WHERE a = {a}" for a in range(10)),
        ):
            found += db.text_rows(db.execute(sql))
    return found, Cipher(key).decrypt(bytes.fromhex(private)).value


@pytest.fixture(scope="module")
def source(tmp_path_factory, database_pack):
    with running(tmp_path_factory.mktemp("source"), database_pack, admin=True) as cluster:
        create_company(cluster, KEY, encrypted=True)
        with connect(cluster, KEY, "postgres") as connection:
            connection.execute(ODDITIES)
        yield service.start(cluster.folder, KEY, database_pack)


@pytest.fixture(scope="module")
def dumped(source, tmp_path_factory):
    path = tmp_path_factory.mktemp("dump") / "company.dump"
    dump(source.folder, KEY, path)
    return path


@pytest.fixture(scope="module")
def empty(tmp_path_factory, pack_of):
    """Its pack lacks the shipped operators, and no restore into it succeeds."""
    pack = pack_of("op_status triple(int32_t a, int32_t *out) { *out = 3 * a; return OP_OK; }")
    with running(tmp_path_factory.mktemp("empty"), pack) as cluster:
        yield cluster


def assert_superuser_is_shut_out(cluster):
    with pytest.raises(psycopg.OperationalError, match="Peer authentication failed"):
        psycopg.connect(cluster.url("postgres"))


def test_a_dump_is_private_and_has_no_secret(source, dumped):
    sql = subprocess.run([program("pg_restore"), "-f-", dumped], capture_output=True, check=True).stdout
    assert b"COPY public.staff" in sql
    assert not any(word in sql + dumped.read_bytes() for word in (SECRET.encode(), b"SCRAM", b"md5"))
    assert (dumped.stat().st_mode & 0o777, list(dumped.parent.iterdir())) == (0o600, [dumped])
    assert_superuser_is_shut_out(source)


def test_everything_survives_a_restore_and_a_new_key(source, dumped, database_pack, tmp_path):
    expected = contents(source, KEY), oddities(source, KEY)
    old, new = key_file(tmp_path), tmp_path / "new.key"
    NEW_KEY.save(new)
    with running(tmp_path / "db", database_pack) as cluster:
        assert "refused_today" in opreplay("db", "restore", cluster.folder, "--key", old, dumped).stderr
        assert (contents(cluster, KEY), oddities(cluster, KEY)) == expected
        again = opreplay("db", "restore", cluster.folder, "--key", old, dumped, status=2).stderr
        assert "is not empty" in again
        assert "may have finished" in again

        with Superuser(cluster).session() as connection:
            connection.execute("""CREATE DATABASE "an 'other'" """)
            connection.execute("ALTER SYSTEM SET work_mem = '7MB'")
        foreign = Cipher(Key.generate()).encrypt(Type.TEXT, "t.a", b"?").hex()
        with Superuser(cluster).session("an 'other'") as connection:
            connection.execute("CREATE TABLE public.t (a opreplay.enc_text)")
            connection.execute(f"INSERT INTO public.t VALUES ('{ciphertext('text', 'kept')}'), ('{foreign}')")
        with audited(Notary(cluster, KEY), "fix", {}):
            pass
        cluster.ask("record", log=str(tmp_path / "q.log"))
        contents(cluster, KEY)
        said = opreplay("db", "rekey", cluster.folder, "--key", old, "--new-key", new).stderr
        assert "left 1 value alone" in said

        cluster = Cluster.open(cluster.folder)
        assert (contents(cluster, NEW_KEY), oddities(cluster, NEW_KEY)) == expected
        with Superuser(cluster).session("an 'other'") as connection:
            (kept,), (left,) = connection.execute("TABLE public.t")
            assert (Cipher(NEW_KEY).decrypt(bytes.fromhex(kept)).value, left) == (b"kept", foreign)
            assert connection.execute("SHOW work_mem").fetchone() == ("7MB",)
        assert "fix" in opreplay("maintenance", "audit", cluster.folder / "earlier-key-1").stdout
        assert not (cluster.folder / "rekey").exists()
        assert_superuser_is_shut_out(cluster)
        assert rekey(cluster.folder, KEY, NEW_KEY) is None
        with pytest.raises(CheckFailed, match="wrong key"):
            service.start(cluster.folder, KEY, database_pack)
    assert open_log(tmp_path / "q.log", KEY).calls > 0
    assert open_log(tmp_path / "q.2.log", NEW_KEY).calls > 0


def test_a_restore_that_fails_leaves_nothing(empty, dumped):
    with pytest.raises(CheckFailed, match=r"lacks the operator \w+\(.*\) -> \w+ and \d+ more"):
        restore(empty.folder, KEY, dumped)
    with pytest.raises(CheckFailed, match=r"psql failed: .*does not exist"):
        restore(empty.folder, KEY, dumped, accept_pack=True)
    with psycopg.connect(empty.url()) as connection:
        left = "SELECT to_regrole('clerk'), to_regnamespace('\"Human Resources\"'), to_regtype('pair')"
        assert connection.execute(left).fetchone() == (None, None, None)
    assert_superuser_is_shut_out(empty)


def test_a_wrong_key_or_a_bad_file_is_named(source, empty, dumped, tmp_path):
    whole, path = dumped.read_bytes(), tmp_path / "bad"
    with pytest.raises(CheckFailed, match=r"wrong key: .* was made with another key"):
        restore(empty.folder, NEW_KEY, dumped)
    with pytest.raises(CheckFailed, match="wrong key"):
        dump(source.folder, NEW_KEY, path)
    with pytest.raises(BadInput, match="which is a secret key"):
        dump(source.folder, KEY, key_file(tmp_path))
    for content, message in [
        (b"", "not a dump"),
        (whole[:-1], "its end is missing"),
        (whole[1:], "is damaged"),
        (whole[-200:], "is damaged"),
        (whole[:500] + bytes([whole[500] ^ 1]) + whole[501:], "is damaged"),
        (whole.replace(b"ALTER DATABASE", b"ALTER database"), "is damaged"),
        (whole.replace(b"opreplay-dump-1", b"opreplay-dump-2"), "is format 2"),
    ]:
        path.write_bytes(content)
        with pytest.raises(OpreplayError, match=message):
            restore(empty.folder, KEY, path)


def test_a_dump_that_fails_keeps_the_earlier_one(source, tmp_path, monkeypatch):
    path, run = tmp_path / "nightly.dump", Superuser.run
    path.write_text("earlier")
    monkeypatch.setattr(Superuser, "run", lambda self, *words: run(self, *words, "--table=missing"))
    with pytest.raises(CheckFailed, match="pg_dump failed"):
        dump(source.folder, KEY, path)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"nightly.dump": "earlier"}


def test_a_dump_of_format_1_is_restored(database_pack, tmp_path):
    key = Key.load(FIXTURES / "format-1/owner.key")
    with running(tmp_path, database_pack, key) as cluster, client.connect(tmp_path, key) as db:
        restore(cluster.folder, key, FIXTURES / "dump-1/staff.dump")
        assert list(db.text_rows(db.execute("TABLE well_paid"))) == [["1", "Zoë", "4200.50"]]


def test_a_new_key_is_refused_before_anything_stops(empty):
    with Superuser(empty).session() as connection:
        connection.execute("SELECT pg_create_physical_replication_slot('standby')")
        with pytest.raises(BadInput, match="the replication slot standby"):
            rekey(empty.folder, KEY, NEW_KEY)
        with pytest.raises(BadInput, match="the new key is the old one"):
            rekey(empty.folder, KEY, KEY)
        with pytest.raises(CheckFailed, match="wrong key"):
            rekey(empty.folder, Key.generate(), NEW_KEY)
        connection.execute("SELECT pg_drop_replication_slot('standby')")


def test_a_foreign_key_to_one_hash_partition_is_refused(source):
    with connect(source, KEY) as connection:
        connection.execute(
            "CREATE TABLE refers (a enc_int4 REFERENCES hashed, b enc_int4 REFERENCES hashed_0)"
        )
        try:
            with pytest.raises(BadInput, match=r"refers_b_fkey of \S*refers references the hash partition"):
                rekey(source.folder, KEY, NEW_KEY)
        finally:
            connection.execute("DROP TABLE refers")


def test_the_switch_can_be_cut_short_at_every_step(tmp_path, monkeypatch):
    """Random kills hardly ever meet these few renames."""
    files = {
        "data/base/rows": "old",
        "data/postgresql.conf": "mine",
        "data/log/one": "mine",
        "audit.jsonl": "trail",
        "rekey/new/data/base/rows": "new",
        "rekey/new/data/postgresql.conf": "fresh",
        "rekey/new/data/log/two": "fresh",
        "rekey/ready": "",
    }
    for last in itertools.count():
        folder, steps = tmp_path / str(last), itertools.count()
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        Cluster(folder, "old", "pack", "nobody", "nobody").save()
        Cluster(folder / "rekey/new", "new", "pack", "nobody", "nobody").save()

        def interrupting(function, last=last, steps=steps):
            def step(*arguments, **options):
                if next(steps) == last:
                    raise KeyboardInterrupt
                return function(*arguments, **options)

            return step

        monkeypatch.setattr(switch.Server, "run", lambda *_, **__: False)
        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
            for owner, name in ((Path, "rename"), (Path, "replace"), (Path, "unlink"), (shutil, "rmtree")):
                patch.setattr(owner, name, interrupting(getattr(owner, name)))
            switch.settle(folder)
        was_cut_short = next(steps) > last
        switch.settle(folder)
        kept = {str(path.relative_to(folder)): path for path in folder.rglob("[!.c]*") if path.is_file()}
        assert {name: path.read_text() for name, path in kept.items()} == {
            "data/base/rows": "new",
            "data/postgresql.conf": "mine",
            "data/log/one": "mine",
            "earlier-key-1/audit.jsonl": "trail",
        }
        assert (Cluster.open(folder).signer, Cluster.open(folder / "earlier-key-1").signer) == ("new", "old")
        if not was_cut_short:
            break
    assert last > 8


def test_the_manual(tmp_path):
    try:
        run_page("docs/backups.md", tmp_path)
    finally:
        for name in ("db", "copy"):
            opreplay("db", "stop", tmp_path / name, status=None)
