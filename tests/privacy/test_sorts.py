"""A sort and a bulk load in a real PostgreSQL.

The log does not say which rows a comparison was about. But the sort is deterministic, so the reader has its own
PostgreSQL sort the row numbers, and answers each comparison as the next stand-in does.
"""

import csv
from itertools import pairwise

import psycopg
import pytest

from opreplay_database.client import connect
from support.clusters import recording, running
from support.logs import KEY
from support.people import PEOPLE, ROWS
from support.readers import Workload, beats_chance, opened, right_guesses, warned

pytestmark = pytest.mark.slow

COLUMNS = {"name": "enc_text", "age": "enc_int4", "birth_date": "enc_date"}
AGES = [person.age for person in PEOPLE]
BUCKET = 20
LEAST_AGES = [18, 21, 65]
# It disagrees wherever two rows are of one age.
ORACLE = "def int4_cmp(a, b):\n    return -1 if a < b else 1"

REPLAYED_ORDER = """
CREATE TABLE answers (number int PRIMARY KEY, answer int);
CREATE SEQUENCE asked;
CREATE TYPE row_number AS (number int);
CREATE FUNCTION replayed(a row_number, b row_number) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    question int := nextval('asked');
    given int := coalesce((SELECT answer FROM answers WHERE number = question), 0);
BEGIN
    IF given = 0 THEN
        RAISE NOTICE '% %', a.number, b.number;
        -- ANALYZE orders equal values by their rows.
        IF current_setting('reader.as_analyze')::boolean THEN RETURN a.number - b.number; END IF;
    END IF;
    RETURN given;
END $$;
CREATE FUNCTION before(a row_number, b row_number) RETURNS boolean LANGUAGE sql RETURN replayed(a, b) < 0;
CREATE FUNCTION same(a row_number, b row_number) RETURNS boolean LANGUAGE sql RETURN replayed(a, b) = 0;
CREATE OPERATOR <<< (FUNCTION = before, LEFTARG = row_number, RIGHTARG = row_number);
CREATE OPERATOR === (FUNCTION = same, LEFTARG = row_number, RIGHTARG = row_number);
CREATE OPERATOR CLASS replayed_order FOR TYPE row_number USING btree AS
    OPERATOR 1 <<<, OPERATOR 3 ===, FUNCTION 1 replayed(row_number, row_number);
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, shipped_pack):
    with running(tmp_path_factory.mktemp("sorts") / "db", shipped_pack, admin=True) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def replay_sort(cluster):
    """The reader's sort. To spare a second server it uses the owner's, with no key and in another database."""
    with psycopg.connect(cluster.url("postgres"), dbname="postgres", autocommit=True) as connection:
        connection.execute(REPLAYED_ORDER)
        ties = []
        connection.add_notice_handler(
            lambda notice: ties.append(tuple(map(int, notice.message_primary.split())))
        )

        def replay(answers, *, analyze):
            """The rows in their order, and the pairs of them that were found equal."""
            connection.execute(
                f"TRUNCATE answers; ALTER SEQUENCE asked RESTART; SET reader.as_analyze = {analyze}"
            )
            connection.execute(
                "INSERT INTO answers SELECT number, answer FROM unnest(%s::int[]) WITH ORDINALITY AS given(answer, number)",
                [answers],
            )
            ties.clear()
            sort = "SELECT n FROM generate_series(0, %s) n ORDER BY ROW(n)::row_number USING <<<"
            return [row for (row,) in connection.execute(sort, [ROWS - 1])], list(ties)

        yield replay


@pytest.fixture(scope="module")
def bulk_load(tmp_path_factory, shipped_pack, cluster):
    folder = tmp_path_factory.mktemp("load")
    with (folder / "people.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [COLUMNS, *([getattr(person, name) for name in COLUMNS] for person in PEOPLE)]
        )
    with connect(cluster.folder, KEY) as owner:
        owner.execute(f"CREATE TABLE people ({', '.join(map(' '.join, COLUMNS.items()))})")
        with recording(cluster, folder / "load.log") as logs:
            owner.load("people", folder / "people.csv")
    return Workload(folder, shipped_pack, [logs[0].path], [""], ORACLE)


@pytest.fixture(scope="module")
def sort_and_filters(tmp_path_factory, shipped_pack, cluster):
    folder = tmp_path_factory.mktemp("sort")
    with connect(cluster.folder, KEY) as owner:
        owner.execute("CREATE TABLE staff (age enc_int4)")
        owner.execute("INSERT INTO staff VALUES " + ", ".join(["(%s)"] * ROWS), AGES)
        with recording(cluster, folder / "sort.log") as logs:
            owner.execute("SELECT age FROM staff ORDER BY age")
            for least in LEAST_AGES:
                owner.execute("SELECT count(*) FROM staff WHERE age >= %s", [least])
    rules = f'[columns."staff.age"]\nrule = "bucket"\nsize = {BUCKET}'
    return Workload(folder, shipped_pack, [logs[0].path], [rules], ORACLE)


def answers_of(output, op):
    """In the order of the output. A gap between them is most likely a pair of equal values."""
    given = {at: entry.recorded.result for at, entry in output.items() if entry.op == op}
    return [given.get(at, 0) for at in range(min(given, default=0), max(given, default=-1) + 1)]


def equal_rows(order, ties):
    """Splits the sorted rows where no chain of ties joins two neighbours."""
    tied = {row: {row} for row in order}
    for one, other in ties:
        joined = tied[one] | tied[other]
        tied.update(dict.fromkeys(joined, joined))
    runs = [[order[0]]]
    for previous, row in pairwise(order):
        if row not in tied[previous]:
            runs.append([])
        runs[-1].append(row)
    return runs


def read_ages(replay_sort, output):
    """Each run of equal rows is a year older than the one before, unless its bucket or a filter says more."""
    least = dict.fromkeys(range(ROWS), 0)
    filters = [entry for entry in output.values() if entry.op == "int4_ge"]
    for at, entry in enumerate(filters):
        number, row = divmod(at, ROWS)
        passed = LEAST_AGES[number] if entry.recorded.result else 0
        least[row] = max(least[row], passed, entry.args[0] // BUCKET * BUCKET)
    guesses, age = {}, -1
    for rows in equal_rows(*replay_sort(answers_of(output, "int4_cmp"), analyze=False)):
        age = max(age + 1, *(least[row] for row in rows))
        guesses |= dict.fromkeys(rows, age)
    return guesses


def read_ranks(replay_sort, output, column):
    order, _ = replay_sort(answers_of(output, f"{COLUMNS[column].removeprefix('enc_')}_cmp"), analyze=True)
    return {row: rank for rank, row in enumerate(order)}


def true_ranks(column):
    order = sorted(range(ROWS), key=lambda row: getattr(PEOPLE[row], column))
    return [order.index(row) for row in range(ROWS)]


def is_near(guess, value):
    """Even a rough order or age would be a disclosure."""
    return abs(guess - value) < BUCKET


def test_a_sort_gives_exact_ages_from_calls_under_buckets(sort_and_filters, replay_sort):
    files, (report,) = sort_and_filters.calls()
    guesses = read_ages(replay_sort, *opened(files))
    assert right_guesses(guesses, AGES) >= 400 and beats_chance(guesses, AGES, is_near)
    assert warned(report) == {kind: {"staff.age"} for kind in ("tied-to-rows", "order", "answers-to-hidden")}


def test_a_sort_gives_no_row_s_age_otherwise(sort_and_filters, replay_sort, untied):
    (output,) = opened(untied(sort_and_filters))
    assert output and not beats_chance(read_ages(replay_sort, output), AGES, is_near)


def test_a_bulk_load_gives_the_order_of_every_column_from_calls(bulk_load, replay_sort):
    files, (report,) = bulk_load.calls()
    (output,) = opened(files)
    for column in COLUMNS:
        guesses, truth = read_ranks(replay_sort, output, column), true_ranks(column)
        assert right_guesses(guesses, truth) == ROWS and beats_chance(guesses, truth, is_near)
    labels = {f"people.{column}" for column in COLUMNS}
    assert warned(report) == {"tied-to-rows": labels, "order": labels}


def test_a_bulk_load_gives_no_order_otherwise(bulk_load, replay_sort, untied):
    (output,) = opened(untied(bulk_load))
    assert output
    for column in COLUMNS:
        assert not beats_chance(read_ranks(replay_sort, output, column), true_ranks(column), is_near)
