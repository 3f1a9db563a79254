import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest
from psycopg.types import TypeInfo
from psycopg.types.composite import CompositeInfo, register_composite

from support.applications import as_plain, secrets_in

COLUMNS = "uid, name, born, insured, floor, number, weight, photo"
TYPES = ("uuid", "text", "date", "bool", "int2", "int4", "float8", "bytea")
ADD = f"insert into patients ({COLUMNS}) values ({', '.join(['%s'] * len(TYPES))})"
UNNEST = "insert into doctors (name, fee) select * from unnest(%s::varchar[], %s::numeric[]) returning *"
WHEN = datetime(2077, 7, 7, 5, 7, tzinfo=UTC)


def patient(at):
    uid = UUID(f"77707770-0000-4000-8000-{at:012}")
    return uid, f"zzyzx \\ '{at}' é", date(1777, 3, 4), at % 2 == 0, at, 7770000 + at, 77703.5, b"zzyzx\0"


@pytest.mark.parametrize("how", ["text", "binary", "prepared", "client-side"])
def test_parameters_and_results(clinics, how):
    def program(address):
        factory = psycopg.ClientCursor if how == "client-side" else psycopg.Cursor
        threshold = 0 if how == "prepared" else None
        with psycopg.connect(address, cursor_factory=factory, prepare_threshold=threshold) as connection:

            def rows(query, *values):
                query = query.replace("%s", "%b" if how == "binary" else "%t")
                cursor = connection.execute(query, values, binary=how == "binary")
                return [tuple(column[1:6]) for column in cursor.description], cursor.fetchall()

            return [
                *(rows(f"{ADD} returning {COLUMNS}", *patient(at)) for at in (3, 4)),
                rows(f"{ADD} returning *", None, "zzyzx", None, False, *[None] * 4),
                rows(f"select id from patients where ({COLUMNS}) = ({', '.join(['%s'] * 8)})", *patient(3)),
                rows("select name from patients where number = any(%s) order by 1", [7770001, 7770004]),
                rows("select name from patients where name = any(%s) order by 1", ["Bo zzyzx", "zzyzx"]),
                rows(
                    "select id from patients where name ilike %s and insured order by id limit %s",
                    "%ZZYZX%",
                    2,
                ),
                rows(
                    "update visits set cost = cost + %s where at = %s returning *", Decimal("77701.005"), WHEN
                ),
                rows("select at + %s, at::date from visits order by id", timedelta(days=1, hours=2)),
                rows("select array_agg(name order by name), avg(number) from patients"),
                rows(
                    "select id from patients where name like %s || '%%' escape '/' order by id",
                    "zzyzx \\ /'3",
                ),
                rows(UNNEST, ["Dr A zzyzx", 'Dr "B", zzyzx'], [Decimal("77701.255"), Decimal(77702)]),
            ]

    results = clinics.alike(program)
    assert results[0][1] == [patient(3)]
    assert all(found for _, found in results)


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_the_tap_finds_values_that_meet_no_encrypted_column(addresses, tap, placeholder):
    uid, name, born, _, _, number, weight, photo = patient(3)
    with psycopg.connect(addresses.proxied, autocommit=True) as connection:
        for value in (uid, name, born, number, weight, photo, Decimal("77701.005")):
            for sent in tap[1]:
                sent.clear()
            connection.execute(f"select {placeholder}", [value])
            assert secrets_in(b"".join(tap[1])), value


def test_a_pipeline_with_a_failure(clinics):
    def program(address):
        with psycopg.connect(address, autocommit=True) as connection:
            connection.cursor().executemany(ADD, map(patient, range(3, 40)))
            with pytest.raises(psycopg.errors.UniqueViolation), connection.pipeline():
                for at in (40, 3, 41):
                    connection.execute(ADD, patient(at))
            return connection.execute("select count(*), max(number) from patients").fetchone()

    assert clinics.alike(program) == (39, 7770039)


@pytest.mark.parametrize("binary", [False, True])
def test_named_cursors_and_copy(clinics, binary):
    format_ = "binary" if binary else "text"

    def program(address):
        with psycopg.connect(address) as connection:
            with connection.cursor().copy(f"copy patients ({COLUMNS}) from stdin (format {format_})") as copy:
                copy.set_types(TYPES)
                for at in range(3, 20):
                    copy.write_row(patient(at))
            query = f"select {COLUMNS} from patients where number > %s order by number"
            with connection.cursor("some", binary=binary, scrollable=True) as cursor:
                fetched = cursor.execute(query, [7770002]).fetchmany(5)
                cursor.scroll(-5)
                assert cursor.fetchall()[:5] == fetched
            with connection.cursor().copy(f"copy ({query}) to stdout (format {format_})", [7770002]) as copy:
                copy.set_types(TYPES)
                return fetched, list(copy.rows())

    assert clinics.alike(program) == ([*map(patient, range(3, 8))], [*map(patient, range(3, 20))])


def test_cancel(clinics):
    with psycopg.connect(clinics.proxied, autocommit=True) as connection:
        is_over = threading.Event()

        def keep_cancelling():
            while not is_over.wait(0.2):
                connection.cancel_safe()

        (canceller := threading.Thread(target=keep_cancelling)).start()
        with pytest.raises(psycopg.errors.QueryCanceled):
            connection.execute("select pg_sleep(100) from patients where name = %s", ["Bo zzyzx"])
        is_over.set()
        canceller.join()
        assert connection.execute("select name from seniors").fetchall() == [("Ann O'zzyzx",)]


def test_failures_keep_their_state_and_their_secrets(clinics):
    failing = [
        (ADD, patient(1)),
        ("update patients set number = number * %s", [7770009]),
        ("update patients set born = %s", ["1777-zzyzx"]),
        ("update doctors set fee = %s", [Decimal("-77701")]),
        ("select from patients where nmae = %s", ["zzyzx"]),
        ("select from patients where name = %s", [7770009]),
        ("insert into visits (patient, doctor, note) values (%s, %s, %s)", [99, 1, "zzyzx"]),
        ("insert into visits (patient, doctor, note) values (%s, %s, %s)", ["zzyzx", 1, "x"]),
    ]

    def program(address):
        classes = []
        with psycopg.connect(address) as connection, connection.transaction():
            for statement in failing:
                with pytest.raises(psycopg.Error) as caught, connection.transaction():
                    connection.execute(*statement)
                classes.append(caught.value.sqlstate[:2])
            return classes, connection.execute("select sum(number) from patients").fetchone()

    assert clinics.alike(program) == (["23", "22", "22", "23", "42", "42", "23", "22"], (15540003,))


def test_types_are_looked_up_as_plain(clinics):
    def program(address):
        with psycopg.connect(address) as connection:
            definition = "create type dose as (drug enc_text, amount enc_int4)"
            connection.execute(definition if address == clinics.proxied else as_plain(definition))
            register_composite(info := CompositeInfo.fetch(connection, "dose"), connection)
            (dose,) = connection.execute(
                "select row(name, number)::dose from patients order by id"
            ).fetchone()
            return list(info.field_types), tuple(dose), TypeInfo.fetch(connection, "varchar").oid

    assert clinics.alike(program) == ([25, 23], ("Ann O'zzyzx", 7770001), 1043)
