"""Objects that were there before the guards, and subscribers, which have no key."""

import time

import psycopg

from opreplay_database import service
from opreplay_database.client import Connection
from opreplay_database.connect import connect
from opreplay_database.packaging import Extension
from support.cli import opreplay
from support.clusters import running
from support.logs import KEY, key_file
from support.twins import encrypted

TRIGGER = 'ALTER EVENT TRIGGER "opreplay after command"'
# The server's user may not enter the test's folders from above, so it starts from its data folder.
OWN_SERVER = "host=/proc/self/cwd/../run port=5432 user=postgres dbname=opreplay"
UNGUARDED = """
CREATE TYPE pair AS (n int, a enc_int4);
CREATE TABLE parent (k enc_int4 PRIMARY KEY, d enc_decimal UNIQUE);
CREATE TABLE t (k enc_int4 REFERENCES parent ON UPDATE SET NULL, tags enc_int4[], p pair, id int,
                d enc_decimal REFERENCES parent (d) ON UPDATE SET NULL);
CREATE INDEX tagged ON t USING gin (tags);
CREATE INDEX backwards ON t (tags DESC);
CREATE INDEX summary ON t USING brin (id) WHERE k > k;
CREATE VIEW shown AS SELECT k::text FROM t;
INSERT INTO parent VALUES ('7'::enc_int4);
INSERT INTO t VALUES ('7'::enc_int4, ARRAY['3'::enc_int4], (1, '3'::enc_int4))
"""


def test_an_update_adapts_what_it_can_and_db_start_names_the_rest(cluster, database_pack, twins, tmp_path):
    key = key_file(tmp_path)

    def warnings():
        said = opreplay("db", "start", cluster.folder, "--key", key, "--admin").stderr
        return said, [
            line.split(": ")[1] for line in said.splitlines() if "hidden." in line and "warning" in line
        ]

    with twins.superuser.transaction():
        twins.superuser.execute(
            f"{TRIGGER} DISABLE; SET LOCAL ROLE owner; {encrypted(UNGUARDED)}; RESET ROLE"
        )
    twins.superuser.execute(Extension.of(database_pack).script)

    said, named = warnings()
    assert named == [
        "constraint t_d_fkey on table hidden.t",
        "index hidden.backwards",
        "index hidden.summary",
        "index hidden.tagged",
        "rule _RETURN on view hidden.shown",
    ]
    assert "REINDEX INDEX hidden.tagged" in said
    query = "SELECT k FROM t WHERE tags @> ARRAY['3'::enc_int4]"
    twins.keyed.execute("SET enable_seqscan = off")
    assert "tagged" not in str(twins.on_encrypted(f"EXPLAIN {query}"))
    twins.on_encrypted("UPDATE parent SET k = '7'::enc_int4")
    assert twins.on_encrypted(query) == [["7"]]

    for remedy in ("DROP INDEX backwards", "DROP INDEX summary", "ALTER TABLE t DROP CONSTRAINT t_d_fkey"):
        twins.keyed.execute(remedy)
    twins.keyless.execute("VACUUM ANALYZE t")
    twins.keyed.execute("REINDEX INDEX tagged; DROP VIEW shown")
    assert warnings()[1] == []
    assert "tagged" in str(twins.on_encrypted(f"EXPLAIN {query}"))
    assert twins.on_encrypted(query) == [["7"]]


def await_rows(client, query, wanted):
    deadline = time.monotonic() + 120
    while client.execute(query).fetchall() != wanted:
        assert time.monotonic() < deadline, query
        time.sleep(0.1)


def test_a_subscriber_takes_encrypted_rows_and_is_warned_of_what_stalls_it(database_pack, tmp_path):
    with running(tmp_path, database_pack, admin=True) as cluster:
        with (tmp_path / "data/postgresql.conf").open("a") as settings:
            settings.write("wal_level = logical\nwal_retrieve_retry_interval = 200\n")
        # The subscription logs in as the server's own user.
        (tmp_path / "pg_hba.conf").write_text("local all all trust\n")
        service.server_of(cluster).stop()
        service.server_of(cluster).start()
        address = psycopg.conninfo.make_conninfo(cluster.url("postgres"), dbname="template1")
        with (
            connect(cluster, KEY, "postgres") as publisher,
            psycopg.connect(address, autocommit=True) as subscriber,
        ):
            for connection in (publisher, subscriber):
                connection.execute("CREATE TABLE t (id int PRIMARY KEY, s enc_text)")
            publisher.execute("CREATE PUBLICATION p FOR TABLE t; CREATE INDEX ON t (s)")
            publisher.execute("SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
            warned = []
            subscriber.add_notice_handler(lambda notice: warned.append(notice.message_primary))
            subscriber.execute("CREATE INDEX stalling ON t (s)")
            subscriber.execute(
                f"CREATE SUBSCRIPTION s CONNECTION '{OWN_SERVER}' PUBLICATION p "
                "WITH (create_slot = off, copy_data = off)"
            )
            assert warned == [
                "index public.stalling: a subscription has no key, so it cannot write the rows of public.t"
            ]
            Connection(publisher, KEY).execute(
                "INSERT INTO t VALUES (1, 'a'), (2, 'b'); UPDATE t SET s = 'c' WHERE s = 'a'; DELETE FROM t WHERE id = 2"
            )
            client = Connection(subscriber, KEY)
            await_rows(client, "SELECT apply_error_count > 0 FROM pg_stat_subscription_stats", [(True,)])
            subscriber.execute("DROP INDEX stalling")
            await_rows(client, "SELECT id, s FROM t", [(1, "c")])
