"""The enclave encrypts plain values: for whom, how often, what the log keeps, and what a clone makes of it."""

import json
from collections import Counter
from itertools import groupby
from types import SimpleNamespace

import pytest
from psycopg.errors import FeatureNotSupported, InsufficientPrivilege, InvalidParameterValue, NoDataFound

from opreplay_database.client import connect
from opreplay_database.sql_types import SQL_TYPES, encrypting
from support.anonymizing import anonymized
from support.cli import opreplay
from support.clones import in_maintenance, keyless
from support.clusters import FORCE_PARALLEL, recording, running
from support.logs import KEY, key_file, plain

ROWS = 600
SALES = f"""
create table sales (id int, qty int, note text, fee enc_int4, day enc_date, seen enc_timestamp);
insert into sales select id, id % 7, 'zz' || id % 3 from generate_series(1, {ROWS}) id;
update sales set fee = id, day = current_date - id, seen = localtimestamp;
"""
RECENT = """create view recent as select id from sales
where id < 9 and seen::timestamptz > now() - interval '1 day'"""
QUERIES = {
    "product": "select id from sales where fee * qty > 3000",
    "text": "select id, note || fee from sales where id < 9",
    "ratio": "select sum(fee) / count(*) from sales",
    "today": "select id from sales where day > current_date - 5",
    "now": "select count(*) from sales where seen < now() and seen > now() - interval '1 day'",
    "zone": "select count(*) from recent",
    "join": "select count(*) from sales a join sales b on a.fee = b.qty",
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, shipped_pack):
    folder = tmp_path_factory.mktemp("plain-values")
    with running(folder / "db", shipped_pack) as cluster, connect(cluster.folder, KEY) as client:
        with recording(cluster, folder / "writes.log") as writes:
            client.execute(SALES)
        client.execute("analyze sales")
        client.execute(RECENT)
        statements, answers, logs = {}, {}, {"writes": writes[0]}
        for name, query in QUERIES.items():
            (statements[name],) = client.rewrite(query)
            with recording(cluster, folder / f"{name}.log") as made:
                answers[name] = text_of(client.raw.execute(statements[name]))
            logs[name] = made[0]
        yield SimpleNamespace(
            cluster=cluster, client=client, statements=statements, answers=answers, logs=logs, folder=folder
        )


def text_of(cursor):
    result = cursor.pgresult
    return [[result.get_value(row, at) for at in range(result.nfields)] for row in range(result.ntuples)]


def made_by(log):
    return Counter(call.op for call in log.read_calls())


def test_only_an_authenticated_connection_can_encrypt_and_only_by_name(recorded):
    with keyless(recorded.cluster.url()) as connection:
        with pytest.raises(InsufficientPrivilege, match="has not proved"):
            connection.execute("""select "encrypt int4"(qty, 'sales.fee:plain') from sales""")
        casts = "select count(*) from pg_cast where casttarget::regtype::text ~ 'enc_' and castsource::regtype::text !~ 'enc_'"
        assert connection.execute(casts).fetchone() == (0,)
        names = connection.execute("select proname from pg_proc where prosrc = 'opr_encrypt'")
        assert {name for (name,) in names} == set(map(encrypting, SQL_TYPES))


@pytest.mark.parametrize("label", ["", "a+b", "a:", "a:B", "=a:plain", "a=b", "a\nb", "a:b:c", "a" * 4097])
def test_a_label_that_a_log_could_not_hold_is_refused(recorded, label):
    with pytest.raises(InvalidParameterValue, match="label is not valid"):
        recorded.client.raw.execute("""select "encrypt int4"(1, %s)""", [label])


def test_an_operand_is_encrypted_once_for_each_value_and_its_calls_travel_by_the_page(recorded):
    calls = [call.op for call in recorded.logs["product"].read_calls()]
    assert calls.count("opreplay.encrypt") == 7
    assert calls.count("int4_mul") == ROWS
    assert max(len(list(run)) for name, run in groupby(calls) if name == "int4_mul") > 30


def test_a_clock_is_encrypted_and_moved_once_for_a_scan(recorded):
    calls = [call.op for call in recorded.logs["today"].read_calls()]
    # The planner's estimate takes one too.
    assert calls.count("opreplay.encrypt") == calls.count("date_sub_days") == 2
    assert max(len(list(run)) for name, run in groupby(calls) if name == "date_gt") > 30


def test_an_index_serves_a_comparison_with_the_clock(recorded):
    client = recorded.client
    with client.raw.transaction(force_rollback=True):
        client.execute("create index on sales (day); create index on sales (seen); set enable_seqscan = off")
        for condition in ("day = current_date", "day > current_date - 5", "seen > now() - interval '1 hour'"):
            assert "Index Cond" in str(
                client.execute(f"explain select id from sales where {condition}").fetchall()
            )


def test_parallel_workers_encrypt_too(recorded):
    client = recorded.client
    with client.raw.transaction(force_rollback=True):
        client.raw.execute(f"{FORCE_PARALLEL}; set max_parallel_workers_per_gather = 2")
        assert sorted(text_of(client.execute(QUERIES["product"]))) == sorted(recorded.answers["product"])


def test_the_log_has_a_digest_of_each_operand_and_none_of_a_stored_value(recorded):
    assert made_by(recorded.logs["writes"])["opreplay.encrypt"] > ROWS
    for call in recorded.logs["writes"].read_calls():
        assert call.op not in ("opreplay.digest", "opreplay.clock")
        assert call.op != "opreplay.encrypt" or not call.arguments
    assert made_by(recorded.logs["text"])["opreplay.digest"] == 3


@pytest.mark.parametrize("query", ["now", "zone"])
def test_the_oracle_judges_the_calls_and_finds_nothing(recorded, shipped_pack, tmp_path, query):
    given = ["--key", key_file(tmp_path), "--ops", shipped_pack.folder, "-o", tmp_path / "out", "--json"]
    said = opreplay("diagnose", recorded.folder / f"{query}.log", *given, "--oracle", "postgres").stdout
    assert (json.loads(said)["symptoms"], json.loads(said)["unjudged"]) == ([], {})


@pytest.mark.parametrize(
    ("name", "is_public"), [("sales.fee:plain", True), ("sales.fee", False), ("*:constant", False)]
)
def test_an_operand_is_public_only_by_its_own_role(recorded, shipped_pack, tmp_path, name, is_public):
    log = recorded.logs["product"]
    products = [call for call in log.read_calls() if call.op == "int4_mul"]
    result = anonymized(tmp_path, shipped_pack, log.path, f'[columns]\n"{name}" = "public"')
    shown = [result.args[call.position][1] for call in products if call.position in result.args]
    assert (shown == [plain(call.arguments[1]) for call in products]) == is_public


def test_a_brin_index_cannot_encrypt(recorded):
    with pytest.raises(FeatureNotSupported, match="BRIN"):
        recorded.client.execute("create index on sales using brin (id) where qty::enc_int4 = id")


def test_a_clone_replays_them_with_the_clock_as_it_was(recorded):
    logs = [recorded.folder / f"{name}.log" for name in QUERIES]
    with in_maintenance(recorded.cluster, logs, recorded.folder / "clone") as url, keyless(url) as dba:
        for name in QUERIES:
            assert text_of(dba.execute(recorded.statements[name])) == recorded.answers[name], name
            dba.execute(f"explain analyze {recorded.statements[name]}")
        backwards = recorded.statements["product"].replace(
            "FROM sales", "FROM (SELECT * FROM sales ORDER BY id DESC OFFSET 0) s"
        )
        assert text_of(dba.execute(backwards)) == recorded.answers["product"][::-1]
        for other in ("qty + 7", "qty / 2"):
            with pytest.raises(NoDataFound, match="not in the log"):
                dba.execute(recorded.statements["product"].replace("(qty,", f"({other},"))
