"""A value keeps the label that it was stored with, so rules must outlast a rename in a real cluster."""

import json

import pytest

from opreplay_database.client import connect
from opreplay_rules import load_rules
from support.cli import opreplay
from support.clusters import recording, running
from support.logs import KEY, key_file

pytestmark = pytest.mark.slow

BEFORE = """
create table u (ssn enc_text, city enc_text);
create table staff (pay enc_int4);
create table sales (amount enc_decimal, rate enc_decimal);
create domain code as enc_text;
create table "Odd.Parts" (id int, "a+b" code) partition by range (id);
create table part_one partition of "Odd.Parts" for values from (0) to (9);
insert into u values ('078-05-1120', 'Boston'), ('219-09-9999', 'Denver');
insert into staff values (777123), (777456);
insert into sales values (7771.25, 0.777);
insert into "Odd.Parts" values (1, 'x');
select from u order by ssn;
"""
AFTER = """
alter table u rename column ssn to tax_id;
alter table staff rename to people;
insert into u values ('457-55-5462', 'Austin');
insert into people values (777789);
select from u order by tax_id;
select from u order by city;
select from people order by pay;
select round(amount * rate, 2) from sales;
"""
SECRETS = ("078-05-1120", "219-09-9999", "457-55-5462", "777123", "777456", "777789", "7771.25", "6038.26")
RULES = """[columns]
"*" = "public"
"*:position" = "public"
"u.tax_id" = "hide"
"people.pay" = "hide"
"sales.*" = "hide"
"""


@pytest.fixture(scope="module")
def renamed(tmp_path_factory, shipped_pack):
    """A running cluster, and a log that began before its renames."""
    folder = tmp_path_factory.mktemp("renames")
    with running(folder / "db", shipped_pack) as cluster:
        with recording(cluster, folder / "calls.log") as logs, connect(cluster.folder, KEY) as client:
            client.execute(BEFORE + AFTER)
        yield cluster, logs[0]


def test_rules_under_the_new_names_protect_old_and_new_values(renamed, shipped_pack, tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    given = ("--ops", shipped_pack.folder, "--key", key_file(tmp_path), "--rules", tmp_path / "rules.toml")
    done = opreplay("anonymize", renamed[1].path, *given, "-o", tmp_path / "out")
    assert 'u.ssn is hidden: "u.tax_id" seems to be' in done.stderr
    assert 'staff.pay is hidden: "people.pay" seems to be' in done.stderr
    shown = opreplay("show", tmp_path / "out", "--json").stdout
    assert "Boston" in shown and not [secret for secret in SECRETS if secret in shown]
    calls = [json.loads(line) for line in shown.splitlines()]
    assert [call["args"][1] for call in calls if call["op"] == "decimal_round"] == [2]


def test_a_starter_file_from_the_cluster_has_its_columns_and_their_former_names(renamed, tmp_path):
    cluster, log = renamed
    out = tmp_path / "rules.toml"
    opreplay("rules", "init", cluster.folder, "-o", out)
    columns = load_rules(out).columns
    assert set(columns) == {
        *("u.tax_id", "u.ssn", "u.city", "people.pay", "staff.pay"),
        *("sales.amount", "sales.rate", "odd%2eparts.a%2bb"),
    }
    assert columns["u.ssn"] is columns["u.tax_id"] and columns["staff.pay"] is columns["people.pay"]
    opreplay("rules", "check", out, "--cluster", cluster.folder, "--log", log.path, "--strict")


def test_check_tells_of_values_in_the_cluster_that_their_column_s_rule_misses(renamed, tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    done = opreplay("rules", "check", tmp_path / "rules.toml", "--cluster", renamed[0].folder)
    assert "u.tax_id holds values labelled u.ssn" in done.stderr
    assert "people.pay holds values labelled staff.pay" in done.stderr


def test_a_folder_that_is_no_cluster_is_named(tmp_path):
    assert "is not a cluster" in opreplay("rules", "init", tmp_path, status=2).stderr
