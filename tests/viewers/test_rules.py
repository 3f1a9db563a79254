"""Which rule a viewer gets a value by. The rules are in conftest.py."""

import contextlib
import json

import pytest

from opreplay_database.viewers.masks import Masks
from opreplay_enclave.cipher import Decrypted
from opreplay_rules.coverage import rename_warnings
from opreplay_rules.files import load_rules
from opreplay_rules.starter import former_names
from opreplay_runtime.types import Type
from support.cli import opreplay
from support.logs import KEY


@pytest.fixture(scope="module")
def renamed(owner):
    """Every value has a public label."""
    owner.execute("CREATE TABLE open (id int, city enc_text, ssn enc_text, card enc_text)")
    owner.execute("INSERT INTO open (id, city, ssn) VALUES (1, 'Reno', '111-22')")
    owner.execute("ALTER TABLE open RENAME ssn TO tax_id")
    owner.execute("UPDATE open SET card = tax_id")
    owner.execute("CREATE VIEW opened AS SELECT city AS a, tax_id AS b, card AS c FROM open")
    owner.execute("CREATE TABLE shut AS SELECT city FROM open")


@pytest.mark.parametrize("binary", [False, True])
def test_the_columns_rule_counts_as_well_as_the_labels(renamed, clerk, binary):
    def row(sql):
        return clerk.execute(sql, binary=binary).fetchone()

    shown = ("Reno", None, "XXXX22")
    assert row("SELECT city, tax_id, card FROM open") == row("SELECT * FROM opened") == shown
    assert row("SELECT ARRAY[city, tax_id, card], row(city, tax_id, card) FROM open") == (list(shown), shown)
    assert row("SELECT ARRAY(SELECT b FROM opened UNION ALL SELECT a FROM opened)") == ([None, "Reno"],)
    assert row("SELECT city FROM shut") == (None,)
    with clerk.transaction(force_rollback=True):
        assert row("UPDATE open SET id = 2 RETURNING city, tax_id, card") == shown
        with clerk.cursor("c", binary=binary) as cursor:
            assert cursor.execute("SELECT * FROM opened").fetchone() == shown


def test_so_it_does_in_copy(renamed, clerk):
    with clerk.cursor().copy("COPY open (city, tax_id, card) TO STDOUT (FORMAT csv)") as copy:
        assert list(map(bytes, copy)) == [b"Reno,,XXXX22\n"]


def test_the_proxy_hides_what_rules_check_calls_hidden(cluster, owner, clerk):
    def both():
        rules = cluster.folder.parent / "rules.toml"
        listed = json.loads(opreplay("rules", "check", rules, "--cluster", cluster.folder, "--json").stdout)
        (rule,) = (each["rules"] for each in listed["columns"] if each["label"] == "doubted.ssn")
        return rule, clerk.execute("SELECT ssn FROM doubted", prepare=True).fetchall()

    owner.execute("CREATE TABLE doubted (ssn enc_text)")
    owner.execute("INSERT INTO doubted VALUES ('444-55')")
    assert both() == (["hide"], [(None,)])
    owner.execute("ALTER TABLE doubted ADD social_security_no enc_text")
    assert both() == (["public"], [("444-55",)])
    owner.execute("ALTER TABLE doubted DROP social_security_no")
    assert clerk.execute("SELECT ssn FROM doubted", prepare=True).fetchall() == [(None,)]


@pytest.mark.parametrize(
    ("label", "column", "expected"),
    [
        ("t.open", "t.end", b"XXXXe"),
        ("t.end", "t.open", b"XXXXe"),
        ("t.old", "t.end", b"XXXXe"),
        ("t.start", "t.end", None),
        ("t.open", "t.unnamed", None),
        ("t.unnamed", "t.open", None),
    ],
)
def test_of_two_rules_the_one_that_shows_less_applies(tmp_path, label, column, expected):
    (tmp_path / "rules.toml").write_text("""
        [columns]
        "t.open" = "public"
        "t.end" = { rule = "partial", keep_last = 1, formerly = ["t.old"] }
        "t.start" = { rule = "partial", keep_first = 1 }
    """)
    with contextlib.closing(Masks(KEY, load_rules(tmp_path / "rules.toml"))) as masks:
        assert masks.shown(Decrypted(Type.TEXT, label, b"abcde"), column) == expected


def test_a_partial_index_on_a_hidden_column_is_not_counted(owner, grant, clerk):
    owner.execute("CREATE TABLE leave (id int, sick enc_text)")
    owner.execute("INSERT INTO leave VALUES (1, 'flu'), (2, NULL), (3, NULL)")
    owner.execute("CREATE INDEX leave_sick ON leave (id) WHERE sick IS NOT NULL")
    owner.execute("CREATE INDEX leave_late ON leave (id) WHERE id > 1")
    counts = "SELECT reltuples FROM pg_class WHERE relname IN ('leave_sick', 'leave_late') ORDER BY 1"
    assert clerk.execute(counts).fetchall() == [(2,)]
    whole = "SELECT (SELECT c::text FROM pg_class c WHERE oid = 'leave_sick'::regclass)"
    assert clerk.execute(whole).fetchall() == [(None,)]
    with clerk.cursor().copy("COPY pg_class (relname, reltuples) TO STDOUT") as copy:
        assert [line for line in map(bytes, copy) if line.startswith(b"leave_")] == [b"leave_late\t2\n"]
    grant("leave.sick")
    assert clerk.execute(counts).fetchall() == [(1,), (2,)]


@pytest.mark.parametrize(
    "label", ["constant", "constant:value", "constant+t.a:value", "t.a:value", "=t.a+t.b"]
)
def test_what_is_advised_for_a_label_that_is_no_columns_can_be_written(tmp_path, label):
    stored, path = {(Type.TEXT, "t.a"): {label}}, tmp_path / "rules.toml"
    path.write_text(f'[columns]\n"t.a" = "format"\n"{label}" = "public"\n')
    (warning,) = rename_warnings(load_rules(path), stored)
    assert f'give "{label}" an entry' in warning
    path.write_text(f'[columns]\n"t.a" = "format"\n"{label}" = "format"\n')
    assert rename_warnings(load_rules(path), stored) == []
    assert former_names(stored) == {}
