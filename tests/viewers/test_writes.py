"""A constant that meets no column is labelled by where it is stored, so that those columns stay usable."""

import pytest
from psycopg.errors import CheckViolation, InsufficientPrivilege

from opreplay_database.client.refusal import Refused
from opreplay_enclave.cipher import describe

ROUTINES = """
CREATE TABLE crew (id int, name enc_text, pay enc_int4);
CREATE TABLE roster (id int, name enc_text, pay enc_int4);
CREATE TABLE shown (pay enc_int4);
CREATE PROCEDURE hire(i int, n enc_text, p enc_int4) LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO crew (id, name, pay) VALUES (i, n, p); END $$;
CREATE FUNCTION hired(int, enc_text, enc_int4) RETURNS void LANGUAGE sql
    AS 'INSERT INTO crew (id, name, pay) VALUES ($1, $2, $3)';
CREATE PROCEDURE atomic_hire(i int, n enc_text, p enc_int4)
    BEGIN ATOMIC INSERT INTO crew (id, name, pay) VALUES (i, n, p); END;
CREATE PROCEDURE delegate(i int, p enc_int4, n enc_text) LANGUAGE plpgsql
    AS $$ BEGIN CALL hire(i, n, p); END $$;
CREATE PROCEDURE shout_hire(i int, n enc_text, p enc_int4) LANGUAGE plpgsql
    AS $$ DECLARE loud enc_text := upper(n); BEGIN p := abs(p); CALL hire(i, loud, p); END $$;
CREATE FUNCTION careful_hire(n enc_text, p enc_int4, OUT made int) LANGUAGE plpgsql AS $$
    DECLARE known int;
    BEGIN
        SELECT count(*) INTO known FROM crew WHERE name = n;
        IF n IS NULL OR EXISTS (SELECT FROM crew WHERE pay = p) THEN
            RAISE EXCEPTION 'no hire: %', known;
        END IF;
        INSERT INTO crew (name, pay) VALUES (n, p) RETURNING id INTO made;
    EXCEPTION WHEN unique_violation THEN
        UPDATE crew SET pay = p WHERE name = n;
    END $$;
CREATE PROCEDURE enlist(i int, n enc_text, p enc_int4) LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO roster VALUES (i, n, p); END $$;
CREATE PROCEDURE raise_pay(n enc_text, more enc_int4) LANGUAGE sql
    AS 'UPDATE roster SET pay = pay + more WHERE name = n';
CREATE FUNCTION find(n enc_text) RETURNS int LANGUAGE plpgsql
    AS $$ BEGIN RETURN (SELECT min(id) FROM roster WHERE name = n); END $$;
CREATE FUNCTION same(n enc_text) RETURNS enc_text LANGUAGE sql AS 'SELECT n';
"""
DYNAMIC = """
CREATE PROCEDURE dynamic_hire(n enc_text, p enc_int4) LANGUAGE plpgsql
    AS $$ BEGIN EXECUTE 'INSERT INTO crew (name, pay) VALUES ($1, $2)' USING n, p; END $$
"""
OWN = ["crew.name", "crew.pay"]
MADE = ["=constant+crew.name", "=constant+crew.pay"]


@pytest.fixture(scope="module", autouse=True)
def _routines(owner, grant):
    owner.execute(ROUTINES)
    owner.raw.execute(DYNAMIC)
    grant("crew.name", "roster.*", "shown.pay")


def labels(owner, query):
    return [describe(bytes.fromhex(each)).label for each in owner.raw.execute(query).fetchone()]


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        ("CALL hire(1, 'BO', 200)", OWN),
        ("CALL hire(p => 200, n => 'BO', i => 1)", OWN),
        ("SELECT hired(1, 'BO', 200)", OWN),
        ("CALL atomic_hire(1, 'BO', 200)", OWN),
        ("CALL delegate(1, 200, 'BO')", OWN),
        ("SELECT * FROM careful_hire('BO', 200)", OWN),
        ("CALL shout_hire(1, 'bo', -200)", MADE),
        ("INSERT INTO crew (name, pay) SELECT * FROM (SELECT 'BO'::enc_text, 200::enc_int4) q", OWN),
        ("INSERT INTO crew (name, pay) SELECT upper('bo'::enc_text), sum(200::enc_int4) + 0", MADE),
        (
            "INSERT INTO crew (name, pay) VALUES (same('BO'), coalesce(200::enc_int4, 1))",
            ["constant+crew.name:value", "constant+crew.pay:value"],
        ),
    ],
)
def test_a_viewer_can_use_what_went_into_its_column_and_nothing_else(owner, clerk, write, expected):
    owner.execute("TRUNCATE crew, shown")
    owner.execute(write)
    assert labels(owner, "SELECT name::text, pay::text FROM crew") == expected
    assert clerk.execute("SELECT name, pay FROM crew WHERE name = 'BO'").fetchall() == [("BO", None)]
    owner.execute("INSERT INTO shown SELECT pay FROM crew")
    assert clerk.execute("SELECT pay FROM shown").fetchall() == [(None,)]


def test_what_a_body_that_cannot_be_followed_stores_is_shown_to_no_viewer(owner, clerk):
    owner.execute("TRUNCATE crew")
    owner.execute("CALL dynamic_hire('Bo', 200)")
    assert labels(owner, "SELECT name::text, pay::text FROM crew") == ["constant:value"] * 2
    assert clerk.execute("SELECT name FROM crew").fetchall() == [(None,)]


def test_a_viewer_writes_through_routines(clerk):
    clerk.execute("CALL enlist(1, %s, %s)", ["Cy", 10])
    clerk.execute("CALL raise_pay('Cy', 5)")
    clerk.execute("UPDATE roster SET name = 'Di' WHERE id = find(%s)", ["Cy"])
    clerk.execute("UPDATE roster SET id = 2 WHERE id = find(%s)", ["Di"])
    assert clerk.execute("SELECT * FROM roster WHERE pay > 10").fetchall() == [(2, "Di", 15)]
    with pytest.raises(InsufficientPrivilege):
        clerk.execute("CALL hire(1, 'Bo', 200)")


@pytest.mark.parametrize(
    ("table", "statement"),
    [
        ("made", "CREATE TABLE made (a) AS SELECT 'x'::enc_text, 'y'::enc_text AS b"),
        ("put", "SELECT 'x'::enc_text AS a, 'y'::enc_text AS b INTO put"),
    ],
)
def test_a_new_tables_constants_have_its_labels(owner, table, statement):
    owner.execute(statement)
    assert labels(owner, f"SELECT a::text, b::text FROM {table}") == [f"{table}.a", f"{table}.b"]


def test_an_array_of_constants_can_be_granted(owner, grant, clerk):
    owner.execute("CREATE TABLE tagged (tags enc_text[])")
    owner.execute("INSERT INTO tagged VALUES (ARRAY['a'::enc_text, 'b'])")
    assert clerk.execute("TABLE tagged").fetchall() == [(None,)]
    grant("tagged.tags")
    assert clerk.execute("TABLE tagged").fetchall() == [(["a", "b"],)]


def test_a_viewer_writes_a_domain_with_a_check(owner, grant, clerk):
    owner.execute("CREATE DOMAIN positive AS enc_int4 DEFAULT 1 CHECK (VALUE > 0)")
    owner.execute("ALTER DOMAIN positive ADD CHECK (VALUE < 7)")
    owner.execute("CREATE TABLE counted (n positive)")
    grant("counted.n")
    clerk.execute("INSERT INTO counted VALUES (5)")
    assert clerk.execute("UPDATE counted SET n = n + 1 RETURNING n").fetchall() == [(6,)]
    with pytest.raises(CheckViolation):
        clerk.execute("UPDATE counted SET n = n + 1")


def test_a_function_opens_a_named_cursor_on_encrypted_columns(owner):
    owner.execute("""
        CREATE FUNCTION names() RETURNS refcursor LANGUAGE plpgsql AS $$
        DECLARE c refcursor := 'named'; BEGIN OPEN c FOR SELECT name FROM crew; RETURN c; END $$
    """)
    assert owner.execute("SELECT names()").fetchall() == [("named",)]
    with pytest.raises(Refused, match="may be meant for an encrypted column"):
        owner.execute("""
            CREATE FUNCTION ann() RETURNS void LANGUAGE plpgsql AS $$
            DECLARE c refcursor; BEGIN OPEN c FOR SELECT id FROM crew WHERE name = 'Ann'; END $$
        """)
