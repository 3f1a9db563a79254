"""Packages the Python folders and builds the native programs into `opreplay_runtime/native`."""

import shutil
import subprocess
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent.resolve()
FOLDERS = ["toolkit", "klee-harness", "masking-rules", "solver", "replay-runner", "gdb-plugins", "enclave"]
PACKAGES = {name: folder for folder in FOLDERS for name in find_packages(folder)}


class BuildWithNative(build_py):  # type: ignore[misc]
    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return  # In a checkout, `make` builds the native programs and keeps them current.
        subprocess.run([ROOT / "ci" / "setup.sh", "--check"], check=True)
        build = ROOT / "build" / "wheel-native"
        prefix = Path(self.build_lib).resolve() / "opreplay_runtime" / "native"
        shutil.rmtree(prefix, ignore_errors=True)
        subprocess.run(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja"], check=True)
        subprocess.run(["cmake", "--build", build], check=True)
        subprocess.run(["cmake", "--install", build, "--prefix", prefix, "--strip"], check=True)


class NativeDistribution(Distribution):  # type: ignore[misc]
    def has_ext_modules(self) -> bool:
        return True


setup(
    packages=list(PACKAGES),
    package_dir={name: f"{folder}/{name}" for name, folder in PACKAGES.items() if "." not in name},
    package_data={"": ["py.typed", "*.toml", "*.html", "*.sql"]},
    cmdclass={"build_py": BuildWithNative},
    distclass=NativeDistribution,
)
