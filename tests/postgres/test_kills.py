"""A schema goes through encrypt, dump, restore, rekey and decrypt, while the command, the enclave or the
server is killed at random moments. OPREPLAY_KILLS sets the number of kills, and OPREPLAY_SEED the moments.
"""

import contextlib
import itertools
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psycopg

from opreplay_database import service
from opreplay_database.backup.dumpfile import read_verified
from opreplay_database.cluster import Cluster
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import OpreplayError
from support.cli import OPREPLAY
from support.clusters import running
from support.company import COLUMNS, SECRET, contents, create_company
from support.logs import KEY

KILLS = int(os.environ.get("OPREPLAY_KILLS", "5"))
SEED = int(os.environ.get("OPREPLAY_SEED", "1"))
NEW_KEY = Key(bytes(range(32, 64)))
STEPS = 5
# How long each command works after its first line of progress, roughly. For a new key it includes the set-up.
SECONDS = {"encrypt": 0.8, "dump": 0.15, "restore": 0.5, "rekey": 4, "decrypt": 0.8}


def server_processes(folder):
    """The postmaster of a cluster that this test started, and its children."""
    postmaster = int((folder / "data/postmaster.pid").read_text().split()[0])
    return [postmaster, *map(int, Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split())]


def victims(kind, command, folder, draw):
    if kind == "command":
        return [command.pid]
    # While a new key is set, a second cluster runs inside the first.
    folder = draw.choice(
        [path for path in (folder, folder / "rekey/new") if (path / "cluster.json").exists()]
    )
    # It may be between two of its runs.
    with contextlib.suppress(OSError, OpreplayError, IndexError):
        if kind == "server":
            return server_processes(folder)
        state = Cluster.open(folder).ask("status")
        return [state["enclave"], *state["workers"], *([state["keeper"]] if kind == "keeper" else [])]
    return [command.pid]


def await_removal(processes):
    """PostgreSQL takes a postmaster that is dead, but not yet reaped, for a running one."""
    deadline = time.monotonic() + 20
    while any(Path(f"/proc/{process}").exists() for process in processes) and time.monotonic() < deadline:
        time.sleep(0.02)


def interrupt(arguments, folder, draw):
    """Runs the command and kills something. Returns whether the command succeeded all the same."""
    kind = draw.choice(["command", "command", "enclave", "keeper", "server"])
    share = draw.random()
    with subprocess.Popen([OPREPLAY, "db", *arguments], stderr=subprocess.PIPE, text=True) as command:
        said = ""
        if arguments[0] == "rekey" and draw.random() < 0.5:
            while command.poll() is None and not (folder / "rekey").exists():
                time.sleep(0.01)
        else:
            said = command.stderr.readline()
        time.sleep(share * SECONDS[arguments[0]])
        killed = victims(kind, command, folder, draw) if command.poll() is None else []
        for process in killed:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        said += command.stderr.read()
    await_removal(killed)
    print(
        f"{arguments[0]}: killed {'command' if killed == [command.pid] else killed and kind}, status {command.returncode}"
    )
    assert "Traceback" not in said, said
    assert SECRET not in said
    return command.returncode == 0


def restart(folder):
    """As its owner would: with the new key if the old one is refused."""
    try:
        return service.resume(folder, KEY), KEY
    except OpreplayError as error:
        if "wrong key" not in error.cause:
            raise
        return service.resume(folder, NEW_KEY), NEW_KEY


def test_no_kill_loses_a_row(database_pack, tmp_path):
    draw = random.Random(SEED)
    old, new, file = tmp_path / "old.key", tmp_path / "new.key", tmp_path / "company.dump"
    KEY.save(old)
    NEW_KEY.save(new)

    def step(name, folder, *arguments, is_untouched=lambda cluster: False):
        """Stops killing once the step has been done. Returns the number of kills."""
        command, kills = [name, folder, *arguments], 0
        while kills < min(4, max(1, KILLS // STEPS)):
            kills += 1
            succeeded = interrupt(command, folder, draw)
            cluster, key = restart(folder)
            if is_untouched(cluster):
                assert not succeeded
                continue
            assert contents(cluster, key) == expected
            assert encrypted_columns(cluster) in (0, len(COLUMNS))
            if file.exists():
                with file.open("rb") as opened:
                    read_verified(opened, file, KEY)
            if succeeded or name == "restore":
                return kills
        subprocess.run([OPREPLAY, "db", *command], check=True)
        assert contents(*restart(folder)) == expected
        return kills

    def is_empty(cluster):
        with psycopg.connect(cluster.url()) as connection:
            return not connection.execute("SELECT FROM pg_class WHERE relowner = 'owner'::regrole").rowcount

    with running(tmp_path / "first", database_pack) as first:
        create_company(first, KEY, encrypted=False, people=300)
        expected, kills = contents(first, KEY), 0
        kills += step("encrypt", first.folder, "--key", old, *COLUMNS)
        for number in itertools.count():
            kills += step("dump", first.folder, "--key", old, "-o", file)
            with running(tmp_path / f"copy {number}", database_pack) as copy:
                kills += step("restore", copy.folder, "--key", old, file, is_untouched=is_empty)
                kills += step("rekey", copy.folder, "--key", old, "--new-key", new)
                assert Cluster.open(copy.folder).signer == NEW_KEY.signer.hex()
                assert encrypted_columns(copy) == len(COLUMNS)
                kills += step("decrypt", copy.folder, "--key", new, *COLUMNS)
                assert encrypted_columns(copy) == 0
                if kills >= KILLS:
                    break
                kills += step("encrypt", copy.folder, "--key", new, *COLUMNS)
            shutil.rmtree(copy.folder)


def encrypted_columns(cluster):
    query = """SELECT FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
               WHERE atttypid::regtype::text ^@ 'enc_' AND relkind IN ('r', 'p') AND NOT relispartition"""
    with psycopg.connect(cluster.url()) as connection:
        return connection.execute(query).rowcount
