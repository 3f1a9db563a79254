"""Packages the Python folders and builds the native programs into `opreplay_runtime/native`.

OPREPLAY_LLVM picks the version of LLVM, and CMAKE_ARGS is passed on to CMake.
"""

import compileall
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent.resolve()
FOLDERS = [
    "toolkit",
    "database",
    "solver",
    "replay-runner",
    "enclave",
    "masking-rules",
    "klee-harness",
    "core",
    "gdb-plugins",
]
PACKAGES = {
    name: f"{folder}/{name.replace('.', '/')}"
    for folder in FOLDERS
    for name in find_packages(folder, include=["opreplay*"])
}
# This released name lies inside the enclave's package, but its code is the database's.
FORMER_NAMES = {"opreplay_enclave.postgres": "database/former_name"}


def run(*command: str | Path) -> None:
    """Ends without a traceback, so that the last lines that pip shows are the tool's own."""
    if status := subprocess.run(command, check=False).returncode:
        sys.exit(status)


class BuildWithNative(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            # pip compiles only what it copies; with PYTHONDONTWRITEBYTECODE, every command would do it again.
            for folder in PACKAGES.values():
                compileall.compile_dir(ROOT / folder, maxlevels=0, quiet=2)
            return  # In a checkout, `make` builds the native programs and keeps them current.
        run("bash", ROOT / "ci" / "setup.sh", "--check")
        build = ROOT / "build" / "wheel-native"
        prefix = Path(self.build_lib).resolve() / "opreplay_runtime" / "native"
        shutil.rmtree(prefix, ignore_errors=True)
        options = [f"-DPython3_EXECUTABLE={sys.executable}", *shlex.split(os.environ.get("CMAKE_ARGS", ""))]
        # --fresh forgets the LLVM and the PostgreSQL that an earlier build found.
        run("cmake", "--fresh", "-S", ROOT, "-B", build, "-G", "Ninja", *options)
        run("cmake", "--build", build)
        run("cmake", "--install", build, "--prefix", prefix, "--strip")


class NativeDistribution(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        return True


setup(
    packages=[*PACKAGES, *FORMER_NAMES],
    package_dir={name: folder for name, folder in PACKAGES.items() if "." not in name} | FORMER_NAMES,
    package_data={"": ["py.typed", "**/*.toml", "**/*.html", "**/*.sql", "**/*.proto"]},
    include_package_data=False,
    cmdclass={"build_py": BuildWithNative},
    distclass=NativeDistribution,
)
