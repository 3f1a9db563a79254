"""A pytest plugin: tests marked `klee` are skipped without a real KLEE, unless OPREPLAY_REQUIRE_KLEE is set."""

import os

import pytest

from opreplay_engines.klee import find_klee
from opreplay_runtime.errors import BadInput

SKIPPED = "needs KLEE"


@pytest.fixture(scope="session")
def klee():
    return find_klee()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("klee") is None:
        return
    try:
        find_klee()
    except BadInput as error:
        if os.environ.get("OPREPLAY_REQUIRE_KLEE") or os.environ.get("OPREPLAY_KLEE"):
            pytest.fail(str(error), pytrace=False)
        pytest.skip(SKIPPED)


def pytest_terminal_summary(terminalreporter):
    skipped = sum(SKIPPED in str(report.longrepr) for report in terminalreporter.stats.get("skipped", ()))
    if skipped:
        terminalreporter.write_line(
            f"KLEE is not installed, so {skipped} KLEE tests were skipped; see `make test-klee`."
        )
