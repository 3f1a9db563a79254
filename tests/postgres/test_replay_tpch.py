import subprocess
import sys

from support.cli import ROOT


def test_the_22_queries_give_the_same_ciphertexts_in_a_clone():
    command = [sys.executable, ROOT / "ci/tpch_replay.py", "--scale", "0.001"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "22 of 22" in done.stdout
