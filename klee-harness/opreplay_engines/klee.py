"""Finds KLEE, and checks that it can serve a pack."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from opreplay_engines.paths import Paths
from opreplay_runtime.errors import BadInput
from opreplay_runtime.pack import Pack

INSTALL_HINT = "install it as https://klee-se.org/getting-started/ describes, or use the embedded engine"
OLDEST = (3, 1)


def find_klee() -> Path:
    """The program that OPREPLAY_KLEE names, or else `klee` on PATH."""
    named = os.environ.get("OPREPLAY_KLEE")
    found = shutil.which(named or "klee")
    if found is None:
        problem = f"OPREPLAY_KLEE names {named}, which is not a program" if named else "KLEE is not on PATH"
        raise BadInput(problem, INSTALL_HINT)
    return Path(found).absolute()


def klee_version(klee: Path) -> str:
    """As in "3.2 (LLVM 16.0.6)"."""
    try:
        done = subprocess.run(
            [klee, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        raise BadInput(f"{klee} does not run", INSTALL_HINT) from None
    said = done.stdout.decode(errors="replace")
    version, llvm = re.search(r"KLEE\S* (\d+)\.(\d+)[\w.-]*", said), re.search(r"LLVM version ([\d.]+)", said)
    if version is None or llvm is None:
        raise BadInput(f"{klee} does not say that it is KLEE", INSTALL_HINT)
    if (int(version[1]), int(version[2])) < OLDEST:
        raise BadInput(
            f"{klee} is {version[0]}; opreplay needs {OLDEST[0]}.{OLDEST[1]} or later", INSTALL_HINT
        )
    return f"{version[0].split()[1]} (LLVM {llvm[1]})"


def check_reads(klee: Path, pack: Pack) -> None:
    """Starts KLEE on the pack's bitcode, and raises BadInput if that fails."""
    operator = next(iter(pack.operators.values()))
    with Paths(pack, klee) as paths:
        arguments = [bytes(argument.type.size) for argument in operator.arguments]
        paths.follow(operator, arguments, public=range(len(arguments)))


def klee_for(packs: Iterable[Pack]) -> Path:
    """A KLEE that can serve all of these packs."""
    klee = find_klee()
    klee_version(klee)
    for pack in packs:
        check_reads(klee, pack)
    return klee
