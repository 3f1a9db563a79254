"""VACUUM and ANALYZE need no key, and harm no index."""

import re

import pytest
from psycopg.errors import FeatureNotSupported, InsufficientPrivilege

from support.clusters import recording
from support.twins import encrypted

CONTAINERS = """
CREATE DOMAIN code AS enc_text;
CREATE TYPE pair AS (n int, s enc_text);
CREATE TYPE span AS RANGE (subtype = enc_text);
CREATE TABLE t (id int, g int, s enc_text, c code, list enc_text[], codes code[], p pair, r span, m span_multirange)
    WITH (autovacuum_enabled = off);
"""
TAGS = "CREATE TABLE t (id int, tags enc_int4[]) WITH (autovacuum_enabled = off)"
WITH_THREE = "SELECT count(*) FROM t WHERE tags @> ARRAY['3'::enc_int4]"


def fill_containers(twins, count, width):
    """Each value comes three times, so that some B-tree pages are told apart only by their rows' places."""
    rows = ", ".join(f"({n}, '{n // 3:0{width}}'::enc_text)" for n in range(count))
    twins.keyed.execute(CONTAINERS)
    twins.keyed.execute(
        encrypted(
            "INSERT INTO t SELECT id, id % 2, s, s, ARRAY[s], ARRAY[s::code], (1, s)::pair, span(s, NULL), "
            f"span_multirange(span(s, NULL)) FROM (VALUES {rows}) v (id, s)"
        )
    )


def add_tags(twins):
    twins.run("INSERT INTO t VALUES " + ", ".join(f"({n}, ARRAY['{n % 7}'::enc_int4])" for n in range(49)))


def notices_of(connection):
    notices = []
    connection.add_notice_handler(
        lambda each: notices.append(f"{each.message_primary} {each.message_detail}")
    )
    return notices


def test_the_empty_pages_of_every_kind_of_b_tree_are_freed_with_no_call(cluster, twins, tmp_path):
    keys = [
        "s DESC",
        "g, s DESC, id",
        "c DESC",
        "upper(s) DESC",
        "list",
        "codes",
        "p",
        "r",
        "m",
        "s DESC, list",
    ]
    fill_containers(twins, 450, 400)
    for number, key in enumerate(keys):
        twins.keyed.execute(f"CREATE INDEX i{number} ON t ({key}) WITH (fillfactor = 30)")
    twins.superuser.execute("CREATE EXTENSION amcheck; SET client_min_messages = log")
    twins.keyed.execute("DELETE FROM t WHERE id BETWEEN 30 AND 420")
    notices = notices_of(twins.superuser)
    with recording(cluster, tmp_path / "log") as logs:
        twins.superuser.execute("VACUUM (VERBOSE, PARALLEL 0) t")
    assert sum(log.calls for log in logs) == 0
    freed = re.findall(r'index "i\d+": pages: \d+ in total, (\d+) newly deleted', str(notices))
    assert len(freed) == len(keys)
    assert min(map(int, freed)) > 50
    assert "re-find" not in str(notices)
    for number in range(len(keys)):
        twins.superuser.execute(f"SELECT bt_index_parent_check('i{number}', false, true)")


@pytest.mark.parametrize(
    "create",
    [
        "CREATE INDEX i ON t USING gin (tags)",
        "CREATE INDEX CONCURRENTLY i ON t USING gin (tags)",
        "CREATE INDEX i ON t USING gin (tags) WITH (fastupdate = off); ALTER INDEX i RESET (fastupdate)",
        "CREATE INDEX i ON t USING gin ((ARRAY[id]), tags)",
        "SET session_replication_role = replica; CREATE INDEX i ON t USING gin (tags)",
    ],
)
def test_a_gin_index_finds_its_rows_after_vacuum(twins, create):
    twins.run(TAGS)
    twins.superuser.execute(create)
    add_tags(twins)
    twins.run("DELETE FROM t WHERE id = 0; SET enable_seqscan = off")
    twins.keyless.execute("VACUUM t")
    assert "Index Scan on i" in str(twins.on_encrypted(f"EXPLAIN {WITH_THREE}"))
    assert twins.agree(WITH_THREE) == [["7"]]


def test_copies_of_a_gin_index_have_no_pending_list_either(twins):
    twins.run(
        "CREATE TABLE t (id int, tags enc_int4[]) PARTITION BY RANGE (id); CREATE INDEX ON t USING gin (tags);"
        "CREATE TABLE part PARTITION OF t DEFAULT; CREATE TABLE copy (LIKE t INCLUDING ALL);"
        "CREATE TABLE other (tags int[]); CREATE INDEX ON other USING gin (tags)"
    )
    twins.keyed.execute("REINDEX TABLE CONCURRENTLY part")
    options = "SELECT relname, reloptions FROM pg_class WHERE relkind = 'i' AND relnamespace = 'hidden'::regnamespace"
    assert dict(twins.keyed.execute(options).fetchall()) == {
        "part_tags_idx": ["fastupdate=off"],
        "copy_tags_idx": ["fastupdate=off"],
        "other_tags_idx": None,
    }


def test_a_pending_list_gets_true_comparisons_or_none(twins):
    twins.run(TAGS)
    twins.keyed.execute("SET opreplay.guards = off; CREATE INDEX i ON t USING gin (tags) WITH (fastupdate)")
    add_tags(twins)
    twins.run("SET enable_seqscan = off")
    with pytest.raises(InsufficientPrivilege):
        twins.keyless.execute("VACUUM t")
    assert twins.agree(WITH_THREE) == [["7"]]
    twins.keyed.execute("VACUUM t")
    assert twins.agree(WITH_THREE) == [["7"]]


def test_indexes_that_vacuum_could_not_keep_are_refused_and_leave_nothing(twins):
    twins.keyed.execute(CONTAINERS + "CREATE INDEX accepted ON t USING gin (list)")
    for statement, why in {
        "CREATE INDEX ON t USING gin (list) WITH (fastupdate = on)": "pending list",
        "CREATE INDEX CONCURRENTLY ON t USING gin (codes) WITH (fastupdate)": "pending list",
        "CREATE TABLE u (LIKE t) PARTITION BY LIST (g); CREATE INDEX ON u USING gin (list) WITH (fastupdate)": (
            "pending list"
        ),
        "ALTER INDEX accepted SET (fastupdate = on)": "pending list",
        "CREATE INDEX ON t USING brin (id) WHERE s > 'a'::enc_text": "BRIN",
        "CREATE INDEX CONCURRENTLY ON t USING brin (id) WHERE s > 'a'::enc_text": "BRIN",
        "CREATE INDEX ON t USING brin (((s = c)::int))": "BRIN",
        "CREATE INDEX ON t USING brin (r)": "BRIN",
        "CREATE INDEX ON t USING brin (span(s, s))": "BRIN",
        "CREATE INDEX ON t (list DESC)": "DESC",
        "CREATE UNIQUE INDEX ON t (id, p DESC)": "DESC",
        "CREATE INDEX ON t ((ARRAY[s]) DESC)": "DESC",
        "ALTER TABLE t ADD EXCLUDE (r DESC WITH =)": "DESC",
        "CREATE INDEX ON t (p record_image_ops)": "compares bytes",
        "CREATE TABLE u (a int[]); CREATE INDEX ON u (a DESC); ALTER TABLE u ALTER a TYPE enc_int4[] USING NULL": "DESC",
    }.items():
        with pytest.raises(FeatureNotSupported, match=why):
            twins.keyed.execute(encrypted(statement))
    assert twins.on_encrypted("SELECT indexname FROM pg_indexes WHERE schemaname = 'hidden'") == [
        ["accepted"]
    ]
    twins.keyed.execute("CREATE INDEX ON t USING brin (id) WHERE s IS NOT NULL")
    assert twins.on_encrypted("SELECT * FROM hazards()") == []


def test_analyze_without_the_key_skips_what_holds_ciphertext_and_keeps_its_statistics(twins):
    fill_containers(twins, 30, 2)
    twins.keyed.execute(
        "CREATE STATISTICS lowered ON (lower(s)) FROM t; CREATE STATISTICS both_ ON g, s FROM t;"
        "CREATE STATISTICS listed ON (ARRAY[s]), id FROM t; CREATE INDEX ON t (upper(s), (ARRAY[s]));"
        "CREATE TYPE late AS (n int); ALTER TABLE t ADD late late; ALTER TYPE late ADD ATTRIBUTE s enc_text;"
        "UPDATE t SET late = (1, s)"
    )
    statistics = "SELECT attname, s::text FROM pg_stats s WHERE schemaname = 'hidden'"
    twins.keyless.execute("ANALYZE t")
    assert set(dict(twins.keyless.execute(statistics).fetchall())) == {"id", "g"}

    twins.keyed.execute("ANALYZE t")
    gathered = dict(twins.keyless.execute(statistics).fetchall())
    assert set(gathered) == {"id", "g", "s", "c", "list", "codes", "p", "r", "m", "late", "upper", "array"}
    elements = "SELECT cardinality(most_common_elem_freqs) > 9 FROM pg_stats WHERE attname = 'list'"
    assert twins.on_encrypted(elements) == [["t"]]
    twins.keyless.execute("VACUUM ANALYZE t")
    assert dict(twins.keyless.execute(statistics).fetchall()) == gathered


@pytest.mark.parametrize("command", ["VACUUM FULL t", "CLUSTER t USING i", "REINDEX TABLE t"])
def test_rebuilding_needs_the_key_and_changes_nothing_without_it(twins, command):
    twins.run(
        f"{TAGS}; CREATE INDEX i ON t (tags); CREATE INDEX ON t USING gin (tags); SET enable_seqscan = off"
    )
    add_tags(twins)
    with pytest.raises(InsufficientPrivilege):
        twins.keyless.execute(command)
    assert twins.agree(WITH_THREE) == [["7"]]
    twins.run(command)
    assert twins.agree(WITH_THREE) == [["7"]]
