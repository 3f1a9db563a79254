import ctypes
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from opreplay_rules import load_rules
from opreplay_runtime.values import encode
from opreplay_runtime.wire import Writer
from support.cli import opreplay
from support.logs import KEY, key_file, record_calls
from support.probes import link_probe


def _saved(folder, text, files):
    for name, content in {"rules_toml": text, **files}.items():
        path = folder / ".".join(name.rsplit("_", 1))
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "rules.toml"


@pytest.fixture(scope="session")
def rules_of(tmp_path_factory):
    """Loads rules from TOML text, with any other files beside them: `a_csv` is saved as a.csv."""
    return lambda text, **files: load_rules(_saved(tmp_path_factory.mktemp("rules"), text, files))


class Probe:
    def __init__(self, library, rules_of):
        self.library, self.rules_of = library, rules_of

    def _ask(self, function, type_, settings, rest, key=b"key"):
        specification = self.rules_of(f'[columns."t.x"]\n{settings}').specification("t.x", type_)
        request = bytes(Writer().byte(type_).blob(key).blob(specification)) + rest
        function.restype = ctypes.c_char_p
        return function(request, ctypes.c_size_t(len(request))).splitlines()

    def advise(self, type_, settings, values, key=b"key"):
        """For each value, a list with the guidance of each level."""
        rest = b"".join(bytes(Writer().blob(encode(type_, value))) for value in values)
        lines = self._ask(self.library.advise, type_, settings, rest, key)
        return [json.loads(line, object_hook=_unpacked) for line in lines]

    def one(self, type_, settings, value):
        return self.advise(type_, settings, [value])[0][0]

    def enumerate(self, type_, settings, size):
        lines = self._ask(self.library.enumerate, type_, settings, bytes([size]))
        return [tuple(map(int, line.split())) for line in lines]


def _unpacked(fields):
    if "ranks" in fields:
        ranks, sets = bytes.fromhex(fields.pop("ranks")), bytes.fromhex(fields["sets"])
        fields["low"], fields["high"] = (
            int.from_bytes(ranks[at : at + 16], "little", signed=True) for at in (0, 16)
        )
        fields["sets"] = [int.from_bytes(sets[at : at + 32], "little") for at in range(0, len(sets), 32)]
        fields["text"] = bytes(s.bit_length() - 1 if s.bit_count() == 1 else ord("?") for s in fields["sets"])
    elif fields["preferred"] is not None:
        fields["preferred"] = bytes.fromhex(fields["preferred"])
    return SimpleNamespace(**fields)


@pytest.fixture(scope="session")
def probe(tmp_path_factory, rules_of):
    """The native rules that `make` built, behind tests/rules/probe.cpp."""
    library = tmp_path_factory.mktemp("probe") / "probe.so"
    link_probe(Path(__file__).with_name("probe.cpp"), ["masking-rules/rules"], library, "-shared", "-fPIC")
    return Probe(ctypes.CDLL(library), rules_of)


@pytest.fixture(scope="session")
def through(tmp_path_factory):
    """Records calls and anonymizes them with the real commands. `stand_ins` has None for a withheld call."""

    def run(pack, calls, rules="", *options, key=KEY, **files):
        folder = tmp_path_factory.mktemp("through")
        log, out, report = folder / "calls.log", folder / "out", folder / "report.json"
        record_calls(pack, calls, log, key)
        given = (
            "--ops",
            pack.folder,
            "--key",
            key_file(folder, key),
            "--rules",
            _saved(folder, rules, files),
        )
        done = opreplay(
            "anonymize", log, *given, "-o", out, "--report", report, "--cache", folder / "cache", *options
        )
        opreplay("run", out, "--ops", pack.folder)
        shown = [
            json.loads(line) for line in opreplay("show", out, "--json", "--details").stdout.splitlines()
        ]
        rows = {row["call"]: row for row in shown}
        stand_ins = [rows[at]["args"] if at in rows else None for at in range(len(calls))]
        return SimpleNamespace(
            stand_ins=stand_ins, rows=rows, report=json.loads(report.read_text()), summary=done.stderr
        )

    return run
