"""Whatever goes wrong, the query gets an error, the call is in the log, and the next query works."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import psycopg
import pytest
from psycopg.errors import DiskFull, ExternalRoutineException, InvalidParameterValue, QueryCanceled

from opreplay_database import service
from opreplay_database.cluster import as_user
from opreplay_database.connect import connect
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from opreplay_runtime.errors import OpreplayError
from opreplay_runtime.types import Type
from support.clusters import create_table, literal, recording, running, select
from support.logs import KEY, plain
from support.misbehaving import BLOCK, EXIT, KILL, LEAK, LOOP, SIGNAL

KILLS = int(os.environ.get("OPREPLAY_KILLS", 4))


def misbehave(connection, how):
    return select(connection, f"SELECT misbehave({literal('int4', how)})")


def outcomes(log):
    return [(plain(call.arguments[0]), call.outcome.name) for call in log.read_calls()]


def test_an_operator_that_fails(cluster, owner, tmp_path):
    with recording(cluster, tmp_path / "log") as logs:
        for how, message in ((LOOP, "hang"), (SIGNAL, "crash"), (EXIT, "crash"), (KILL, "died")):
            with pytest.raises(ExternalRoutineException, match=message):
                misbehave(owner, how)
        assert misbehave(owner, LEAK) == [(LEAK,)]
    assert outcomes(logs[0]) == [
        (LOOP, "hang"),
        (SIGNAL, "crash"),
        (EXIT, "crash"),
        (KILL, "crash"),
        (LEAK, "leak"),
    ]


def test_a_blocked_call_can_be_cancelled_or_timed_out(cluster, owner, tmp_path):
    with recording(cluster, tmp_path / "log") as logs:
        (canceller := threading.Timer(0.5, owner.cancel)).start()
        with pytest.raises(QueryCanceled, match="user request"):
            misbehave(owner, BLOCK)
        # PostgreSQL signals twice, and the second signal must not meet the next statement.
        canceller.join()
        owner.execute("SET statement_timeout = 1000")
        with pytest.raises(QueryCanceled, match="timeout"):
            misbehave(owner, BLOCK)
        owner.execute("RESET statement_timeout")
        assert misbehave(owner, 0) == [(0,)]
    assert sorted(outcomes(logs[0])) == [(0, "ok"), (BLOCK, "hang"), (BLOCK, "hang")]


def test_the_whole_enclave_dies_during_a_call(cluster, owner, tmp_path):
    with recording(cluster, tmp_path / "log") as logs:
        misbehave(owner, 0)
        threading.Timer(1, os.kill, [cluster.ask("status")["enclave"], signal.SIGKILL]).start()
        with pytest.raises(ExternalRoutineException, match="died"):
            misbehave(owner, BLOCK)
        assert misbehave(owner, 0) == [(0,)]
    assert sorted(outcomes(logs[0])) == [(0, "ok"), (0, "ok"), (BLOCK, "crash")]


def test_a_forged_ciphertext_is_refused_and_not_logged(cluster, owner, tmp_path):
    foreign = Cipher(Key.generate()).encrypt(Type.INT4, "t.a", bytes(4)).hex()
    genuine = literal("int4", 0, "t.a")
    with recording(cluster, tmp_path / "log") as logs:
        owner.execute(f"SELECT abs({genuine})")
        for forged in (f"'{foreign}'::enc_int4", genuine.replace(b"t.a".hex(), b"t.b".hex(), 1)):
            with pytest.raises(InvalidParameterValue, match="was changed, or is under another key"):
                owner.execute(f"SELECT abs({forged})")
    assert logs[0].calls == 1


def test_a_full_disk_stops_calls_and_loses_none(cluster, owner, tmp_path):
    def limit_files(size):
        state = cluster.ask("status")
        for process in (state["enclave"], *state["workers"]):
            subprocess.run(
                ["prlimit", f"--pid={process}", f"--fsize={size}:"], **as_user(cluster.enclave_user)
            )

    create_table(owner, "t", {"s": "enc_text"}, [("x" * 2**20,)])
    answered = []
    with recording(cluster, tmp_path / "log") as logs:
        limit_files(40 << 20)
        try:
            with pytest.raises(DiskFull, match="cannot record"):
                for _ in range(100):
                    answered.append(owner.execute("SELECT right(upper(s)::text, 32) FROM t").fetchone()[0])
            with pytest.raises(OpreplayError, match="cannot write"):
                cluster.ask("rotate")
        finally:
            limit_files("unlimited")
        answered.append(owner.execute("SELECT right(upper(s)::text, 32) FROM t").fetchone()[0])
    assert sorted(call.result[-16:].hex() for call in logs[0].read_calls()) == sorted(answered)


def test_many_backends_go_on_while_logs_rotate(cluster, owner, tmp_path):
    create_table(owner, "t", {"a": "enc_int4"}, [(n,) for n in range(2000)])

    def work(_):
        with connect(cluster, KEY) as connection:
            return {select(connection, "SELECT sum(a + a) FROM t")[0] for _ in range(3)}

    with recording(cluster, tmp_path / "q.log"), ThreadPoolExecutor(6) as pool:
        results = pool.map(work, range(6))
        for _ in range(4):
            time.sleep(0.05)
            cluster.ask("rotate")
        assert list(results) == [{(3_998_000,)}] * 6
    logs = [open_log(tmp_path / name, KEY) for name in ("q.log", *(f"q.{n}.log" for n in range(2, 6)))]
    assert sum(log.calls for log in logs) == 6 * 3 * 4000
    assert [log.follows for log in logs[1:]] == [log.digest for log in logs[:-1]]


def test_a_rotation_in_the_middle_of_a_handshake_does_not_refuse_the_owner(cluster, tmp_path):
    rotations = []

    class Interrupted(type(KEY)):
        def keyed_hash(self, purpose, data):
            if data.startswith(b"client") and not rotations:
                rotations.append(cluster.ask("rotate"))
            return super().keyed_hash(purpose, data)

    with recording(cluster, tmp_path / "q.log"), connect(cluster, Interrupted(KEY.secret)) as connection:
        create_table(connection, "shaken", {"a": "enc_int4"}, [(2,)])
        assert (select(connection, "SELECT a + a FROM shaken"), len(rotations)) == ([(4,)], 1)


def test_no_answered_call_is_lost_to_kills_at_random_moments(database_pack, tmp_path):
    random, answered, stopping = Random(9), set(), threading.Event()
    folder, log = tmp_path / "db", tmp_path / "logs/q.log"
    log.parent.mkdir()

    def ask_forever():
        while not stopping.is_set():
            with contextlib.suppress(psycopg.Error, OpreplayError), connect(cluster, KEY) as connection:
                for (result,) in connection.cursor().stream("SELECT a + a FROM t, generate_series(1, 400)"):
                    answered.add(bytes.fromhex(result[-32:]))
            time.sleep(0.01)

    def start_again():
        # PostgreSQL refuses while its old backends are still ending.
        for _ in range(50):
            with contextlib.suppress(OpreplayError):
                service.start(folder, KEY, database_pack, None if cluster.enclave_runs() else log)
                return connect(cluster, KEY).close()
            time.sleep(0.2)
        pytest.fail("the cluster does not start again")

    with running(folder, database_pack, record=log) as cluster:
        with connect(cluster, KEY) as connection:
            create_table(connection, "t", {"a": "enc_int4"}, [(n,) for n in range(100)])
        asker = threading.Thread(target=ask_forever)
        asker.start()
        try:
            for kill in range(KILLS):
                time.sleep(random.uniform(0.05, 0.4))
                state = cluster.ask("status")
                postmaster = int((folder / "data/postmaster.pid").read_text().split()[0])
                victims = (
                    [*state["workers"], state["enclave"]][0],
                    state["enclave"],
                    postmaster,
                    state["keeper"],
                )
                with contextlib.suppress(ProcessLookupError):
                    os.kill(victims[kill % len(victims)], signal.SIGKILL)
                time.sleep(0.05)
                start_again()
        finally:
            stopping.set()
            asker.join()
    calls = (call for path in log.parent.iterdir() for call in open_log(path, KEY).read_calls())
    logged = Counter(call.result[-16:] for call in calls if call.result)
    print(f"{KILLS} kills, {len(answered)} calls answered, {len(logged)} logged")
    assert answered
    assert answered <= logged.keys()
    assert max(logged.values()) == 1
    assert not list((folder / "spool").iterdir())
