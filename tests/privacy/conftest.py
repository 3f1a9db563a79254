import pytest

from support.logs import record_calls
from support.readers import Workload


@pytest.fixture(scope="session")
def workload_of(tmp_path_factory, shipped_pack):
    """Records each list of calls as a log."""

    def record(calls_of_each_log, rule_files, oracle):
        folder = tmp_path_factory.mktemp("workload")
        logs = [
            record_calls(shipped_pack, calls, folder / f"{number}.log").path
            for number, calls in enumerate(calls_of_each_log)
        ]
        return Workload(folder, shipped_pack, logs, rule_files, oracle)

    return record


@pytest.fixture(params=["paths", "failures"])
def untied(request):
    """Makes one of the two outputs that must tie no value to a row."""
    return getattr(Workload, request.param)
