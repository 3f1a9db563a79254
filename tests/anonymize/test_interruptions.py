"""No output is ever half-written under its final name. OPREPLAY_KILLS sets how often the command is killed."""

import contextlib
import os
import random
import resource
import signal
import subprocess
import time

import psutil
import pytest

from opreplay.anonymize import Settings, anonymize
from support.cli import OPREPLAY, opreplay
from support.logs import KEY, key_file, record_calls
from support.processes import is_running

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def job(tmp_path_factory, shipped_pack):
    """The command's arguments, its output, and how long it takes."""
    folder, generator = tmp_path_factory.mktemp("interruptions"), random.Random(2)
    calls = [("text_like", ["".join(generator.choices("abs ", k=30)), "%sab%"]) for _ in range(1500)]
    log = record_calls(shipped_pack, calls, folder / "log", chunk_calls=100).path
    arguments = [
        "anonymize",
        log,
        "--ops",
        shipped_pack.folder,
        "--key",
        key_file(folder),
        "-o",
        "out",
        "--jobs",
        "2",
    ]
    started = time.monotonic()
    opreplay(*arguments, "--no-cache", cwd=folder)
    return arguments, (folder / "out").read_bytes(), time.monotonic() - started


def test_a_kill_leaves_the_whole_output_or_none_and_no_process(tmp_path, job):
    (arguments, expected, seconds), generator, left = job, random.Random(4), []
    for number in range(int(os.environ.get("OPREPLAY_KILLS", "10"))):
        cache = f"cache{number // 3}"
        process = subprocess.Popen(
            [OPREPLAY, *arguments, "--cache", cache], cwd=tmp_path, stderr=subprocess.DEVNULL
        )
        time.sleep(generator.uniform(0.3, 1.05) * seconds)
        left += psutil.Process(process.pid).children()
        process.kill()
        process.wait()
        assert not (tmp_path / "out").exists() or (tmp_path / "out").read_bytes() == expected
    opreplay(*arguments, "--cache", cache, cwd=tmp_path)
    assert (tmp_path / "out").read_bytes() == expected
    assert not list(tmp_path.glob(".*"))
    deadline = time.monotonic() + 30
    while running := list(filter(is_running, left)):
        assert time.monotonic() < deadline, running
        time.sleep(0.05)


@pytest.mark.parametrize("name", ["opreplay-tracer", "opreplay-solver"])
def test_a_worker_that_dies_is_replaced_and_can_leave_no_core(tmp_path, job, name):
    arguments, expected, _ = job

    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

    def workers():
        with contextlib.suppress(psutil.NoSuchProcess):
            return [child for child in psutil.Process(process.pid).children() if child.name() == name]
        return []

    process = subprocess.Popen(
        [OPREPLAY, *arguments, "--no-cache"], cwd=tmp_path, stderr=subprocess.DEVNULL, preexec_fn=allow_cores
    )
    while not (found := workers()):
        assert process.poll() is None
    found[0].send_signal(signal.SIGQUIT)
    assert process.wait() == 0
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert (tmp_path / "out").read_bytes() == expected


def test_a_full_disk_is_named_and_leaves_the_old_output(tmp_path, job):
    arguments, expected, _ = job
    (tmp_path / "out").write_bytes(b"yesterday's")

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(expected) // 2,) * 2)

    done = opreplay(*arguments, "--no-cache", cwd=tmp_path, preexec_fn=little_room, status=2)
    assert "error: out: File too large" in done.stderr
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out", b"yesterday's")]


class KeptInMemory(dict):
    def load(self, chunk):
        return self.get(chunk.number)

    def save(self, chunk, finished):
        self[chunk.number] = finished


def test_a_checkpoint_of_the_first_release_is_done_again(tmp_path, shipped_pack):
    calls = [("int4_lt", [number, 50]) for number in range(100)]
    log = record_calls(shipped_pack, calls, tmp_path / "log", chunk_calls=50).path

    def run(checkpoints):
        settings = Settings(jobs=1, cache=None)
        report = anonymize(log, shipped_pack, KEY, tmp_path / "out", settings, checkpoints=checkpoints)
        return (tmp_path / "out").read_bytes(), report.totals.released, report.arguments

    saved = KeptInMemory()
    expected = run(saved)
    # That release stored this for a chunk with no selected call: no SMT query, one empty chunk, no trouble
    # with the cache, and no footprint.
    mixed = KeptInMemory(saved | {0: bytes([0, 1, 0, 0, 0, 0])})
    assert run(mixed) == expected
    assert mixed == saved
