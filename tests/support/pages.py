"""Runs the commands that a page of the manual shows, and compares their output with the page.

    ```toml file=rules.toml    is written to that file
    ```console                 is run: "$ " starts a shell command, which a backslash continues, and "(gdb) "
                               a command for the `opreplay debug` before it, even in an earlier block

The lines after a command must occur in its output in that order, apart from spacing; "..." stands for any
text, and other lines may come between. A command must succeed unless the page shows its "error:".
The folder has a copy of operator-corpus/. Each command gets a shell of its own.
"""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field

from support.cli import OPREPLAY, ROOT
from support.debugger import batch_arguments, split_output

_BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass
class _Shown:
    command: str
    lines: list = field(default_factory=list)
    in_gdb: list = field(default_factory=list)


def run_page(page, folder, environment=None):
    """`page` is relative to the repository. Returns the number of commands that were run."""
    shutil.copytree(ROOT / "operator-corpus", folder / "operator-corpus", dirs_exist_ok=True)
    environment = {**os.environ, "PATH": f"{OPREPLAY.parent}:{os.environ['PATH']}", **(environment or {})}
    ran = 0
    for step in _steps((ROOT / page).read_text()):
        if isinstance(step, _Shown):
            _run(step, folder, environment)
            ran += 1 + len(step.in_gdb)
        else:
            name, content = step
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)
    assert ran, f"{page} shows no command"
    return ran


def _steps(text):
    steps, shell, current = [], None, None
    for language, file, content in _BLOCK.findall(text):
        if file:
            steps.append((file, content))
        for line in re.split(r"(?<!\\)\n", content) if language == "console" else ():
            if line.startswith("$ "):
                steps.append(shell := _Shown(line[2:]))
                current = shell
            elif line.startswith("(gdb) "):
                shell.in_gdb.append(current := _Shown(line[6:]))
            elif line.strip():
                current.lines.append(line)
    return steps


def _run(shown, folder, environment):
    command = shown.command
    if shown.in_gdb or command.startswith("opreplay debug "):
        command += " -- " + shlex.join(batch_arguments(each.command for each in shown.in_gdb))
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    fails = any(line.startswith("error:") for line in shown.lines)
    assert bool(done.returncode) == fails, f"{shown.command} ended with {done.returncode}:\n{done.stdout}"
    for each, output in zip([shown, *shown.in_gdb], split_output(done.stdout), strict=True):
        _compare(each, output)


def _compare(shown, output):
    unseen = (" ".join(line.split()) for line in output.splitlines())
    for line in shown.lines:
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
        found = line.strip() == "..." or any(re.fullmatch(pattern, each) for each in unseen)
        assert found, f"{shown.command} did not print\n{line}\nbut\n{output}"
    errors = [line for line in (*output.splitlines(), *shown.lines) if line.startswith("error:")]
    assert len(errors) != 1, f"{shown.command} printed an error that the page does not show:\n{output}"
