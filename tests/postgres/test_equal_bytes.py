"""Two encryptions of one value have different bytes. Nothing may take them for different values."""

import pytest
from psycopg.errors import FeatureNotSupported

from support.twins import encrypted

ACTIONS = ["NO ACTION", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"]
# Counts the updates of children, which a needless CASCADE would make.
COUNTED = """
CREATE FUNCTION counted() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updates = OLD.updates + 1; RETURN NEW; END';
CREATE TRIGGER counted BEFORE UPDATE ON child FOR EACH ROW EXECUTE FUNCTION counted();
"""


def family(twins, type_, value, action):
    twins.run(
        f"CREATE TABLE parent (k {type_} PRIMARY KEY, note text);"
        f"CREATE TABLE child (k {type_} REFERENCES parent ON UPDATE {action}, updates int DEFAULT 0); {COUNTED}"
        f"INSERT INTO parent VALUES ({value}); INSERT INTO child VALUES ({value})"
    )


@pytest.mark.parametrize("action", ACTIONS)
def test_an_action_fires_only_if_the_key_changes(twins, action):
    family(twins, "enc_int4", "'7'::enc_int4", action)
    for statement in (
        "UPDATE parent SET k = '7'::enc_int4, note = 'b' WHERE k = '7'::enc_int4",
        "UPDATE parent SET k = k + '0'::enc_int4",
        "INSERT INTO parent VALUES ('7'::enc_int4) ON CONFLICT (k) DO UPDATE SET k = excluded.k",
        "MERGE INTO parent USING (SELECT '7'::enc_int4 n) v ON k = n WHEN MATCHED THEN UPDATE SET k = n",
    ):
        twins.run(statement)
        assert twins.agree("TABLE child") == [["7", "0"]]
    twins.agree("UPDATE parent SET k = '8'::enc_int4")
    twins.agree("TABLE child")


@pytest.mark.parametrize(
    ("type_", "value"),
    [
        ("enc_int8", "'7'::enc_int8"),
        ("enc_text", "'Zoë'::enc_text"),
        ("enc_date", "'2024-02-29'::enc_date"),
        ("enc_timestamp", "'2024-02-29T01:02:03'::enc_timestamp"),
        ("code", "'a'::enc_text"),
        ("enc_int4[]", "ARRAY['1'::enc_int4, NULL]"),
    ],
)
def test_every_type_whose_equal_values_are_the_same(twins, type_, value):
    twins.run("CREATE DOMAIN code AS enc_text")
    family(twins, type_, value, "SET NULL")
    twins.run(f"UPDATE parent SET k = {value}")
    assert twins.agree("SELECT k IS NULL, updates FROM child") == [["f", "0"]]


def test_keys_that_are_mixed_generated_partitioned_retyped_or_their_own_children(twins):
    twins.run("""
        CREATE TABLE parent (g int, k enc_int4, UNIQUE (g, k)) PARTITION BY LIST (g);
        CREATE TABLE one PARTITION OF parent FOR VALUES IN (1);
        CREATE TABLE child (g int, k enc_int4, FOREIGN KEY (g, k) REFERENCES parent (g, k) ON UPDATE SET NULL);
        CREATE TABLE two (dropped int, k enc_int4, g int); ALTER TABLE two DROP dropped;
        ALTER TABLE parent ATTACH PARTITION two FOR VALUES IN (2, 3);
        INSERT INTO parent VALUES (1, '7'::enc_int4), (2, '8'::enc_int4); INSERT INTO child TABLE parent;
        CREATE TABLE tree (s enc_text, key enc_text GENERATED ALWAYS AS (lower(s)) STORED UNIQUE,
                           above enc_text REFERENCES tree (key) ON UPDATE SET NULL);
        INSERT INTO tree (s, above) VALUES ('A'::enc_text, NULL), ('B'::enc_text, 'a'::enc_text)""")
    children = "SELECT * FROM child ORDER BY g"
    for change in ("k = k + '0'::enc_int4", "g = g"):
        twins.run(f"UPDATE parent SET {change}")
        assert twins.agree(children) == [["1", "7"], ["2", "8"]]
    twins.run("ALTER TABLE parent ALTER k TYPE enc_int8; UPDATE parent SET k = k * '1'::enc_int8")
    assert twins.agree(children) == [["1", "7"], ["2", "8"]]
    twins.run("UPDATE parent SET g = 3")
    assert twins.agree(children) == [[None, None]] * 2

    twins.run("UPDATE tree SET s = lower(s)")
    assert twins.agree("SELECT above FROM tree ORDER BY s") == [[None], ["a"]]


@pytest.mark.parametrize(("parent", "child"), [("int8", "int4"), ("decimal", "int8"), ("float8", "float4")])
def test_a_child_whose_key_has_a_narrower_type_can_be_updated(twins, parent, child):
    twins.run(
        f"CREATE TABLE parent (k enc_{parent} PRIMARY KEY); INSERT INTO parent VALUES ('7'::enc_{parent});"
        f"CREATE TABLE child (k enc_{child} REFERENCES parent, note text)"
    )
    twins.run(f"INSERT INTO child VALUES ('7'::enc_{child})")
    assert twins.agree("UPDATE child SET note = 'b'") == "UPDATE 1"
    assert twins.agree(f"UPDATE child SET k = '8'::enc_{child}") == "23503"


def test_a_row_whose_key_is_not_assigned_is_updated_without_the_key(twins):
    family(twins, "enc_int4", "'7'::enc_int4", "SET NULL")
    assert twins.keyless.execute("UPDATE parent SET note = 'b'").rowcount == 1


@pytest.mark.parametrize(("type_", "old", "new"), [("enc_decimal", "1.0", "1.00"), ("enc_float8", "0", "-0")])
def test_keys_that_can_be_equal_but_not_the_same_only_cascade(twins, type_, old, new):
    family(twins, type_, f"'{old}'::{type_}", "CASCADE")
    twins.run(f"UPDATE parent SET k = '{new}'::{type_}")
    assert twins.agree("SELECT k FROM child") == [[new]]
    for action in ("RESTRICT", "SET NULL", "SET DEFAULT"):
        with pytest.raises(FeatureNotSupported, match="ON UPDATE action would fire"):
            twins.keyed.execute(f"CREATE TABLE other (k {type_} REFERENCES parent ON UPDATE {action})")


def test_comparing_rows_by_their_bytes_is_refused(twins):
    suppress = "BEFORE UPDATE ON {} FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()"
    twins.run(f"CREATE TABLE t (a enc_int4); CREATE TABLE p (a int); CREATE TRIGGER s {suppress.format('p')}")
    for statement in (
        f"CREATE TRIGGER s {suppress.format('t')}",
        "ALTER TABLE p ADD b enc_text",
        "SELECT t *= t FROM t",
        "SELECT t *< ANY (ARRAY[t]) FROM t",
        "SELECT record_image_ne(x, x) FROM (SELECT a FROM t) x",
        "SELECT ROW(a, 1) *= ROW(a, 1)::record FROM t",
        "SELECT * FROM t ORDER BY t USING *<",
        "SELECT array_agg(a ORDER BY t USING *>) FROM t",
        "SELECT rank() OVER (ORDER BY t USING *<) FROM t",
        "CREATE TRIGGER s BEFORE UPDATE ON t FOR EACH ROW WHEN (old *<> new) EXECUTE FUNCTION tsvector_update_trigger()",
    ):
        with pytest.raises(FeatureNotSupported, match="compares bytes"):
            twins.keyed.execute(statement)
    twins.agree("SELECT p *= p FROM p")


def test_a_concurrent_refresh_leaves_the_right_rows(twins):
    twins.run("""
        CREATE TABLE t (g enc_text, a enc_int4);
        INSERT INTO t VALUES ('x'::enc_text, '1'::enc_int4), ('y'::enc_text, '2'::enc_int4), ('z'::enc_text, NULL);
        CREATE MATERIALIZED VIEW v AS SELECT upper(g) g, sum(a) FROM t GROUP BY 1; CREATE UNIQUE INDEX ON v (g);
        UPDATE t SET g = 'w'::enc_text WHERE a = '1'::enc_int4; REFRESH MATERIALIZED VIEW CONCURRENTLY v""")
    assert twins.agree("SELECT * FROM v ORDER BY g") == [["W", "1"], ["Y", "2"], ["Z", None]]


def test_equal_keys_meet_in_one_hash_partition(twins):
    twins.run("CREATE TABLE t (k enc_int4, s enc_text, PRIMARY KEY (k, s)) PARTITION BY HASH (k, s)")
    for n in range(3):
        twins.run(f"CREATE TABLE t{n} PARTITION OF t FOR VALUES WITH (MODULUS 3, REMAINDER {n})")
    twins.run("INSERT INTO t VALUES " + ", ".join(f"('{n}'::enc_int4, 'a'::enc_text)" for n in range(60)))
    assert twins.agree("INSERT INTO t VALUES ('5'::enc_int4, 'a'::enc_text)") == "23505"
    assert twins.agree("SELECT count(DISTINCT tableoid) FROM t") == [["3"]]
    twins.run("UPDATE t SET s = 'b'::enc_text")
    one = "SELECT * FROM t WHERE k = '5'::enc_int4 AND s = 'b'::enc_text"
    assert twins.agree(one) == [["5", "b"]]
    assert "Append" not in str(twins.keyed.execute(encrypted(f"EXPLAIN {one}")).fetchall())
    twins.keyless.execute("VACUUM ANALYZE t")
