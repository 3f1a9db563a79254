"""What a role sees through the proxy, as its grants come and go."""

import subprocess

import psycopg
import pytest
from psycopg.errors import InsufficientPrivilege

from opreplay_database.installation import program
from opreplay_database.viewers import granting
from opreplay_runtime.errors import BadInput
from support.cli import opreplay
from support.clusters import literal
from support.logs import KEY, key_file


@pytest.fixture(scope="module", autouse=True)
def people(owner, grant):
    owner.execute(
        "CREATE TABLE people (id int, name enc_text, phone enc_text, age enc_int4, code enc_text, pay enc_int4)"
    )
    owner.execute("INSERT INTO people VALUES (1, 'Ann', '555-010-9999', 47, 'alpha', 5200)")
    owner.execute("INSERT INTO people (id, name) VALUES (2, 'Bo')")
    grant("people.name")


def rows(connection, sql, *parameters, **options):
    return connection.execute(sql, parameters or None, **options).fetchall()


@pytest.mark.parametrize("binary", [False, True])
def test_a_column_without_a_grant_is_masked(clerk, binary):
    found = rows(clerk, "SELECT name, phone, age, pay FROM people WHERE name >= %s", "Ann", binary=binary)
    assert found == [("Ann", "XXXXXXXX9999", 40, None), ("Bo", None, None, None)]


def test_it_is_masked_wherever_it_is_shown(clerk):
    nested = "SELECT row(name, age, pay), ARRAY[age, pay] FROM people WHERE id = 1"
    assert rows(clerk, nested) == [(("Ann", "40", None), [40, None])]
    with clerk.transaction(force_rollback=True):
        changed = rows(clerk, "UPDATE people SET name = %s WHERE id = 1 RETURNING name, age", "Anna")
        assert changed == [("Anna", 40)]
        with clerk.cursor("ages") as cursor:
            assert cursor.execute("SELECT age FROM people WHERE id = 1").fetchall() == [(40,)]


def test_copy_gives_masks_and_takes_only_granted_columns(clerk):
    with clerk.cursor().copy("COPY people (name, age, pay) TO STDOUT (FORMAT csv)") as copy:
        assert sorted(map(bytes, copy)) == [b"Ann,40,\n", b"Bo,,\n"]
    with clerk.transaction(force_rollback=True):
        with clerk.cursor().copy("COPY people (id, name) FROM STDIN") as copy:
            copy.write_row([3, "Cy"])
        assert rows(clerk, "SELECT name FROM people WHERE id = 3") == [("Cy",)]
    with pytest.raises(InsufficientPrivilege), clerk.cursor().copy("COPY people (age) FROM STDIN") as copy:
        copy.write_row([None])


def test_the_servers_reports_on_a_plan_are_left_out(clerk):
    notices = []
    clerk.add_notice_handler(lambda notice: notices.append((notice.message_primary, notice.message_detail)))
    clerk.execute("SET client_min_messages = log; SET debug_print_plan = on; SELECT pay FROM people")
    assert set(notices) == {("(shown only to the owner)", None)}


def test_a_masked_column_keeps_its_type_and_modifier(owner, clerks_address, clerk):
    owner.execute("CREATE TABLE sized (price enc_decimal(9, 2) DEFAULT 1.5, tag enc_text(5), key enc_uuid)")
    owner.execute("INSERT INTO sized (tag, key) VALUES ('a', gen_random_uuid())")
    cursor = clerk.execute("SELECT * FROM sized")
    assert [column.type_display for column in cursor.description] == ["numeric(9,2)", "varchar(5)", "uuid"]
    assert cursor.fetchall() == [(None, None, None)]
    described = subprocess.check_output(
        [program("psql"), "-XAt", clerks_address, "-c", r"\d+ sized"], text=True
    )
    assert "price|numeric(9,2)|||NULL::numeric" in described


def test_a_role_cannot_have_its_own_guesses_masked(clerk):
    ((pseudonym,),) = rows(clerk, "SELECT code FROM people WHERE id = 1")
    assert pseudonym not in (None, "alpha")
    with pytest.raises(InsufficientPrivilege):
        clerk.execute("CREATE TEMP TABLE people (code enc_text DEFAULT 'alpha')")
    with pytest.raises(InsufficientPrivilege):
        clerk.execute("SELECT code FROM people UNION ALL SELECT %s", ["alpha"])
    with pytest.raises(InsufficientPrivilege, match="the enclave refuses"):
        clerk.execute("SELECT code FROM people UNION ALL SELECT relname::text FROM pg_class")


def test_the_commands_act_on_an_open_connection_and_are_audited(cluster, clerk):
    options = (cluster.folder, "--key", key_file(cluster.folder.parent), "clerk", "people.pay", "people.age")
    ranked, shown = "SELECT id FROM people ORDER BY pay", "SELECT age, pay FROM people WHERE id = 1"
    assert rows(clerk, shown, prepare=True) == [(40, None)]
    opreplay("db", "grant", *options)
    assert rows(clerk, shown, prepare=True) == [(47, 5200)]
    assert rows(clerk, ranked, prepare=True) == [(1,), (2,)]
    clerk.execute(f"DECLARE held CURSOR WITH HOLD FOR {shown}")
    assert "public.people.pay" in opreplay("db", "grants", cluster.folder).stdout

    opreplay("db", "revoke", *options)
    assert rows(clerk, shown, prepare=True) == [(40, None)]
    assert rows(clerk, "FETCH held") == [(None, None)]
    with pytest.raises(InsufficientPrivilege, match=r"may not filter, sort, .* people\.pay"):
        clerk.execute(ranked, prepare=True)
    trail = opreplay("maintenance", "audit", cluster.folder).stdout
    assert all(f"{event} clerk public.people.age public.people.pay" in trail for event in ("grant", "revoke"))


def test_a_failed_transaction_does_not_put_a_revocation_off(cluster, owner, grant, clerk):
    grant("people.pay")
    with pytest.raises(psycopg.errors.DivisionByZero):
        clerk.execute("BEGIN; SELECT count(pay) FROM people; SELECT 1 / 0")
    granting.revoke(cluster, KEY, "clerk", ["people.pay"])
    with pytest.raises(InsufficientPrivilege):
        clerk.execute("ROLLBACK; SELECT count(pay) FROM people")


def test_an_edited_file_ends_a_viewers_connections_but_not_the_owners(
    cluster, address, clerks_address, clerk
):
    path = cluster.folder / "grants.json"
    genuine = path.read_text()
    try:
        path.write_text(genuine.replace('"people", "name"', '"people", "pay"'))
        with pytest.raises(psycopg.OperationalError, match="was changed, or was not signed"):
            clerk.execute("SELECT pay FROM people")
        with pytest.raises(psycopg.OperationalError, match="was changed, or was not signed"):
            psycopg.connect(clerks_address)
        with psycopg.connect(address) as connection:
            assert rows(connection, "SELECT max(pay) FROM people") == [(5200,)]
    finally:
        path.write_text(genuine)


def test_a_value_needs_its_column_and_all_the_columns_of_its_label(owner, grant, clerk):
    owner.execute("CREATE TABLE sums (a enc_int4, b enc_int4, total enc_int4, copied enc_int4)")
    owner.execute("INSERT INTO sums (a, b) VALUES (1, 2)")
    owner.execute("UPDATE sums SET total = a + b, copied = a")
    grant("sums.a", "sums.total")
    assert rows(clerk, "SELECT * FROM sums") == [(1, None, None, None)]
    with pytest.raises(InsufficientPrivilege, match=r"the enclave refuses: .* =sums\.a\+sums\.b"):
        clerk.execute("SELECT total + a FROM sums")
    grant("sums.*")
    assert rows(clerk, "SELECT *, total + a FROM sums") == [(1, 2, 3, 1, 4)]


def test_a_renamed_column_needs_both_its_names(owner, grant, clerk):
    owner.execute("CREATE TABLE before (old enc_int4)")
    owner.execute("INSERT INTO before VALUES (1)")
    owner.execute("ALTER TABLE before RENAME old TO new")
    owner.execute('ALTER TABLE before RENAME TO "Af.ter:é"')
    owner.execute('INSERT INTO "Af.ter:é" VALUES (2)')
    grant('"Af.ter:é".new')
    assert rows(clerk, 'SELECT * FROM "Af.ter:é"') == [(None,), (2,)]
    with pytest.raises(BadInput, match="there is no table before"):
        grant("before.old")
    with pytest.raises(BadInput, match="is the present name of a column"):
        grant('"Af.ter:é".new', "before.old", former=True)
    grant("before.old", former=True)
    assert rows(clerk, 'SELECT sum(new) FROM "Af.ter:é"') == [(3,)]


def test_a_listed_name_can_be_revoked(cluster, owner, grant):
    owner.execute('CREATE TABLE "Keys" ("Co""de" enc_text)')
    (column,) = grant('"Keys".*')
    assert str(column) == 'public."Keys"."Co""de"'
    assert granting.revoke(cluster, KEY, "clerk", [str(column)]) == [column]


def test_a_viewer_cannot_lock_itself_out(clerk):
    with pytest.raises(InsufficientPrivilege, match="only the owner may change a password"):
        clerk.execute("ALTER ROLE clerk PASSWORD 'mine'")


def test_a_partition_is_granted_with_its_table(owner, grant, clerk):
    owner.execute("CREATE TABLE visits (id int, fee enc_int4) PARTITION BY LIST (id)")
    owner.execute("CREATE TABLE visits_1 PARTITION OF visits DEFAULT")
    owner.execute("INSERT INTO visits VALUES (1, 30)")
    assert list(map(str, grant("visits_1.fee"))) == ["public.visits.fee"]
    for table in ("visits", "visits_1"):
        assert rows(clerk, f"SELECT fee FROM {table} WHERE fee > 20") == [(30,)]


def test_a_table_of_the_same_name_in_another_schema_stays_hidden(owner, grant, clerk):
    owner.execute("CREATE SCHEMA board")
    owner.execute("CREATE TABLE board.people (name enc_text, pay enc_int4)")
    owner.execute("INSERT INTO board.people VALUES ('Chair', 9000)")
    assert rows(clerk, "SELECT * FROM board.people") == [(None, None)]
    with pytest.raises(InsufficientPrivilege):
        clerk.execute("SELECT 1 FROM board.people WHERE name = 'Chair'")
    with pytest.raises(BadInput, match=r"board\.people\.pay carry the label people\.pay too"):
        grant("people.pay")
    owner.execute("DROP SCHEMA board CASCADE")


def test_a_row_may_be_added_with_the_defaults_of_hidden_columns(owner, grant, clerk):
    default = literal("int4", 7, "forms.score")
    owner.raw.execute(f"CREATE TABLE forms (name enc_text UNIQUE, score enc_int4 DEFAULT {default})")
    grant("forms.name")
    clerk.execute("INSERT INTO forms (name) VALUES ('a'), (%s)", ["b"])
    assert owner.execute("SELECT * FROM forms").fetchall() == [("a", 7), ("b", 7)]


@pytest.mark.parametrize(
    ("role", "name", "cause"),
    [
        ("owner", "people.pay", "sees every column already"),
        ("nobody", "people.pay", "there is no role"),
        ("clerk", "people", "does not name a column"),
        ("clerk", "people.pay, people.age", "does not name a column"),
        ("clerk", "people.pay FROM x", "does not name a column"),
        ("clerk", "people.id", "is no encrypted column"),
        ("clerk", "pg_tables.tablename", "is not a table"),
    ],
)
def test_a_mistaken_grant_is_refused(cluster, owner, role, name, cause):
    with pytest.raises(BadInput, match=cause):
        granting.grant(cluster, KEY, owner.raw, role, [name])
