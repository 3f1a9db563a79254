"""What a process that is killed leaves behind: no child, and no file that a later run would not remove."""

import os
import subprocess
import sys
import threading

import psutil
import pytest

from opreplay_runtime.files import atomic_file
from opreplay_runtime.program import Program
from opreplay_runtime.scratch import scratch_folder
from support.processes import is_running, wait_until

WRITER = """
import sys
from pathlib import Path
from opreplay_runtime.files import atomic_file
from opreplay_runtime.scratch import draft_of, scratch_folder

folder = Path(sys.argv[1])
with atomic_file(folder / "out") as file, scratch_folder("test", folder) as scratch, draft_of(folder / "pack") as draft:
    file.write(b"whole")
    (scratch / "file").touch()
    draft.mkdir()
    print(flush=True)
    input()
"""


@pytest.mark.parametrize(
    ("start", "processes"),
    [
        ("busy = Program(['sh', '-c', 'trap \"\" HUP TERM IO; sleep 100 & sleep 100 & wait']); input()", 3),
        ("run_child(['sleep', '100'])", 1),
    ],
)
def test_children_that_never_look_at_their_input_die_with_their_parent(start, processes):
    imports = "from opreplay_runtime.children import run_child; from opreplay_runtime.program import Program"
    with subprocess.Popen([sys.executable, "-c", f"{imports}; {start}"], stdin=subprocess.PIPE) as parent:
        watched = psutil.Process(parent.pid)
        wait_until(lambda: len(watched.children(recursive=True)) == processes)
        children = watched.children(recursive=True)
        wait_until(lambda: all(each.status() == psutil.STATUS_SLEEPING for each in (watched, *children)))
        parent.kill()
    wait_until(lambda: not any(map(is_running, children)), seconds=20)


def test_a_child_outlives_the_thread_that_started_it():
    started = []
    thread = threading.Thread(target=lambda: started.append(Program(["cat"])))
    thread.start()
    thread.join()
    started[0].close()
    assert started[0].process.returncode == 0


def start_writer(folder):
    writer = subprocess.Popen(
        [sys.executable, "-c", WRITER, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert writer.stdout.readline()
    return writer


def test_a_later_run_removes_what_a_killed_one_left_and_spares_a_living_one(tmp_path):
    with start_writer(tmp_path) as living:
        in_use = set(tmp_path.iterdir())
        with start_writer(tmp_path) as killed:
            killed.kill()
        assert len(in_use) == len(set(tmp_path.iterdir()) - in_use) == 3
        with atomic_file(tmp_path / "other"):
            pass
        assert set(tmp_path.iterdir()) == {*in_use, tmp_path / "other"}
        living.communicate(b"\n")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"other": b"", "out": b"whole"}


def test_only_leftovers_are_removed_and_no_link_is_followed(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/file").touch()
    (tmp_path / "link.0123456789ab.opreplay-tmp").symlink_to(tmp_path / "data")
    (tmp_path / ".notes.0123456789ab.tmp").touch()
    before = set(tmp_path.rglob("*"))
    with scratch_folder("test", tmp_path) as scratch:
        assert scratch.stat().st_mode & 0o777 == 0o700
    assert set(tmp_path.rglob("*")) == before


def test_an_output_may_have_the_longest_name(tmp_path):
    path = tmp_path / ("𝒜" * (os.pathconf(tmp_path, "PC_NAME_MAX") // 4))
    with atomic_file(path) as file:
        file.write(b"whole")
    assert path.read_bytes() == b"whole"
