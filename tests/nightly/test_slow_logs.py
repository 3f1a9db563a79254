"""A slow log is a log whose tracer is suspended here."""

import contextlib
import os
import re
import shutil
import signal
import subprocess

import psutil
import pytest

from support.cli import OPREPLAY
from support.logs import record_calls
from support.processes import freeze_child, is_running

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path, make_site, matching_pack, busy_logs):
    made = make_site(tmp_path, matching_pack)
    made.configure('publish = "calls"')
    shutil.copytree(busy_logs[0], tmp_path / "logs", dirs_exist_ok=True)
    return made


@contextlib.contextmanager
def running(*arguments, **options):
    environment = os.environ | {"OPREPLAY_PROGRESS_SECONDS": "0.2"}
    with subprocess.Popen(
        [OPREPLAY, *arguments], stderr=subprocess.PIPE, text=True, env=environment, **options
    ) as command:
        try:
            yield command
        finally:
            command.kill()


def read_until(command, pattern):
    assert any(re.fullmatch(pattern, line.rstrip()) for line in command.stderr)


def test_a_slow_log_says_how_far_it_is_and_is_overtaken(site, busy_logs):
    with running("nightly", site.config) as command:
        tracer = freeze_child(command, "opreplay-tracer")
        read_until(command, r"b\.log: published .*")
        assert "a.log.bundle" not in site.bundles()
        read_until(command, r"a\.log: anonymizing: [\d,]+ of 5,000 calls.*, after \d+ s")
        tracer.resume()
        read_until(command, r"a\.log: published .*")
        assert command.wait() == 0
    assert site.bundles() == busy_logs[1]


def test_a_run_that_is_told_to_end_does_not_wait_for_a_slow_log(site):
    with running("nightly", site.config) as command:
        freeze_child(command, "opreplay-tracer")
        children = psutil.Process(command.pid).children()
        command.terminate()
        assert command.wait(60) == 128 + signal.SIGTERM
    assert not any(map(is_running, children))
    assert not site.bundles()
    assert not list(site.folder.rglob("*.opreplay-tmp"))


@pytest.mark.parametrize(
    ("words", "program", "stage"),
    [
        (["anonymize"], "opreplay-tracer", "anonymizing"),
        (["anonymize", "--unlinked"], "opreplay-census", "counting"),
    ],
)
def test_a_command_says_how_far_it_is_while_nothing_advances(site, matching_pack, words, program, stage):
    arguments = ["logs/a.log", "--ops", matching_pack.folder, "--key", "owner.key", "-o", "out", "--no-cache"]
    with running(*words, *arguments, cwd=site.folder) as command:
        freeze_child(command, program)
        for _ in range(2):
            read_until(command, rf"{stage}: [\d,]+ of 5,000 calls.*, after \d+ s")


def test_diagnose_says_how_far_its_search_is(site, pack_of):
    pack = pack_of("op_status share(int32_t a, int32_t b, int32_t *out) { *out = a / b; return OP_OK; }")
    record_calls(pack, [("share", [5, 0])], site.folder / "failing")
    arguments = ["failing", "--ops", pack.folder, "--key", "owner.key", "-o", "out"]
    with running("diagnose", *arguments, cwd=site.folder) as command:
        freeze_child(command, "opreplay-hunter")
        read_until(command, r"reproducing: 0 of 1 symptom, after \d+ s")
