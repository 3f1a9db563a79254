"""Drives a real gdb."""

import re

from support.cli import opreplay

_DIVIDER = "@@next command@@"


def batch_arguments(commands):
    """gdb's errors go to its output too, so that they stay in order."""
    arguments = ["-nx", "-batch", "-ex", "python import os; os.dup2(1, 2)"]
    for command in commands:
        arguments += ["-ex", f"echo {_DIVIDER}\\n", "-ex", command]
    return arguments


def split_output(output):
    assert "Python Exception" not in output and "Traceback" not in output, output
    return output.split(f"{_DIVIDER}\n")


def debug(log, commands, *options):
    """What `opreplay debug` printed at its start, and then for each command."""
    return split_output(
        opreplay("debug", log, *options, "--", *batch_arguments(commands), status=None).stdout
    )


def debug_at_prompt(log, commands, *options):
    """The same with commands that are typed, after which gdb does not wait for the program in the same way."""
    typed = "".join(f"echo {_DIVIDER}\\n\n{command}\n" for command in commands)
    start = ("-nx", "-ex", "python import os; os.dup2(1, 2)")
    output = opreplay("debug", log, *options, "--", *start, input=typed).stdout
    return split_output(re.sub(r"\(gdb\) (quit\n)?", "", output))
