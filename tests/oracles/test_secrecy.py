"""Oracles are shown secrets. They keep them, and leave nothing behind."""

import contextlib
import json
import os
import re
import signal
import stat
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.slow

# It judges each line of its input, and prints all that a command could tell the owner.
COMMAND = """
import json, pathlib, sys
from opreplay.oracle import Purpose, open_oracles
from opreplay_runtime.pack import Pack
from support.judging import batch_of
pack = Pack.open(pathlib.Path(sys.argv[1]))
with open_oracles(sys.argv[2:], pack) as oracles, oracles.judge(Purpose.REAL_CALLS) as judge:
    for op, calls in map(json.loads, sys.stdin):
        statuses = judge(batch_of(pack.operator(op), calls)).statuses
        print(list(statuses), *judge.troubles, *oracles.notes, flush=True)
"""
TEXT, NUMBER = "Zq7 secret patient", 7345098123456
CARELESS = """
    import ctypes, faulthandler, logging, os, subprocess, sys, warnings
    from opreplay.oracle import OperatorError
    faulthandler.enable()
    SQL = {"text_length": "$1::date - '2000-01-01'", "int8_abs": "($1 || 'x')::int8"}
    def text_substring_from(a, how):
        print(a, flush=True); print(a, file=sys.stderr); logging.error(a); warnings.warn(a)
        if how == 0: raise ValueError(a)
        if how == 1: raise OperatorError(a)
        if how == 2: raise type(a, (Exception,), {})()
        if how == 3: return type(a, (), {})()
        if how == 4: sys.exit(a)
        if how == 5: os.abort()
        if how == 6: ctypes.string_at(0)
        subprocess.run(["sh", "-c", "cat; kill -SEGV $$"], input=a.encode())
        return NotImplemented
"""


@pytest.fixture
def folder():
    """The command's working and temporary folder. Like /tmp, it is open to every user."""
    with tempfile.TemporaryDirectory(suffix=" a, b") as name:
        Path(name).chmod(0o1777)
        yield Path(name)


@pytest.fixture
def start(folder, shipped_pack):
    with contextlib.ExitStack() as cleanup:

        def start_command(*oracles, launcher=(), **environment):
            environment |= {"TMPDIR": str(folder), "PYTHONPATH": str(Path(__file__).parents[1])}
            command = subprocess.Popen(
                [*launcher, sys.executable, "-c", COMMAND, shipped_pack.folder, *oracles],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                cwd=folder,
                env=os.environ | environment,
                process_group=0,
            )
            return cleanup.enter_context(command)

        yield start_command


def send(command, op, calls):
    print(json.dumps([op, calls]), file=command.stdin, flush=True)


def judged(command, op, calls):
    send(command, op, calls)
    return command.stdout.readline()


def descendants(command):
    return psutil.Process(command.pid).children(recursive=True)


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_no_file_and_no_message_holds_a_secret(start, folder, tmp_path, oracle_file, shipped_pack):
    # strace sees every write, also those to files that are deleted again. It can see into a process that
    # has refused to be dumped only as root, so that refusal is made to do nothing.
    traced = [
        "prlimit",
        "--core=unlimited:",
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-y",
        "-xx",
        "-s",
        "1000000",
    ]
    traced += ["-o", tmp_path / "writes", "-e", "trace=write,pwrite64,writev,pwritev,sendto,prctl"]
    traced += ["-e", "inject=prctl:retval=0"]
    command = start(oracle_file(CARELESS), "postgres", shipped_pack.folder, launcher=traced)
    said = judged(command, "text_substring_from", [[TEXT, how] for how in range(8)])
    said += judged(command, "text_to_int4", [[TEXT]])
    said += judged(command, "text_length", [[TEXT]])
    said += judged(command, "int8_abs", [[NUMBER]])
    said += judged(command, "text_eq", [[TEXT + "\0", TEXT]])
    for trouble in ("raised ValueError", "raised Exception", "type object", "SIGABRT", "SIGSEGV", "22007"):
        assert trouble in said
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    assert len(files) > 100
    titles = repr([each.cmdline() for each in descendants(command) if is_alive(each)])
    said += command.communicate()[0]

    trace = (tmp_path / "writes").read_text()
    assert "core dumped" not in trace
    writes = re.findall(r'^\d+ +\w+\(\d+<((?:\\x..)*)>[^"]*"((?:\\x..)*)"', trace, re.M)
    decoded = [[bytes.fromhex(part.replace("\\x", "")) for part in write] for write in writes]
    to_files = [data for target, data in decoded if target.startswith(b"/") and target != b"/dev/null"]
    assert any(target.startswith(b"socket") and b"Zq7" in data for target, data in decoded)
    secrets = [TEXT.encode(), str(NUMBER).encode(), struct.pack("<q", NUMBER), struct.pack(">q", NUMBER)]
    for data in [said.encode(), titles.encode(), *to_files, *files]:
        assert not [secret for secret in secrets if secret in data]
    assert not any(folder.iterdir())


def test_the_server_has_only_a_private_socket(start, folder):
    command = start("postgres", PGHOSTADDR="not an address", PGPORT="none", PGOPTIONS="--unknown=1")
    assert judged(command, "int4_add", [[1, 2]]) == "[0]\n"
    (private,) = folder.iterdir()
    assert (private.stat().st_uid, stat.S_IMODE(private.stat().st_mode)) == (os.geteuid(), 0o700)
    assert len([path for path in private.rglob("*") if path.is_socket()]) == 1
    servers = [each for each in descendants(command) if each.name() == "postgres"]
    assert servers
    assert not [link for each in servers for link in each.net_connections("inet")]
    assert not {"root", "postgres"} & {each.username() for each in servers}


def test_an_ordinary_user_can_run_every_oracle(start, folder, oracle_file):
    # The capability lets that user into the checkout, wherever it lies.
    ordinary = ["setpriv", "--reuid=daemon", "--regid=daemon", "--clear-groups"]
    ordinary += ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    file = oracle_file("def int4_add(a, b):\n    return 1 // a")
    command = start(file, "postgres", launcher=ordinary if os.geteuid() == 0 else ())
    assert judged(command, "int4_add", [[1, 2], [0, 2]]).startswith("[0, 0] on int4_add")
    assert command.communicate() == ("", None)
    assert not any(folder.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_a_command_that_is_killed(
    start, folder, oracle_file, shipped_pack, tmp_path, ending
):
    file = oracle_file(f"""
        import subprocess
        def int4_neg(a):
            subprocess.run(["sh", "-c", 'touch "$0"; sleep 1000', {str(tmp_path / "busy")!r}])
    """)
    # A shell starts a background job with SIGINT ignored, and the command would inherit that from the tests.
    command = start(file, "postgres", shipped_pack.folder, launcher=["env", "--default-signal=INT"])
    assert judged(command, "text_length", [["a"], ["\0"]]) == "[0, 0]\n"
    send(command, "int4_neg", [[1]])
    eventually((tmp_path / "busy").exists)
    processes = descendants(command)
    assert {"postgres", "opreplay-pack-oracle", "sh"} <= {each.name() for each in processes}
    os.killpg(command.pid, ending)
    eventually(lambda: not any(map(is_alive, processes)))
    assert not any(folder.iterdir())


def test_a_server_that_is_still_starting_is_removed(start, folder):
    command = start("postgres")
    eventually(lambda: any(folder.glob("*/server/data")))
    processes = descendants(command)
    command.kill()
    eventually(lambda: not any(map(is_alive, processes)))
    assert not any(folder.iterdir())


def test_the_next_server_removes_one_whose_keeper_was_killed(start, folder):
    killed, living = start("postgres"), start("postgres")
    assert judged(killed, "int4_neg", [[1]]) == judged(living, "int4_neg", [[1]]) == "[0]\n"
    processes = descendants(killed)
    (keeper,) = psutil.Process(killed.pid).children()
    keeper.kill()
    eventually(lambda: not any(map(is_alive, processes)))
    assert len(list(folder.iterdir())) == 2
    start("postgres").communicate()
    assert len(list(folder.iterdir())) == 1
    assert judged(living, "int4_neg", [[1]]) == "[0]\n"
