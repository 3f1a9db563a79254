import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
OPREPLAY = Path(sys.executable).with_name("opreplay")
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def opreplay(*arguments, status=0, launcher=(), **options):
    """Runs the real command and checks its exit status (unless that is None), and the options in its hints."""
    done = subprocess.run(
        [*launcher, OPREPLAY, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, f"{done.stdout}\n{done.stderr}"
    for hint in re.findall(r"^hint: (.*)", done.stderr, re.MULTILINE):
        assert_options_exist(arguments, hint)
    return done


def options_of(words):
    """The options of the command that these words begin with; None if they begin with none."""
    import click

    from opreplay import cli

    command, context = cli.opreplay, click.Context(cli.opreplay)
    for word in map(str, words):
        if not isinstance(command, click.Group):
            break
        command = command.get_command(context, word) if word in command.list_commands(context) else None
    return command and {name for each in command.params for name in (*each.opts, *each.secondary_opts)}


def assert_options_exist(arguments, hint):
    """An option that a hint names by itself must be one of the command that gave the hint."""
    if "pip " not in hint and (named := set(OPTION.findall(re.sub("`.*?`", "", hint)))):
        assert named <= options_of(arguments), f"opreplay {arguments[0]} lacks an option of its hint: {hint}"
