"""A schema with one of everything that a dump, a conversion or a new key could lose, and its rows."""

import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import psycopg

from opreplay import client

SECRET = "Zebulon"
# A name in braces is a type that may be plain or encrypted.
_SCHEMA = """
CREATE SCHEMA "Human Resources";
CREATE TABLE "Human Resources".team (
    code {int4} PRIMARY KEY, title {text} NOT NULL UNIQUE DEFAULT 'Zebulon team');
CREATE TABLE staff (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name {text} CHECK (name <> 'Zebulon banned' AND length(name) < 100),
    team {int4} DEFAULT 1 REFERENCES "Human Resources".team ON DELETE SET NULL,
    pay {numeric} NOT NULL DEFAULT 1000.50 CONSTRAINT fair CHECK (pay BETWEEN 0 AND 99999),
    badge {int8}, rate {float4}, weight {float8},
    born {date} CHECK (born + 30 > '1900-01-01'), seen {timestamp}, note text,
    yearly {numeric} GENERATED ALWAYS AS (pay * 12) STORED,
    senior boolean GENERATED ALWAYS AS (born < '1970-01-01') STORED);
COMMENT ON CONSTRAINT fair ON staff IS 'it''s 100% fair';
COMMENT ON COLUMN staff.yearly IS 'before tax';
CREATE INDEX by_name ON staff (name, born DESC);
CREATE INDEX by_badge ON staff USING hash (badge);
CREATE INDEX by_lower ON staff (lower(name)) WHERE pay > 5000 AND name NOT LIKE 'Zebulon 1%';
CREATE INDEX by_yearly ON staff (yearly);
CREATE TABLE visit (region int, cost {int4} CHECK (cost >= 0), who {text}) PARTITION BY RANGE (region);
CREATE TABLE visit_low PARTITION OF visit FOR VALUES FROM (0) TO (5);
CREATE TABLE visit_high PARTITION OF visit FOR VALUES FROM (5) TO (10);
CREATE INDEX costly ON visit (who) WHERE cost > 50;
CREATE SEQUENCE ticket START 41;
CREATE VIEW overview AS
    SELECT id, NULLIF(name, 'Zebulon 2') AS name, team IS DISTINCT FROM 2 AS elsewhere, title,
        CASE team WHEN 1 THEN 'first' ELSE 'other' END AS rank,
        CASE WHEN pay > 5000 THEN pay ELSE 0 END AS high,
        extract(year FROM born) AS year, seen + interval '1 month 2 days' AS due, yearly,
        round(pay / 3, 1)::numeric(9, 1) AS third, team IN (1, 3) AS odd,
        born + interval '3' month AS quarter, seen - interval '1 day 02:03:04.5' AS earlier
    FROM staff LEFT JOIN "Human Resources".team t ON t.code = staff.team;
CREATE VIEW "top earners" WITH (security_barrier) AS SELECT id, name FROM overview WHERE high > 8000;
GRANT SELECT ON "top earners" TO monitor;
GRANT SELECT (id) ON overview TO monitor;
COMMENT ON VIEW overview IS 'for the board';
CREATE MATERIALIZED VIEW totals AS SELECT cost % 3 AS kind, sum(cost) AS cost FROM visit GROUP BY cost % 3;
CREATE UNIQUE INDEX ON totals (kind);
"""
_TWINS = ("int4", "int8", "float4", "float8", "numeric", "text", "date", "timestamp")
_STAFF = ("name", "team", "pay", "badge", "rate", "weight", "born", "seen")
COLUMNS = [
    '"Human Resources".team.code',
    '"Human Resources".team.title',
    *(f"staff.{name}" for name in (*_STAFF, "yearly")),
    "visit.cost",
    "visit.who",
]
_QUERIES = [
    'SELECT * FROM "Human Resources".team ORDER BY code',
    "SELECT * FROM staff ORDER BY id",
    "SELECT * FROM visit_low ORDER BY who",
    "SELECT * FROM visit_high ORDER BY who",
    "SELECT * FROM overview ORDER BY id",
    'SELECT * FROM "top earners" ORDER BY id',
    "SELECT * FROM totals ORDER BY kind",
    "SELECT last_value FROM ticket",
    # With sequential scans turned off, these go through the indexes.
    "SELECT id FROM staff WHERE name = 'Zebulon 7'",
    "SELECT id FROM staff WHERE badge = 7000000000007",
    "SELECT id FROM staff WHERE lower(name) > 'a' AND pay > 5000 AND name NOT LIKE 'Zebulon 1%' ORDER BY id",
    "SELECT id FROM staff WHERE yearly < 20000 ORDER BY id",
]
_OBJECTS = """
SELECT oid::regclass::text, relkind::text, concat(relacl, reloptions), obj_description(oid, 'pg_class')
FROM pg_class WHERE oid >= 16384 AND relkind <> 't' AND relnamespace::regnamespace::text !~ '^(pg_|opreplay)'
UNION ALL SELECT conrelid::regclass || conname, contype::text, convalidated || confdeltype::text,
    obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conrelid >= 16384
UNION ALL SELECT attrelid::regclass || attname, concat(attnotnull, atthasdef, attgenerated), attacl::text,
    col_description(attrelid, attnum) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    WHERE attrelid >= 16384 AND attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p', 'v', 'm')
UNION ALL SELECT indexrelid::regclass::text, 'valid', indisvalid::text, '' FROM pg_index
    WHERE indrelid::regclass::text !~ '^pg_'
ORDER BY 1, 2
"""


def create_company(cluster, key, *, encrypted, people=40):
    types = {name: f"enc_{name.replace('numeric', 'decimal')}" if encrypted else name for name in _TWINS}
    draw = random.Random(1)
    staff = [
        (
            f"{SECRET} {number}",
            draw.choice([1, 2, 3, None]),
            Decimal(draw.randrange(1_000_000)) / 100,
            7 * 10**12 + number,
            draw.randrange(1000) / 8,
            draw.random(),
            date(1950, 1, 1) + timedelta(draw.randrange(20_000)),
            datetime(2020, 1, 1) + timedelta(microseconds=draw.randrange(10**14)),
        )
        for number in range(people)
    ]
    staff += [
        ("", None, 0, -(2**63), "NaN", "-Infinity", None, None),
        ("tab\t 'quote' \\.\nCOMMIT;\nüñí", 2, Decimal("0.001"), 2**63 - 1, None, 5e-324, None, None),
    ]
    with client.connect(cluster.folder, key) as db, db.transaction():
        db.execute(_SCHEMA.format(**types))
        db.execute("INSERT INTO \"Human Resources\".team VALUES (1, DEFAULT), (2, 'two'), (3, 'three')")
        row = f"({', '.join(['%s'] * len(_STAFF))})"
        for start in range(0, len(staff), 50):
            rows = staff[start : start + 50]
            values = [value for each in rows for value in each]
            db.execute(
                f"INSERT INTO staff ({', '.join(_STAFF)}) VALUES {', '.join([row] * len(rows))}", values
            )
        visits = ", ".join(f"({number % 10}, {number * 3}, '{SECRET} {number}')" for number in range(30))
        db.execute(f"INSERT INTO visit VALUES {visits}; REFRESH MATERIALIZED VIEW totals; ANALYZE staff")
        db.execute("SELECT nextval('ticket')")


def contents(cluster, key):
    """Every row and every object, in a form that is the same for plain and encrypted columns."""
    with client.connect(cluster.folder, key) as db:
        db.execute("SET enable_seqscan = off")
        found = {query: list(db.text_rows(db.execute(query))) for query in _QUERIES}
        found["objects"] = db.raw.execute(_OBJECTS).fetchall()
        found["rules"] = [_outcome(db, sql) for sql in _WRITES]
    return found


_WRITES = [
    "UPDATE staff SET name = 'Zebulon banned' WHERE id = 1",
    "UPDATE staff SET pay = -1 WHERE id = 1",
    "UPDATE staff SET team = 9 WHERE id = 1",
    "UPDATE staff SET born = '1899-01-01' WHERE id = 1",
    "UPDATE staff SET pay = DEFAULT, team = DEFAULT WHERE id = 1 RETURNING pay, team, yearly",
    'INSERT INTO "Human Resources".team (code) VALUES (4)',
    "INSERT INTO visit VALUES (7, -1, 'x')",
]


def _outcome(db, sql):
    with db.raw.transaction(force_rollback=True):
        try:
            return list(db.text_rows(db.execute(sql)))
        except psycopg.IntegrityError as error:
            return error.sqlstate
