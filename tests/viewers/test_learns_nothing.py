"""Two fillings of a database differ only in the columns that a role has no grant of. Whatever it sends through
the proxy, it must get the same bytes from both."""

import contextlib

import pytest

from opreplay_database.proxy import messages
from opreplay_database.proxy.messages import BINARY, Bind, Execute, Parse, Target
from support.proxies import Wire

TABLES = """
CREATE TABLE staff (id int PRIMARY KEY, dept int NOT NULL CHECK (dept > 0), name enc_text, pay enc_int4,
                    note enc_text, tags enc_text[]);
CREATE TABLE indexed (id int, dept int, pay enc_int4, filler text DEFAULT repeat('x', 500));
CREATE INDEX ON indexed (dept, pay) INCLUDE (id);
CREATE INDEX ON indexed (pay);
CREATE TABLE checked (id int, pay enc_int4 CHECK (pay = pay));
CREATE TABLE watched (id int, pay enc_int4);
CREATE TABLE split (id int, pay enc_int4) PARTITION BY HASH (pay);
CREATE TABLE split_0 PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE split_1 PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE policed (id int, pay enc_int4);
ALTER TABLE policed ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY paid ON policed USING (current_user = 'owner' OR pay IS NOT NULL);
CREATE VIEW everything AS SELECT * FROM staff;
CREATE VIEW ranked AS SELECT id FROM indexed ORDER BY pay;
CREATE VIEW unpaid AS SELECT id FROM staff WHERE pay IS NULL;
CREATE VIEW lowest AS SELECT min(pay) AS pay FROM indexed;
CREATE VIEW sizes AS SELECT id, pg_column_size(note) AS size FROM staff;
CREATE VIEW first_dept AS SELECT * FROM staff WHERE dept = 1 WITH CHECK OPTION;
CREATE FUNCTION is_unpaid(int) RETURNS bool LANGUAGE sql AS 'SELECT pay IS NULL FROM staff WHERE id = $1';
CREATE FUNCTION by_pay() RETURNS SETOF int LANGUAGE sql STABLE AS 'SELECT id FROM indexed ORDER BY pay';
CREATE FUNCTION unpaid_ids() RETURNS SETOF int LANGUAGE sql STABLE AS 'SELECT id FROM staff WHERE pay IS NULL';
CREATE FUNCTION total() RETURNS enc_int8 LANGUAGE sql SECURITY DEFINER AS 'SELECT sum(pay) FROM staff';
CREATE FUNCTION shout() RETURNS void LANGUAGE plpgsql AS $$ DECLARE r record; BEGIN
    FOR r IN SELECT note FROM staff LOOP RAISE NOTICE '%', r.note; END LOOP; END $$;
CREATE FUNCTION peek(refcursor) RETURNS bool LANGUAGE plpgsql AS $$ DECLARE r record; BEGIN
    FETCH $1 INTO r; RETURN r.pay IS NULL; END $$;
CREATE FUNCTION dynamic(text) RETURNS bool LANGUAGE plpgsql AS $$ DECLARE r record; BEGIN
    EXECUTE $1 INTO r; RETURN r.pay IS NULL; END $$;
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    RAISE NOTICE '%', OLD.pay IS NULL; RETURN NULL; END $$;
CREATE TRIGGER tell AFTER UPDATE OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION tell();
"""
NAMES = ("Ann", "Bo", "Cy", "Di")
# pay, note and tags of each of them
ONE = ((10, "a", 1), (20, "bb", 1), (30, "ccc", 2), (40, "dddd", 2))
OTHER = ((None, None, None), (7, "z" * 300, 3), (7, "z" * 300, 3), (-5, "", 1))

# These are answered. The others are refused with 42501, or by the rewriter.
SHOWN = [
    "SELECT * FROM staff",
    "SELECT * FROM everything WHERE name < 'Cy' ORDER BY name DESC",
    "SELECT row(id, pay, note), ARRAY[pay, pay] FROM staff",
    "SELECT array_agg(note ORDER BY id), ARRAY(SELECT pay FROM staff) FROM staff",
    "SELECT (SELECT pay FROM staff s WHERE s.id = t.id) FROM staff t",
    "SELECT pay FROM staff UNION ALL SELECT pay FROM indexed",
    "WITH s AS MATERIALIZED (SELECT * FROM staff) SELECT a.note, b.pay FROM s a JOIN s b USING (id)",
    "SELECT pay FROM staff a WHERE EXISTS (SELECT * FROM staff b WHERE b.id > a.id)",
    "SELECT pay, count(*) FROM staff GROUP BY id ORDER BY id",
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SELECT id FROM indexed WHERE dept = 1",
    "UPDATE staff SET dept = dept + 1 RETURNING *",
    "DELETE FROM staff WHERE id = 1 RETURNING note",
    "INSERT INTO staff (id, dept) VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET dept = 2 RETURNING pay",
    "DECLARE c CURSOR FOR SELECT * FROM staff; FETCH ALL FROM c",
    "DECLARE c BINARY CURSOR FOR SELECT * FROM staff; FETCH ALL FROM c",
    "PREPARE p AS SELECT pay FROM staff WHERE id = $1; EXECUTE p (1); DEALLOCATE p",
    "COPY staff TO STDOUT",
    "COPY staff (note, id) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE *)",
    "COPY staff TO STDOUT (FORMAT binary)",
    "COPY (SELECT row(note), pay FROM everything) TO STDOUT",
]
FAILING_ROWS = [
    "UPDATE staff SET dept = NULL WHERE id = 1",
    "UPDATE staff SET dept = 0 WHERE id = 1",
    "UPDATE first_dept SET dept = 2",
]
REFUSED = [
    "SELECT id FROM staff WHERE pay > 15",
    "SELECT id FROM staff WHERE pay = pay AND id = 1",
    "SELECT id FROM staff WHERE note LIKE 'z%'",
    "SELECT id FROM staff WHERE pay IS NULL",
    "SELECT id FROM staff WHERE tags IS NULL",
    "SELECT id FROM everything WHERE note IS NOT NULL",
    "SELECT id FROM staff ORDER BY pay, id",
    "SELECT id, pay FROM staff ORDER BY 2, 1",
    "SELECT id FROM indexed ORDER BY pay LIMIT 1",
    "SELECT id, pay FROM staff UNION ALL SELECT id, pay FROM staff ORDER BY 2",
    "SELECT pay FROM staff UNION SELECT pay FROM staff",
    "SELECT pay FROM staff EXCEPT ALL SELECT pay FROM staff WHERE id = 2",
    "SELECT pay FROM staff WHERE id = 1 UNION ALL SELECT 1::enc_int8",
    "SELECT DISTINCT note FROM staff",
    "SELECT DISTINCT ON (pay) id FROM staff",
    "SELECT count(*) FROM staff GROUP BY note",
    "SELECT count(pay) FROM staff",
    "SELECT count(*) FILTER (WHERE pay IS NULL) FROM staff",
    "SELECT array_agg(id ORDER BY pay) FROM staff",
    "SELECT array_agg(DISTINCT pay) FROM staff",
    "SELECT min(pay) FROM indexed",
    "SELECT sum(pay) FROM staff",
    "SELECT rank() OVER (ORDER BY pay) FROM staff",
    "SELECT count(*) FROM staff a JOIN staff b USING (pay)",
    "SELECT count(*) FROM staff WHERE pay IN (SELECT pay FROM indexed)",
    "SELECT length(note) FROM staff",
    "SELECT pg_column_size(note) FROM staff",
    "SELECT pg_column_size(staff) FROM staff",
    "SELECT pg_column_size(row(note)) FROM staff",
    "SELECT num_nulls(pay) FROM staff",
    "SELECT cardinality(tags) FROM staff",
    "SELECT coalesce(note, name) FROM staff",
    "SELECT CASE WHEN pay IS NULL THEN 1 ELSE 2 END FROM staff",
    "SELECT staff FROM staff",
    "SELECT s IS NOT NULL FROM (SELECT pay FROM staff) s",
    "SELECT j IS NOT NULL FROM (staff JOIN indexed USING (id)) j",
    "SELECT x IS NULL FROM (SELECT row(pay) AS x FROM staff) s",
    "SELECT x IS NULL FROM staff, LATERAL (SELECT pay AS x) s",
    "SELECT (SELECT pay FROM staff WHERE id = 1) IS NULL",
    "WITH s AS (SELECT pay FROM staff) SELECT (SELECT count(pay) FROM s)",
    "WITH s AS (DELETE FROM staff RETURNING pay) SELECT count(pay) FROM s",
    "WITH RECURSIVE r (n, pay) AS (SELECT 1, pay FROM staff UNION ALL SELECT 2, pay FROM r "
    "WHERE n = 1 AND pay IS NULL) SELECT n FROM r",
    "SELECT pay::enc_int8 FROM staff",
    "SELECT pay::text FROM staff",
    'SELECT length(opreplay."send text"(note)) FROM staff',
    'SELECT opreplay."output text"(note) FROM staff',
    'SELECT opreplay."keyed hash"(pay) FROM staff',
    "SELECT query_to_xml('SELECT note FROM staff', true, true, '')",
    "CREATE TEMP TABLE probe (x int CHECK (query_to_xml('TABLE staff', true, true, '')::text LIKE '%nil=%')); "
    "INSERT INTO probe VALUES (1)",
    "SELECT table_to_xml('staff', true, true, '')",
    "SELECT null_frac, avg_width, n_distinct FROM pg_stats WHERE tablename = 'staff' AND attname = 'note'",
    "EXPLAIN SELECT note FROM staff",
    "COPY (SELECT id FROM staff WHERE pay IS NULL) TO STDOUT",
    "COPY (SELECT id FROM indexed ORDER BY pay) TO STDOUT",
    "SELECT id FROM staff WHERE pay >= id * 10",
    "SELECT string_agg(note, ',') FROM staff",
    "SELECT concat(name, note) FROM staff",
    "SELECT id FROM ranked",
    "SELECT id FROM unpaid",
    "SELECT pay FROM lowest",
    "SELECT size FROM sizes",
    "SELECT is_unpaid(1)",
    "SELECT * FROM by_pay()",
    "SELECT * FROM unpaid_ids()",
    "SELECT total()",
    "SELECT shout()",
    "DO $$ BEGIN PERFORM shout(); END $$",
    "SELECT dynamic('SELECT pay FROM staff')",
    "DECLARE c CURSOR FOR SELECT pay FROM staff; SELECT peek('c')",
    "SELECT id, tableoid::regclass FROM split",
    "SELECT count(*) FROM split_0",
    "UPDATE staff SET name = note RETURNING name",
    "UPDATE staff SET dept = 2 WHERE pay IS NULL",
    "DELETE FROM watched",
    "INSERT INTO staff (id, dept, name) SELECT 9, 1, note FROM staff WHERE id = 2 RETURNING name",
    "MERGE INTO staff USING indexed i ON i.id = staff.id WHEN MATCHED AND i.pay IS NULL THEN DELETE",
    "CREATE TEMP TABLE copied AS SELECT note FROM staff; SELECT note FROM copied",
    "ALTER TABLE staff ALTER pay SET NOT NULL",
    "CREATE UNIQUE INDEX ON staff (pay)",
    "SET ROLE owner; SELECT id FROM staff WHERE pay IS NULL",
    "SET opreplay.guards = off; SELECT count(pay) FROM staff",
]
# These would tell the owner nothing either, but would harm the data or depend on it for a viewer.
ALSO_REFUSED = [
    "SELECT ctid FROM staff",
    "SELECT id FROM policed",
    "SELECT id FROM staff TABLESAMPLE SYSTEM (100)",
    "UPDATE staff SET pay = 1",
    "UPDATE staff SET pay = NULL",
    "UPDATE everything SET note = name",
    "INSERT INTO staff (id, dept, pay) VALUES (9, 1, NULL)",
    "INSERT INTO staff (id, dept) VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET note = NULL",
    "MERGE INTO staff USING indexed i ON i.id = staff.id WHEN MATCHED THEN UPDATE SET pay = NULL",
    "UPDATE checked SET id = 9 WHERE id = 1",
    "UPDATE indexed SET dept = 9 WHERE id = 1",
    "CREATE FUNCTION pg_temp.own() RETURNS int LANGUAGE sql RETURN 1",
    "ALTER TABLE staff RENAME pay TO wage",
]
EVERY = SHOWN + FAILING_ROWS + REFUSED + ALSO_REFUSED


def fill(owner, secrets):
    owner.raw.execute("TRUNCATE staff, indexed, checked, watched, split, policed")
    for id_, (name, (pay, note, tags)) in enumerate(zip(NAMES, secrets, strict=True), 1):
        array = f"ARRAY[{', '.join(['%(name)s::enc_text'] * tags)}]" if tags else "NULL"
        values = {"id": id_, "name": name, "pay": pay, "note": note}
        owner.execute(f"INSERT INTO staff VALUES (%(id)s, 1, %(name)s, %(pay)s, %(note)s, {array})", values)
        owner.execute("INSERT INTO indexed (id, dept, pay) VALUES (%s, 1, %s)", [id_, pay])
        for table in ("checked", "watched", "split", "policed"):
            owner.execute(f"INSERT INTO {table} VALUES (%s, %s)", [id_, pay])
    owner.raw.execute("VACUUM ANALYZE staff, indexed")


def answers(address):
    """For each statement, all that comes back: to a simple query, and in binary to a prepared one."""
    found = {}
    with contextlib.closing(Wire(address)) as wire:
        for sql in EVERY:
            prepared = (
                Parse(b"", sql.encode()).write(),
                Bind(b"", b"", (), (), (BINARY,)).write(),
                Target(True, b"").describe(),
                Execute(b"").write(),
                messages.SYNC,
            )
            found[sql] = []
            for requests in ((messages.query(sql.encode()),), prepared)[: 1 if ";" in sql else 2]:
                wire.exchange(messages.query(b"BEGIN"))
                found[sql].append(wire.exchange(*requests))
                wire.exchange(messages.query(b"ROLLBACK"))
    return found


@pytest.fixture(scope="module")
def seen(owner, grant, address, clerks_address):
    """By role: the answers under each filling."""
    owner.raw.execute(TABLES)
    grant("staff.name")
    found = {"owner": [], "clerk": []}
    for secrets in (ONE, OTHER):
        fill(owner, secrets)
        found["clerk"].append(answers(clerks_address))
        found["owner"].append(answers(address))
    return found


def states(exchange):
    return [messages.read_fields(body)[b"C"].decode() for kind, body in exchange if kind == b"E"]


def test_both_fillings_give_a_viewer_the_same_bytes(seen):
    one, other = seen["clerk"]
    assert [sql for sql in EVERY if one[sql] != other[sql]] == []


def test_the_same_statements_tell_the_owner_the_fillings_apart(seen):
    one, other = seen["owner"]
    alike = [sql for sql in SHOWN + FAILING_ROWS + REFUSED if one[sql] == other[sql]]
    assert alike == []


def test_what_only_shows_a_column_is_answered_and_the_rest_is_refused(seen):
    found = {sql: {tuple(states(each)) for each in exchanges} for sql, exchanges in seen["clerk"][0].items()}
    assert {sql: found[sql] for sql in SHOWN if found[sql] != {()}} == {}
    assert [found[sql] for sql in FAILING_ROWS] == [{("23502",)}, {("23514",)}, {("44000",)}]
    assert {sql: found[sql] for sql in REFUSED + ALSO_REFUSED if found[sql] != {("42501",)}} == {}
