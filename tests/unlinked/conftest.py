import itertools
from dataclasses import dataclass
from pathlib import Path

import pytest

from opreplay.anonymize import Settings
from opreplay.unlinked import PathReport, anonymize_unlinked
from opreplay.unlinked.pipeline import COUNTING_MEMORY
from opreplay_replay.anonymized import AnonymizedLog
from opreplay_rules import load_rules
from support.logs import KEY, record_calls

OPERATORS = """
op_status young(int32_t age, int32_t limit, bool *out) { *out = age < limit; return OP_OK; }
op_status negative(double x, bool *out) { *out = x < 0; return OP_OK; }
op_status cheap(op_decimal price, bool *out) { *out = price.coefficient < 100000; return OP_OK; }
op_status share(int32_t a, int32_t b, int32_t *out) {
    if (b == 0) return OP_DIVISION_BY_ZERO;
    *out = a / b;
    return OP_OK;
}
op_status spaces(op_text t, int32_t *out) {
    for (uint32_t i = 0; i < t.len; i++) if (t.data[i] == ' ') ++*out;
    return OP_OK;
}
op_status dashed(op_text t, bool *out) { *out = t.len > 0 && t.data[0] == '-'; return OP_OK; }
op_status needle(int64_t a, bool *out) { *out = (a ^ 0x5DEECE66D) == 0x123456789AB; return OP_OK; }
"""


@dataclass(frozen=True)
class Paths:
    path: Path
    report: PathReport
    entries: list

    @property
    def from_crowds(self):
        return [entry for entry in self.entries if entry.arguments[0].column]

    @property
    def from_code(self):
        return [entry for entry in self.entries if not entry.arguments[0].column]

    @property
    def fates(self):
        return {row.fate: row.calls for row in self.report.fates}


@pytest.fixture(scope="session")
def operators():
    return OPERATORS


@pytest.fixture(scope="session")
def pack(pack_of):
    return pack_of(OPERATORS)


@pytest.fixture
def unlinked(tmp_path, pack):
    """Records calls, as record_calls takes them, and publishes their paths. `rules` is a rule file's text."""
    numbers = itertools.count()

    def run(calls, rules="", *, ops=pack, chunk_calls=32768, memory=COUNTING_MEMORY, **settings):
        stem = tmp_path / f"run{next(numbers)}"
        log, rule_file, out = map(stem.with_suffix, (".log", ".toml", ".anon"))
        record_calls(ops, calls, log, chunk_calls=chunk_calls)
        rule_file.write_text(rules)
        settings = Settings(**{"rules": load_rules(rule_file), "jobs": 1, "cache": None} | settings)
        report = anonymize_unlinked(log, ops, KEY, out, settings, memory=memory)
        return Paths(out, report, [call.entry for call in AnonymizedLog(out)])

    return run
