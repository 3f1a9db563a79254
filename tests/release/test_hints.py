"""Hints work when typed. `support.cli.opreplay` also checks the options in every hint that any test meets."""

import re

import pytest

from opreplay import cli
from support.cli import OPTION, ROOT, assert_options_exist, opreplay, options_of
from support.logs import key_file, record_calls

pytestmark = pytest.mark.slow

FOLDERS = ("core", "database", "enclave", "gdb-plugins", "klee-harness", "masking-rules", "replay-runner", "solver", "toolkit")  # fmt: skip
SOURCE = "op_status days(op_date day, op_decimal rate, int32_t *out) { *out = day; return OP_OK; }"


def quoted_commands():
    """Each `opreplay ...` in the product's messages, help and comments."""
    for path in (path for folder in FOLDERS for path in (ROOT / folder).rglob("*")):
        if path.suffix in (".py", ".c", ".cpp", ".toml", ".html") and "native" not in path.parts:
            for command in re.findall(r"`opreplay ([a-z][^`\n]*)`", path.read_text()):
                yield path.name, command


def test_every_quoted_command_exists_with_its_options():
    plugin = (ROOT / "gdb-plugins/opreplay_gdb/commands.py").read_text()
    in_gdb = re.findall(r'@_command\("([\w-]+)"', plugin)
    commands = [(name, command) for name, command in quoted_commands() if command.split()[0] not in in_gdb]
    assert len(commands) > 40
    for name, command in commands:
        options = options_of(command.split())
        assert options is not None and set(OPTION.findall(command)) <= options, f"{name}: {command}"


def test_an_option_of_another_command_is_noticed():
    assert_options_exist(["rules", "preview"], "pass --accept-pack, or see `opreplay run --sanitize`")
    with pytest.raises(AssertionError, match="lacks an option"):
        assert_options_exist(["rules", "check"], "pass --accept-pack")


def test_a_command_that_traces_a_log_can_take_both_hints_about_it():
    for words in ([name] for name in cli.COMMANDS):
        assert ("--accept-pack" in options_of(words)) == ("--allow-cut" in options_of(words)), words


def follow(command, option, *value):
    """The command is refused with a message that names the option, and works with it."""
    refused = opreplay(*command, status=None)
    assert refused.returncode != 0 and option in OPTION.findall(refused.stderr), refused.stderr
    opreplay(*command, option, *value)


@pytest.mark.parametrize("name", ["anonymize", "rules preview"])
def test_the_hints_about_a_log(pack_of, tmp_path, name):
    pack, other = pack_of(SOURCE), pack_of(f"{SOURCE}\n")
    log = record_calls(pack, [("days", ["2024-02-29", "1.5"])], tmp_path / "log").path
    where = [log, "-o", tmp_path / "out"] if name == "anonymize" else ["--log", log]
    command = [*name.split(), *where, "--key", key_file(tmp_path)]
    follow([*command, "--ops", other.folder], "--accept-pack")
    log.write_bytes(log.read_bytes()[:-10])
    follow([*command, "--ops", pack.folder], "--allow-cut")


@pytest.mark.parametrize("name", ["record", "rules preview"])
@pytest.mark.parametrize(
    ("table", "option"),
    [
        ("day,rate\n01/02/2024,1.5\n", ["--dates", "dmy"]),
        ("day;rate\n2024-02-01;1,500\n", ["--decimal", ","]),
        ("when,amount\n2024-02-01,1.5\n", ["--header"]),
        ("day,rate\n2024-02-01,1.5\n", ["--op", "days"]),
    ],
)
def test_the_hints_about_a_table(pack_of, tmp_path, name, table, option):
    (calls := tmp_path / "calls.csv").write_text(table)
    where = (
        [calls, "--key", key_file(tmp_path), "-o", tmp_path / "log"]
        if name == "record"
        else ["--calls", calls]
    )
    operator = [] if option[0] == "--op" else ["--op", "days"]
    follow([*name.split(), *where, "--ops", pack_of(SOURCE).folder, *operator], *option)


def test_a_command_that_reads_no_table_does_not_offer_to(pack_of, tmp_path):
    (calls := tmp_path / "calls.csv").write_text("day,rate\n2024-02-01,1.5\n")
    said = opreplay("corpus", "check", "--ops", pack_of(SOURCE).folder, "--calls", calls, status=2).stderr
    assert "is not one JSON object" in said and "--op" not in said


def test_the_commands_in_a_starter_file_work(pack_of, tmp_path):
    log = record_calls(pack_of(SOURCE), [("days", ["2024-02-29", "1.5"])], tmp_path / "log").path
    opreplay("rules", "init", "-o", rules := tmp_path / "rules.toml")
    filled = {"FILE": rules, "LOG": log, "LABEL": "t.day", "VALUE": "2024-02-29"}
    commands = re.findall(r"^# +opreplay (.*?)  ", rules.read_text(), re.MULTILINE)
    assert len(commands) == 2
    for command in commands:
        opreplay(*(filled.get(word, word) for word in command.split()))


@pytest.mark.parametrize(
    ("entry", "wrong", "advice", "right"),
    [
        ('{{ type = "date", min = "{}" }}', "04/03/2000", "write the year first", "2000-03-04"),
        ('{{ rule = "constant", type = "date", value = "{}" }}', "04/03/2000", "year first", "2000-03-04"),
        ('{{ type = "date", values = ["{}", "2001-01-01"] }}', "04/03/2000", "year first", "2000-03-04"),
        ('{{ type = "int4", max = "{}" }}', "1,500", "no thousands separator", "1500"),
    ],
)
def test_a_value_in_a_rule_with_two_readings_names_no_option(tmp_path, entry, wrong, advice, right):
    rules = tmp_path / "rules.toml"
    rules.write_text(f'[columns]\n"t.a" = {entry.format(wrong)}')
    said = opreplay("rules", "check", rules, status=2).stderr
    assert advice in said and " --" not in said
    rules.write_text(f'[columns]\n"t.a" = {entry.format(right)}')
    opreplay("rules", "check", rules)
