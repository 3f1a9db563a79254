"""A ciphertext never becomes text in silence."""

import psycopg
import pytest
from psycopg.errors import FeatureNotSupported

from support.clusters import ciphertext

ANN = ciphertext("text", "Ann")
SCHEMA = f"""
CREATE DOMAIN words AS text; CREATE DOMAIN code AS enc_text; CREATE TYPE pair AS (n int, s enc_text);
CREATE TABLE t (i int, s enc_text, c code, list enc_text[], p pair, note text, notes text[]);
CREATE TABLE empty (LIKE t);
INSERT INTO t VALUES (1, '{ANN}', '{ANN}', '{{{ANN}}}', '(1,{ANN})', 'a');
"""
TEXTS = [
    "concat(s, '!')",
    "concat_ws(',', i, c)",
    "format('%s', list)",
    "format('%s', VARIADIC list)",
    "quote_literal(s)",
    "note || s",
    "array_to_string(list, ',')",
    "to_json(s)",
    "to_jsonb(p)",
    "row_to_json(t)",
    "row_to_json(ROW(i, ROW(s)))",
    "jsonb_build_object('s', s)",
    "json_agg(s)",
    "json_agg(t) OVER ()",
    "to_json(array_agg(ROW(s)))",
    "xmlelement(NAME s, s)",
    "xmlforest(s)",
    "record_out(p)",
    "(SELECT json_agg(x) FROM (SELECT i, s) x)",
    "(SELECT to_json(r) FROM (SELECT ROW(s) r) x)",
    "(WITH w AS (SELECT ROW(s) r) SELECT (SELECT to_json(w)) FROM w)",
    "(WITH RECURSIVE w AS (SELECT s, NULL::text j UNION ALL SELECT s, concat(w) FROM w) SELECT 1)",
    "(SELECT to_json(j) FROM (empty JOIN (SELECT 1) y ON true) j)",
    "(SELECT to_json(v) FROM (VALUES (1, s)) v)",
    "(SELECT to_json(u) FROM unnest(list, notes) u)",
    "(SELECT to_json(u) FROM (SELECT s UNION ALL SELECT s) u)",
]
TEXTS_SINCE_16 = ["JSON_OBJECT('s': s)", "JSON_ARRAY(i, p)", "JSON_ARRAYAGG(s)", "JSON_ARRAY(SELECT s)"]
WRITES = [
    "ALTER TABLE t ALTER s TYPE text",
    "ALTER TABLE empty ALTER s TYPE varchar(20)",
    "ALTER TABLE t ALTER c TYPE words",
    "ALTER TABLE t ALTER list TYPE text[]",
    "ALTER TABLE t ALTER p TYPE text",
    "ALTER TABLE t ALTER s TYPE text USING s::text",
    "ALTER TABLE t ALTER i TYPE bigint, ALTER note TYPE name USING s",
    "ALTER TABLE t ALTER s TYPE jsonb USING to_jsonb(s)",
    "UPDATE t SET note = s",
    "UPDATE t SET notes = list",
    "UPDATE t SET notes[1] = p",
    "UPDATE t SET note = s::text",
    "DELETE FROM t WHERE s::text <> 'Ann'",
    "INSERT INTO empty (note) SELECT s FROM empty",
    "WITH w AS (UPDATE t SET note = s::varchar RETURNING 1) SELECT 1",
    "MERGE INTO t USING empty e ON true WHEN MATCHED THEN UPDATE SET note = e.s",
    "EXPLAIN ANALYZE UPDATE t SET note = s",
    "PREPARE later AS UPDATE t SET note = s",
    "CREATE TABLE u AS SELECT s::text FROM t",
    "SELECT s::text INTO u FROM t",
    "CREATE VIEW v AS SELECT s::text FROM t",
    "CREATE MATERIALIZED VIEW v AS SELECT t::text FROM t",
    "ALTER TABLE t ADD g text GENERATED ALWAYS AS (s) STORED",
    f"ALTER TABLE t ALTER note SET DEFAULT '{ANN}'::enc_text",
    "ALTER TABLE t ADD CHECK (s::text <> '')",
    "ALTER DOMAIN code ADD CHECK (VALUE::text <> '')",
    f"CREATE DOMAIN d AS text DEFAULT '{ANN}'::enc_text",
    f"ALTER DOMAIN words SET DEFAULT '{ANN}'::enc_text",
    "CREATE UNIQUE INDEX ON t ((s::text))",
    "CREATE INDEX ON t (i) WHERE s::text = 'Ann'",
    "CREATE TABLE u (s enc_text) PARTITION BY LIST ((s::text))",
    "CREATE POLICY p ON t USING (s::text = current_user)",
    "CREATE RULE r AS ON INSERT TO t DO INSERT INTO empty (note) VALUES (new.s)",
    "CREATE FUNCTION f(s enc_text) RETURNS text RETURN concat(s)",
    "CREATE FUNCTION f(s enc_text) RETURNS text LANGUAGE sql AS 'SELECT s::text'",
    "CREATE FUNCTION f(s enc_text) RETURNS text LANGUAGE sql AS 'SELECT s'; SELECT f(s) FROM t",
    "DO 'DECLARE x text; BEGIN SELECT s INTO x FROM t; END'",
    "DO 'DECLARE x text; BEGIN x := (SELECT p FROM t); END'",
    "CREATE FUNCTION f(s enc_text) RETURNS varchar LANGUAGE plpgsql AS 'BEGIN RETURN s; END'; SELECT f(s) FROM t",
    "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.note := to_json(NEW); RETURN NEW; END';"
    "CREATE TRIGGER f BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f(); UPDATE t SET i = 2",
    "COPY (SELECT concat(s) FROM t) TO STDOUT",
    "DECLARE d CURSOR FOR SELECT concat(s) FROM t",
]
HARMLESS = [
    "SELECT array_dims(list), pg_typeof(s)::text, (p).n::text, concat(i, s IS NULL), to_json((t).note) FROM t",
    "SELECT json_agg(i ORDER BY s), string_agg(note, ',' ORDER BY s) FROM t",
    "SELECT to_json(array_agg(ROW(i) ORDER BY s)), to_json(array_agg(DISTINCT ROW(i))) FROM t",
    "SELECT to_json(x) FROM (SELECT i FROM t ORDER BY s) x",
    "SELECT to_json(r) FROM (SELECT ROW(i) r, s FROM t) x",
    "UPDATE t SET note = CASE s WHEN c THEN 'same' END, c = s, list = ARRAY[c], p = (2, s)",
    "ALTER TABLE t ALTER s TYPE code, ALTER i TYPE text, ALTER note TYPE boolean USING s = c",
    "ALTER TABLE t ALTER s TYPE text USING NULL",
    "ALTER TABLE IF EXISTS missing ALTER s TYPE text",
]


def error_of(connection, statement):
    try:
        with connection.transaction(force_rollback=True):
            connection.execute(statement)
    except psycopg.Error as error:
        return error.diag.message_primary or str(error)
    return "none"


def test_every_silent_route_is_refused(owner):
    owner.execute(SCHEMA)
    texts = TEXTS + (TEXTS_SINCE_16 if owner.info.server_version >= 160000 else [])
    errors = {each: error_of(owner, each) for each in [*WRITES, *(f"SELECT {text} FROM t" for text in texts)]}
    assert {each: error for each, error in errors.items() if "hex of its ciphertext" not in error} == {}


def test_what_makes_no_text_of_a_ciphertext_is_accepted(owner):
    owner.execute(SCHEMA)
    assert {each: error_of(owner, each) for each in HARMLESS} == dict.fromkeys(HARMLESS, "none")


def test_a_session_without_the_key_is_refused_from_its_first_statement(cluster, owner):
    owner.execute(SCHEMA)
    with psycopg.connect(cluster.url()) as keyless, pytest.raises(FeatureNotSupported, match=r"concat\(\)"):
        keyless.execute("UPDATE t SET note = concat(s)")


def test_hex_can_be_asked_for(owner):
    owner.execute(SCHEMA)
    shown = owner.execute("SELECT s::text, c::varchar, list::text[], p::text FROM t").fetchall()
    assert shown == [(ANN, ANN, [ANN], f"(1,{ANN})")]
    owner.execute("SET opreplay.guards = off; UPDATE t SET note = s; ALTER TABLE t ALTER s TYPE text")
    assert owner.execute("SELECT note, s, concat(c) FROM t").fetchall() == [(ANN, ANN, ANN)]
