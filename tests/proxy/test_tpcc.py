"""TPC-C through the proxy, with few items and customers."""

import contextlib
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import tpcc_data
from opreplay import api
from opreplay.build import build_pack
from opreplay_runtime.installed import installed
from support.cli import opreplay
from support.clusters import recording, running
from support.diagnosing import stand_ins, symptoms
from support.logs import key_file
from support.proxies import proxy
from tpcc_consistency import CONDITIONS, broken
from tpcc_terminal import MIX, Terminal

SCALE = tpcc_data.Scale(warehouses=2, items=200, customers=30)
TERMINALS, TRANSACTIONS = 4, 3 * sum(MIX.values())

pytestmark = pytest.mark.slow


def work(address, number):
    with contextlib.closing(Terminal(address, SCALE, number)) as terminal:
        return [terminal.next_transaction() for _ in range(TRANSACTIONS)]


def run_concurrently(cluster, address, log):
    with recording(cluster, log), ThreadPoolExecutor(TERMINALS) as pool:
        screens = pool.map(work, [address] * TERMINALS, range(1, TERMINALS + 1))
        assert Counter(name for each in screens for name, _ in each).keys() == MIX.keys()


@contextlib.contextmanager
def loaded(folder, pack):
    with running(folder / "db", pack) as cluster, proxy(cluster.folder, key_file(folder)) as address:
        tpcc_data.load(address, tpcc_data.SCHEMA, SCALE)
        yield cluster, address


def diagnose(folder: Path, pack):
    return api.diagnose(
        folder / "tpcc.log", folder / "bundle", ops=pack.folder, key=key_file(folder), oracle="postgres"
    )


@pytest.fixture(scope="module")
def plain(plain_address):
    address = make_conninfo(plain_address, options="-c search_path=tpcc")
    tpcc_data.load(address, f"CREATE SCHEMA tpcc; {tpcc_data.PLAIN_SCHEMA}", SCALE)
    return address


def test_the_shipped_operators_run_it_right(tmp_path, shipped_pack, plain):
    with loaded(tmp_path, shipped_pack) as (cluster, address):
        assert work(address, 0) == work(plain, 0)
        run_concurrently(cluster, address, tmp_path / "tpcc.log")
        with psycopg.connect(address) as connection:
            assert broken(connection) == []
    assert (
        "verifies"
        in opreplay("log", "verify", tmp_path / "tpcc.log", "--signer", tmp_path / "owner.key.pub").stdout
    )
    assert symptoms(diagnose(tmp_path, shipped_pack)) == []


def test_a_planted_bug_is_found(tmp_path):
    """With it, stock that would fall to just ten is filled up. No consistency condition notices."""
    shutil.copytree(installed("share/operators"), tmp_path / "operators")
    source = tmp_path / "operators/int4.c"
    source.write_text(source.read_text().replace("answer(a >= b", "answer(a > b"))
    pack = build_pack(sorted((tmp_path / "operators").glob("*.c")), tmp_path / "pack")
    with loaded(tmp_path, pack) as (cluster, address):
        run_concurrently(cluster, address, tmp_path / "tpcc.log")
    diagnosis = diagnose(tmp_path, pack)
    assert [(each.op, each.level) for each in diagnosis.symptoms] == [("int4_ge", "symptom")]
    assert all(a == b for a, b in stand_ins(diagnosis))


def test_every_consistency_condition_can_fail(plain):
    with psycopg.connect(plain) as connection, connection.transaction(force_rollback=True):
        assert broken(connection) == []
        connection.execute("""
            UPDATE district SET d_ytd = d_ytd + 1, d_next_o_id = d_next_o_id + 1;
            UPDATE warehouse SET w_ytd = w_ytd - 1;
            DELETE FROM new_order WHERE no_o_id = 29;
            UPDATE orders SET o_ol_cnt = 0, o_carrier_id = NULL WHERE o_id = 1;
            UPDATE customer SET c_balance = c_balance + 1""")
        assert broken(connection) == list(CONDITIONS)
