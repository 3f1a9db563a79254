"""Links a test's C++ with the libraries that `make` built."""

import os
import subprocess
from pathlib import Path

from opreplay_engines.toolchain import clang
from support.cli import ROOT


def link_probe(source, parts, output, *flags):
    """`parts` are component folders, each before those that it uses."""
    build = ROOT / "build" / f"llvm-{os.environ.get('OPREPLAY_LLVM', '16')}"
    folders = [Path(part) for part in (*parts, "core/common")]
    includes = [f"-I{ROOT / folder.parent}" for folder in folders] + [f"-I{build / 'tables'}"]
    archives = [build / folder / f"libopr_{folder.name}.a" for folder in folders]
    command = [clang(), "--driver-mode=g++", "-std=c++20", *includes, source, *archives, "-lcrypto"]
    subprocess.run([*command, *flags, "-o", output], check=True)
