import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["support.klee"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Commands must buffer their output as they do for users.
os.environ.pop("PYTHONUNBUFFERED", None)
# On a busy machine, lines of progress would turn up in any command's output.
os.environ["OPREPLAY_PROGRESS_SECONDS"] = "3600"


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache. Parallel workers share one, so each pack is built once."""
    base = tmp_path_factory.getbasetemp()
    os.environ["XDG_CACHE_HOME"] = str(
        (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    )


@pytest.fixture(scope="session")
def shipped_pack(tmp_path_factory, _private_cache):
    from opreplay.build import build_pack

    return build_pack([], tmp_path_factory.mktemp("shipped") / "pack")


@pytest.fixture(scope="session")
def pack_of(tmp_path_factory, _private_cache):
    """Builds C source text, to which operator.h and the usual headers are added, into a Pack."""
    from opreplay.build import build_pack

    def build(source):
        folder = tmp_path_factory.mktemp("pack")
        headers = ("<ctype.h>", "<math.h>", "<stdlib.h>", "<string.h>", '"operator.h"')
        includes = "".join(f"#include {header}\n" for header in headers)
        (folder / "ops.c").write_text(f"{includes}#line 1\n{source}")
        return build_pack([folder / "ops.c"], folder / "pack")

    return build
