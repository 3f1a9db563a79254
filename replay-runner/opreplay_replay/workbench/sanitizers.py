"""Replays calls on a pack's plain sources, under AddressSanitizer, UBSan and LeakSanitizer."""

import contextlib
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from opreplay_engines import toolchain
from opreplay_engines.entries import entries_source, table_source
from opreplay_engines.plan import Compilation, Plan
from opreplay_engines.units import Language, language_of
from opreplay_replay.workbench.runner import Query, Runner, StandInSelection
from opreplay_runtime.errors import BadInput
from opreplay_runtime.files import naming_if_full
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Pack
from opreplay_runtime.scratch import scratch_folder

_FLAGS = (
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize=function",  # What this check refers to in C++ does not survive the pruning of a program.
    "-fno-sanitize-recover=all",
    "-DOPR_SANITIZED",
    "-w",
    "-ftrivial-auto-var-init=zero",  # As in the pack.
)
# AddressSanitizer's checks are added later, to the linked program, so that they cover bitcode too.
_UNIT_FLAGS = (*_FLAGS, "-Xclang", "-disable-llvm-passes")
_OPTIONS = "leak_check_at_exit=0:handle_abort=1:handle_sigill=1:allocator_may_return_null=1:print_legend=0"
# In each stack, the frames from an operator's entry outwards are the runner's.
_RUNNER_FRAMES = re.compile(r"^ +#\d+ \S+ in opr_(?:enter_|call ).*(?:\n +#\d+ .*)*", re.MULTILINE)
# An adapter's support code has no lines, and its wrappers have a folder of their own.
_ADAPTER_FRAME = re.compile(r" +#\d+ \S+ in \S+ (?:opr_support/.*|[^:(]*)$")
_CXX_LIBRARY_FRAME = re.compile(r" +#\d+ .*(?:/include/c\+\+/|/libstdc\+\+\.so)")

# If the sanitizers find nothing in a call that had one of these faults, that does not show that it is gone.
_MOSTLY_UNSEEN = ("uninitialized-memory", "overlapping-copy", "pointer-out-of-bounds")
_UNSEEN_IN_BITCODE = ("signed-integer-overflow", "division-overflow", "invalid-shift", "float-cast-overflow")
# They see most of these, but not an access that lands in another object, for one, or recursion that fits the
# process's stack. So on the recorded sources their silence is a miss, and on changed ones it counts as a fix.
_SOMETIMES_UNSEEN = (
    "out-of-bounds-read",
    "out-of-bounds-write",
    "index-out-of-bounds",
    "use-after-free",
    "stack-overflow",
    "leak",
)


@dataclass(frozen=True)
class Sanitized:
    folder: Path
    runtime: str
    has_bitcode: bool

    def query(self, plain: Query, *, is_recorded_pack: bool) -> Query:
        """Plain sources have no step budget, so calls that were recorded as hangs are left out."""
        unseen = [*_MOSTLY_UNSEEN]
        if self.has_bitcode:
            unseen += _UNSEEN_IN_BITCODE
        if is_recorded_pack:
            unseen += _SOMETIMES_UNSEEN
        return replace(plain, sites=None, pack=self.folder, sanitized=True, unseen_faults=unseen)

    def runner(self, *, symbolize: bool = False) -> Runner:
        """Naming a report's source lines takes far longer than finding the fault."""
        options = f"{_OPTIONS}:symbolize={symbolize:d}"
        if symbolizer := shutil.which(f"llvm-symbolizer-{toolchain.llvm_version()}"):
            options += f":external_symbolizer_path='{symbolizer}'"
        return Runner(
            [
                *_without_random_addresses(),
                "env",
                f"LD_PRELOAD={self.runtime}",
                f"ASAN_OPTIONS={options}",
                "UBSAN_OPTIONS=report_error_type=1:print_stacktrace=1",
                "LSAN_OPTIONS=",
            ]
        )

    def report(self, query: Query, position: int) -> str:
        """The sanitizer's words about one call, without the runner's own frames."""
        with self.runner(symbolize=True) as runner:
            (row,) = runner.calls(replace(query, selection=StandInSelection.only(position)))
        lines = _RUNNER_FRAMES.sub("", row.get("report", "").partition("Shadow bytes around")[0]).splitlines()
        own = (
            line for line in lines if not _ADAPTER_FRAME.match(line) and not _CXX_LIBRARY_FRAME.match(line)
        )
        return "\n".join(line for line in own if line.strip("="))


@contextlib.contextmanager
def sanitized(pack: Pack) -> Iterator[Sanitized]:
    runtime = sanitizer_runtime()
    plan, operators = Plan.of(pack), list(pack.operators.values())
    with scratch_folder("sanitized") as folder:
        generated = folder / "opr_entries.c"
        with naming_if_full(folder):
            Compilation(pack.sources, folder, _UNIT_FLAGS).link_plain(plan, operators)
            generated.write_text(
                entries_source(operators) + table_source(operators, pack.digest, "sanitized")
            )
        command: list[str | Path] = [toolchain.clang(), "-O0", "-g", "-shared", "-shared-libasan", *_FLAGS]
        command += [*toolchain.LANGUAGE_FLAGS, "-I", installed("include"), "program.bc", generated]
        command += [installed("share/sanitized.c"), "-lm", "-Wl,-Bsymbolic", "-o", "operators.so"]
        if any(language_of(unit) != Language.C for unit in plan.units):
            # No exception can then leave the entries, so an uncaught one is reported at its throw.
            command += ["-lstdc++", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
        toolchain.run_tool(command, folder, "the operators do not compile with the sanitizers")
        yield Sanitized(folder, runtime, Language.BITCODE in map(language_of, plan.units))


def sanitizer_runtime() -> str:
    folder = toolchain.run_tool([toolchain.clang(), "-print-runtime-dir"], None, "clang does not run").strip()
    target = toolchain.run_tool([toolchain.clang(), "-dumpmachine"], None, "clang does not run")
    machine = target.partition("-")[0]
    for found in (
        Path(folder, "libclang_rt.asan.so"),
        Path(folder).parent / f"linux/libclang_rt.asan-{machine}.so",
    ):
        if found.is_file():
            return str(found)
    package = f"libclang-rt-{toolchain.llvm_version()}-dev"
    raise BadInput("the sanitizers' runtime is not installed", f"sudo apt-get install {package}")


def _without_random_addresses() -> list[str]:
    """Before LLVM 18, AddressSanitizer crashes at random on kernels that use 32 bits of address entropy."""
    launcher = ["setarch", "--addr-no-randomize"]
    usable = (
        shutil.which("setarch") and not subprocess.run([*launcher, "true"], capture_output=True).returncode
    )
    return launcher if usable else []
