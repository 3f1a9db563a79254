"""The Python names that release 0.1.0 documented. Programs use them, so entries here are only ever added."""

import inspect
import pkgutil
import subprocess
import sys

import pytest

NAMES = {
    "opreplay.api": "BadInput CallsWithheld CheckFailed OpreplayError Replayed Report Selection Settings StandIn"
    " anonymize build bundle keygen record run show",
    "opreplay.anonymized": "AnonymizedLog Argument Behaviour Call Entry Header Mark PackName write_log",
    "opreplay.bundle": "make_bundle",
    "opreplay.client": "Connection Refused connect",
    "opreplay_enclave.postgres.connect": "authenticate",
    "opreplay_engines.paths": "Paths",
    "opreplay_rules.custom": "CustomRule",
    "opreplay_rules.testing": "check_rule",
    "opreplay_runtime.pack": "Pack",
}
# Each callable's positional parameters in their order, and then those that must be named.
PARAMETERS = {
    "opreplay.api:build": ("sources out", ""),
    "opreplay.api:keygen": ("out", ""),
    "opreplay.api:record": ("calls out", "ops key"),
    "opreplay.api:anonymize": ("log out", "ops key rules reference settings"),
    "opreplay.api:bundle": ("anonymized out", "ops reference"),
    "opreplay.api:show": ("anonymized", ""),
    "opreplay.api:run": ("anonymized", "ops"),
    "opreplay.api:Selection": ("", "outcomes"),
    "opreplay.api:Settings": ("", "selection"),
    "opreplay.bundle:make_bundle": ("log pack out reference", ""),
    "opreplay_enclave.postgres.connect:authenticate": ("connection key pack", ""),
    "opreplay_rules.testing:check_rule": ("rule type_name values min_candidates", ""),
}
METHODS = {
    "opreplay.anonymized:AnonymizedLog": "call",
    "opreplay.client:Connection": "execute executemany load rewrite transaction",
    "opreplay_engines.paths:Paths": "explain formula",
    "opreplay_rules.custom:CustomRule": "keep mask prefer",
    "opreplay_runtime.pack:Pack": "open operator",
}


@pytest.mark.slow
@pytest.mark.parametrize("module", NAMES)
def test_a_released_import_works_as_a_program_s_first(module, tmp_path):
    """It runs in a new interpreter, where no earlier import can hide a cycle."""
    program = f"from {module} import {', '.join(NAMES[module].split())}"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("name", PARAMETERS)
def test_a_released_call_still_binds(name):
    positional, named = (words.split() for words in PARAMETERS[name])
    signature = inspect.signature(pkgutil.resolve_name(name))
    bound = signature.bind(*positional, **{word: word for word in named})
    assert bound.arguments == {word: word for word in positional + named}


@pytest.mark.parametrize("name", METHODS)
def test_a_released_class_has_its_methods(name):
    assert set(METHODS[name].split()) <= set(dir(pkgutil.resolve_name(name)))
