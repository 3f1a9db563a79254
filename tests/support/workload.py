"""A schema with every kind of index and constraint that encrypted columns accept, and random work for it.

All SQL is in the form of support/twins.py. Each function takes a random.Random.
"""

from datetime import date, timedelta

ACTIONS = ["NO ACTION", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"]
KEYS = 12
MOST_ROWS = 400


def number(random, below=40):
    return f"'{random.randrange(below)}'::enc_int4"


def text(random):
    """Long, so that a few rows fill a page of an index, and deleting them empties it."""
    return f"'{random.choice('aAbB')}{random.randrange(60):0{random.choice((2, 300))}}'::enc_text"


def span(random):
    low = random.randrange(200)
    return f"span('{low}'::enc_int4, '{low + random.randrange(6)}'::enc_int4)"


def tags(random):
    return f"ARRAY[{', '.join(number(random, 8) for _ in range(random.randint(1, 3)))}]"


def _day(random):
    return date(2024, 1, 1) + timedelta(random.randrange(90))


# The columns of the table t that get values, each with its type and a maker of constants.
COLUMNS = {
    "g": ("int", lambda random: str(random.randrange(4))),
    "a": ("enc_int4", number),
    "b": ("enc_int8", lambda random: f"'{random.randrange(-20, 20) << 33}'::enc_int8"),
    "s": ("enc_text", text),
    "d": (
        "enc_decimal",
        lambda random: f"'{random.randrange(30)}.{random.choice(('25', '50'))}'::enc_decimal",
    ),
    "f": (
        "enc_float8",
        lambda random: f"'{random.choice(('NaN', 'Infinity', -1.5, 0, 2, 1e300))}'::enc_float8",
    ),
    "e": ("enc_float4", lambda random: f"'{random.randrange(20) / 4}'::enc_float4"),
    "day": ("enc_date", lambda random: f"'{_day(random)}'::enc_date"),
    "at": ("enc_timestamp", lambda random: f"'{_day(random)}T12:00:00'::enc_timestamp"),
    "c": ("code", text),
    "tags": ("enc_int4[]", tags),
    "words": ("enc_text[]", lambda random: f"ARRAY[{text(random)}, NULL]"),
    "p": ("pair", lambda random: f"({random.randrange(2)}, {text(random)})::pair"),
    "r": ("span", span),
    "m": ("span_multirange", lambda random: f"span_multirange({span(random)}, {span(random)})"),
    "k": ("enc_int4", lambda random: number(random, KEYS)),
}

# The definition of each index of t, and conditions that it can answer. {x} is a constant for the column x.
INDEXES = {
    "ascending": ("(a)", "a = {a}", "a < {a}", "a IN ({a}, {k})"),
    "descending": ("(s DESC NULLS LAST)", "s >= {s}"),
    "several": ("(g, s DESC, b)", "g = {g} AND s < {s}"),
    "covering": ("(d) INCLUDE (s, tags) WITH (deduplicate_items = on)", "d > {d}"),
    "floats": ("(f, e DESC)", "f = {f} AND e <= {e}"),
    "moments": ("(day DESC, at)", "day > {day}"),
    "of_domain": ("(c DESC)", "c <= {c}"),
    "of_array": ("(words)", "words > {words}"),
    "of_row": ("(p)", "p < {p}"),
    "of_range": ("(r)", "r >= {r}"),
    "of_multirange": ("(m)", "m < {m}"),
    "of_generated": ("(twice)", "twice > {a}"),
    "expression": ("(lower(s) DESC)", "lower(s) > lower({s})"),
    "partial": ("(b) WHERE a > '20'::enc_int4", "a > '20'::enc_int4 AND b < {b}"),
    "unique_": ("(s, id)", "s = {s}"),
    "hash": ("USING hash (b)", "b = {b}"),
    "hash_of_array": ("USING hash (tags)", "tags = {tags}"),
    "hash_of_row": ("USING hash (p)", "p = {p}"),
    "hash_of_expression": ("USING hash (upper(s))", "upper(s) = upper({s})"),
    "gin": ("USING gin (tags)", "tags @> {tags}", "tags && {tags}", "tags <@ {tags}"),
    "gin_of_texts": (
        "USING gin (words, (ARRAY[g])) WHERE a IS NOT NULL",
        "words && {words} AND a IS NOT NULL",
    ),
    "gin_of_plain": ("USING gin ((ARRAY[g])) WHERE a > k", "ARRAY[g] @> ARRAY[{g}] AND a > k"),
    "gist": ("USING gist (r)", "r && {r}", "r @> {a}", "r << {r}"),
    "gist_of_multirange": ("USING gist (m)", "m && {r}"),
    "spgist": ("USING spgist (r)", "r && {r}", "r -|- {r}"),
    "brin": (
        "USING brin (g) WITH (pages_per_range = 2, autosummarize) WHERE s IS NOT NULL",
        "g = {g} AND s IS NOT NULL",
    ),
}
# amcheck looks for a row's entry by its bytes, and these compute a new ciphertext each time.
COMPUTED_INDEXES = ("expression",)

TABLES = {"t": "id", "parent": "k", "spread": "k", "booking": "id"}
"""Each with a unique column."""
_EAGER = "WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_cost_delay = 0)"
SCHEMA = f"""
CREATE DOMAIN code AS enc_text CHECK (VALUE <> 'a00'::enc_text);
CREATE TYPE pair AS (n int, s enc_text);
CREATE TYPE span AS RANGE (subtype = enc_int4);
CREATE TABLE parent (k enc_int4 PRIMARY KEY, note text) {_EAGER};
INSERT INTO parent VALUES {", ".join(f"('{k}'::enc_int4)" for k in range(KEYS))};
CREATE TABLE t (
    id serial PRIMARY KEY, {", ".join(f"{name} {type_}" for name, (type_, _) in COLUMNS.items())},
    twice enc_int4 GENERATED ALWAYS AS (a + a) STORED, CHECK (a < '60'::enc_int4),
    CONSTRAINT reference FOREIGN KEY (k) REFERENCES parent ON UPDATE SET NULL) {_EAGER};
ALTER TABLE t ALTER k SET DEFAULT '0'::enc_int4;
CREATE STATISTICS together ON a, b, (lower(s)) FROM t;
CREATE TABLE spread (k enc_int4 PRIMARY KEY, s enc_text NOT NULL) PARTITION BY HASH (k);
CREATE TABLE spread0 PARTITION OF spread FOR VALUES WITH (MODULUS 2, REMAINDER 0) {_EAGER};
CREATE TABLE spread1 PARTITION OF spread FOR VALUES WITH (MODULUS 2, REMAINDER 1) {_EAGER};
CREATE TABLE booking (
    id serial PRIMARY KEY, r span, q span, h enc_text, o enc_int4, u enc_int4, tags enc_int4[] UNIQUE,
    EXCLUDE USING gist (r WITH &&), EXCLUDE USING spgist (q WITH &&), EXCLUDE USING hash (h WITH =),
    EXCLUDE USING btree (o DESC WITH =), UNIQUE NULLS NOT DISTINCT (u, h) DEFERRABLE INITIALLY DEFERRED) {_EAGER};
CREATE MATERIALIZED VIEW totals AS SELECT a, count(*), sum(d), max(s) FROM t WHERE a IS NOT NULL GROUP BY a;
CREATE UNIQUE INDEX ON totals (a)
"""


def create_index(name, how=""):
    return f"CREATE {'UNIQUE ' * (name == 'unique_')}INDEX {how} IF NOT EXISTS {name} ON t {INDEXES[name][0]}"


def filled(random, template):
    return template.format(**{name: make(random) for name, (_, make) in COLUMNS.items()})


def _value(random, column):
    return "NULL" if random.random() < 0.08 else COLUMNS[column][1](random)


def _condition(random):
    return filled(random, random.choice(random.choice(list(INDEXES.values()))[1:]))


def insert(random, count):
    """It takes the parents that exist, and no value that breaks a check, so that it seldom fails."""
    rows = ", ".join(f"({', '.join(_value(random, column) for column in COLUMNS)})" for _ in range(count))
    kept = ", ".join(f"{name}::{type_}" for name, (type_, _) in COLUMNS.items())
    return (
        f"INSERT INTO t ({', '.join(COLUMNS)}) SELECT {kept} FROM (VALUES {rows}) v ({', '.join(COLUMNS)}) "
        "WHERE (k IS NULL OR (SELECT true FROM parent WHERE parent.k = v.k)) "
        f"AND c IS DISTINCT FROM 'a00'::enc_text AND (SELECT count(*) FROM t) < {MOST_ROWS}"
    )


def change(random):
    """None depends on the order in which it meets the rows, which the twins do not share."""
    column, key, other = random.choice(list(COLUMNS)), number(random, KEYS), number(random, KEYS + 2)
    return random.choice(
        [
            insert(random, 25),
            insert(random, 25),
            f"UPDATE t SET {column} = {_value(random, column)} WHERE {_condition(random)}",
            f"UPDATE t SET a = a + {number(random, 25)}, s = upper(s) WHERE {_condition(random)}",
            f"DELETE FROM t WHERE {_condition(random)}",
            f"UPDATE parent SET k = {key}, note = 'n{random.randrange(9)}' WHERE k = {key}",
            f"UPDATE parent SET k = {other} WHERE k = {key}",
            f"DELETE FROM parent WHERE k = {other}",
            f"INSERT INTO parent VALUES ({key}) ON CONFLICT (k) DO UPDATE SET k = excluded.k",
            "MERGE INTO spread USING (SELECT a, min(s) s FROM t WHERE a + a > k AND s IS NOT NULL GROUP BY a) v "
            "ON k = a WHEN MATCHED THEN UPDATE SET s = v.s WHEN NOT MATCHED THEN INSERT VALUES (a, v.s)",
            f"UPDATE spread SET k = {number(random, 80)}, s = {_value(random, 's')} WHERE k = {number(random)}",
            f"DELETE FROM spread WHERE s < {text(random)}",
            "INSERT INTO booking (r, q, h, o, u, tags) VALUES "
            + ", ".join(
                f"({span(random)}, {span(random)}, {text(random)}, {number(random)}, {key}, {tags(random)})"
                for _ in range(8)
            )
            + " ON CONFLICT ON CONSTRAINT "
            + random.choice(["booking_r_excl", "booking_o_excl", "booking_tags_key"])
            + " DO NOTHING",
            *(
                f"INSERT INTO booking (u, {name}) VALUES ({number(random, 500)}, {make(random)})"
                for name, make in [
                    random.choice([("r", span), ("q", span), ("h", text), ("o", number), ("tags", tags)])
                ]
            ),
            f"DELETE FROM booking WHERE o < {number(random)} OR r && {span(random)}",
        ]
    )


def definition(random):
    """These need the key."""
    index = random.choice(list(INDEXES))
    on_update, on_delete = random.choice(ACTIONS), random.choice(ACTIONS)
    return random.choice(
        [
            f"DROP INDEX IF EXISTS {index}",
            create_index(index),
            create_index(index, "CONCURRENTLY"),
            "ALTER TABLE t DROP CONSTRAINT reference, ADD CONSTRAINT reference FOREIGN KEY (k) REFERENCES parent "
            f"ON UPDATE {on_update} ON DELETE {on_delete}",
            f"ALTER TABLE parent ALTER k TYPE {random.choice(['enc_int4', 'enc_int8'])}",
            f"ALTER TABLE t DROP COLUMN IF EXISTS added, ADD added enc_text DEFAULT {text(random)}",
            f"ALTER TABLE t DROP CONSTRAINT IF EXISTS late, ADD CONSTRAINT late CHECK (b < '{19 << 33}'::enc_int8)",
            "ALTER TABLE t DROP CONSTRAINT IF EXISTS late",
            f"REFRESH MATERIALIZED VIEW {random.choice(['', 'CONCURRENTLY'])} totals",
            f"REINDEX TABLE {random.choice(['', 'CONCURRENTLY'])} {random.choice(['parent', 'spread0'])}",
            random.choice(["REINDEX TABLE t", "VACUUM FULL t", "CLUSTER t USING t_pkey"]),
            random.choice(["CLUSTER booking USING booking_r_excl", "CLUSTER parent USING parent_pkey"]),
            f"ANALYZE {random.choice(list(TABLES))}",
            f"VACUUM {random.choice(list(TABLES))}",
        ]
    )


def upkeep(random):
    """These need none. An index of t has an encrypted condition, so t's ANALYZE does."""
    options = random.choice(["", "(FREEZE)", "(INDEX_CLEANUP ON)", "(PARALLEL 2, INDEX_CLEANUP ON)"])
    return random.choice([f"VACUUM {options} t", "VACUUM ANALYZE parent, spread, booking, totals"])
