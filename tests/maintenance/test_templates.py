import json

import pytest

from opreplay_database.maintenance.templates import parse_fix, templates
from opreplay_runtime.errors import BadInput
from support.cli import opreplay

PARAMETERS = [(template, each) for template in templates().values() for each in template.parameters.values()]
HOSTILE = ("'", '"', ";", "..", "../", "\n", "\0", "\\", "$(true)", "`true`", "%s", "{0}", "/", "\udcff", ")")


def good_value(parameter):
    return parameter.min or (parameter.choices or ["t"])[0]


def fix_with(template, parameter, value):
    values = {name: good_value(each) for name, each in template.parameters.items()} | {parameter.name: value}
    return parse_fix(template.name, [f"{name}={each}" for name, each in values.items()])


def test_no_parameter_takes_quotes_semicolons_or_dots():
    for template, parameter in PARAMETERS:
        good = good_value(parameter)
        assert fix_with(template, parameter, good).values[parameter.name] == good
        for value in (
            "",
            " ",
            *(spelled for bad in HOSTILE for spelled in (bad, good + bad, bad + good, good + bad + good)),
        ):
            with pytest.raises(BadInput, match=f"{parameter.name} cannot be"):
                fix_with(template, parameter, value)


def test_the_bounds_are_exact():
    for template, parameter in PARAMETERS:
        for bound, step in ((parameter.min, -1), (parameter.max, 1)) if parameter.min else ():
            fix_with(template, parameter, bound)
            unit = bound.lstrip("0123456789")
            with pytest.raises(BadInput, match=f"{parameter.min} to {parameter.max}"):
                fix_with(template, parameter, f"{int(bound.removesuffix(unit)) + step}{unit}")


@pytest.mark.parametrize(
    "words",
    [
        "set",
        "set work_mem",
        "set work_mem=4096",
        "set work_mem=4s",
        "set work_mem=4MB work_mem=8MB",
        "set max_connections=010",
        "set max_connections=１００",
        "set max_connections=1e2",
        "set huge_pages=maybe",
        "set shared_preload_libraries=x",
        "reindex",
        "reindex index=a.b.c",
        f"reindex index={'é' * 32}",
        "restart now=1",
        "shell",
    ],
)
def test_what_is_not_declared_is_refused(words):
    name, *values = words.split()
    with pytest.raises(BadInput):
        parse_fix(name, values)


def test_the_listing():
    listed = [json.loads(line) for line in opreplay("maintenance", "templates", "--json").stdout.splitlines()]
    assert [each["name"] for each in listed] == list(templates())
    assert "shared_buffers: 128kB to 1TB" in opreplay("maintenance", "templates").stdout
