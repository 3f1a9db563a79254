import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
OPREPLAY = Path(sys.executable).with_name("opreplay")


def opreplay(*arguments, status=0, launcher=(), **options):
    """Runs the real command and checks its exit status (unless that is None)."""
    done = subprocess.run(
        [*launcher, OPREPLAY, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, f"{done.stdout}\n{done.stderr}"
    return done
