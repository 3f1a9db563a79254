"""Runs clang and the instrumenter, and turns their complaints into errors."""

import errno
import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from opreplay_engines.options import as_argument
from opreplay_engines.units import Language, language_of
from opreplay_runtime.children import run_child
from opreplay_runtime.errors import NO_ROOM, BadInput
from opreplay_runtime.installed import installed

_STANDARDS = {Language.C: ("-std=gnu17",), Language.CXX: ("-std=gnu++20",)}
# What gives an operator its meaning, in every build: no fused or reordered floats, and a signed char.
LANGUAGE_FLAGS = (
    "-fPIC",
    "-fsigned-char",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-fno-stack-protector",
    "-fdebug-compilation-dir=.",
)
_CHECKS = "signed-integer-overflow,shift,float-cast-overflow,array-bounds,vla-bound,unreachable,builtin"
TRACEABLE_FLAGS = (
    f"-fsanitize={_CHECKS}",
    f"-fno-sanitize-recover={_CHECKS}",
    "-fsanitize-minimal-runtime",
    "-fno-sanitize-ignorelist",
    # Keep these as calls, which have models.
    "-D__NO_CTYPE",
    "-fno-builtin-abs",
    "-fno-builtin-labs",
    "-fno-builtin-llabs",
    # The same sources must give the same bitcode.
    "-Werror=date-time",
    # The status would be whatever lay on the stack, which no stand-in can reproduce.
    "-Werror=return-type",
)


def llvm_version() -> int:
    return int(installed("share/llvm-version").read_text())


def clang() -> str:
    name = f"clang-{llvm_version()}"
    found = shutil.which(name)
    if found is None:
        raise BadInput(f"{name} is not installed", f"sudo apt-get install {name}")
    return found


def run_tool(command: Sequence[str | Path], folder: Path | None, failure: str) -> str:
    """The tool's standard output. If it fails, its own message follows `failure`."""
    # A pack has its own search path, which must be enough on every machine.
    environment = {name: value for name, value in os.environ.items() if name != "CPATH"}
    done: subprocess.CompletedProcess[str] = run_child(
        command,
        cwd=folder,
        env=environment,
        text=True,
        errors="surrogateescape",
    )
    if done.returncode != 0:
        # A tool that cannot write says much else, and the fault does not lie in the sources.
        if done.returncode == -signal.SIGXFSZ or f": {signal.strsignal(signal.SIGXFSZ)}" in done.stderr:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        for code in NO_ROOM:
            if f": {os.strerror(code)}\n" in done.stderr:
                raise OSError(code, os.strerror(code))
        said = done.stderr.strip() or f"{Path(command[0]).name} ended with status {done.returncode}"
        raise BadInput(f"{failure}:{chr(10) if chr(10) in said else ' '}{said}")
    return done.stdout


def list_headers(units: Sequence[Path], language: Language, flags: Sequence[str]) -> str:
    """As rules for make, each with the target "unit"."""
    command: list[str | Path] = [
        clang(),
        "-MM",
        "-MT",
        "unit",
        *_STANDARDS[language],
        *LANGUAGE_FLAGS,
        *flags,
    ]
    command += ["-I", installed("include"), "-x", language, *units]
    return run_tool(command, None, "the sources do not compile")


def is_c(path: Path, flags: Sequence[str]) -> bool:
    command: list[str | Path] = [clang(), "-fsyntax-only", *_STANDARDS[Language.C], *LANGUAGE_FLAGS, *flags]
    try:
        run_tool([*command, "-I", installed("include"), "-x", "c", as_argument(path)], None, "")
    except BadInput:
        return False
    return True


def compile_unit(unit: Path, folder: Path, output: Path, flags: Sequence[str]) -> None:
    """`unit` is relative to `folder`, and debug information names it so."""
    language = language_of(unit)
    if language == Language.BITCODE:
        mode = "import-checked" if set(TRACEABLE_FLAGS) <= set(flags) else "import"
        run_instrumenter([mode, unit, output], folder, f"{unit} cannot be used")
        return
    # The folder is searched for operator.h, but last, since it may also hold a "math.h" of the user's.
    common = ["-O0", "-g", "-emit-llvm", "-c", "-idirafter", ".", *_STANDARDS[language], *LANGUAGE_FLAGS]
    command: list[str | Path] = [clang(), *common, *flags, "-x", language, as_argument(unit), "-o", output]
    run_tool(command, folder, f"{unit} does not compile")


def external_symbols(bitcode: Sequence[Path], which: str = "--defined-only") -> list[str]:
    command: list[str | Path] = [f"llvm-nm-{llvm_version()}", "--extern-only", "-j", which, *bitcode]
    return run_tool(command, None, "the symbols cannot be listed").split()


def compile_support(source: str, folder: Path, output: str) -> None:
    """Compiles generated C to bitcode that has no checks and no debug information."""
    flags = ["-O0", "-emit-llvm", "-c", "-I", str(installed("include")), *LANGUAGE_FLAGS]
    run_tool([clang(), *flags, source, "-o", output], folder, "generated code does not compile")


def link_library(inputs: Sequence[str | Path], folder: Path, output: Path, optimization: str) -> None:
    (folder / f"{output.stem}.map").write_text("{ global: opr_pack; opr_debug_*; local: *; };")
    flags = [optimization, "-shared", "-I", str(installed("include")), *LANGUAGE_FLAGS]
    linking = ["-lm", f"-Wl,-z,defs,-z,now,--version-script={output.stem}.map"]
    run_tool([clang(), *flags, *inputs, *linking, "-o", output], folder, "the operators cannot be linked")


def run_instrumenter(
    arguments: Sequence[str | Path], folder: Path | None, failure: str = "the operators cannot be built"
) -> str:
    return run_tool([installed("bin/opreplay-instrument"), *arguments], folder, failure)
