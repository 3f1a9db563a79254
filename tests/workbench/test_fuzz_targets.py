"""A fuzzer whose seeds are all refused at the first check tests nothing."""

import pytest

from fuzz import workbench
from opreplay_runtime.errors import BadInput, CheckFailed


def test_the_log_seeds_are_read_to_the_end(tmp_path):
    seeds = list(workbench.log_seeds(tmp_path))
    for seed in seeds[:-2]:
        workbench.read_log(seed, tmp_path)
    for seed in seeds[-2:]:  # Around a header or an index there is only an empty chunk.
        with pytest.raises(CheckFailed, match="chunk of calls 0 to 0 does not"):
            workbench.read_log(seed, tmp_path)


def test_the_bundle_seeds_are_opened(tmp_path):
    whole, manifest, climbing = workbench.bundle_seeds(tmp_path)
    workbench.open_bundle(whole, tmp_path)
    workbench.open_bundle(manifest, tmp_path)
    with pytest.raises(BadInput, match="name is not allowed"):
        workbench.open_bundle(climbing, tmp_path)
