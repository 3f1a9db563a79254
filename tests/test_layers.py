"""The folders are layers: imports and includes run down, so there is no cycle between them."""

import shutil
import subprocess
import sys
import tomllib
from itertools import combinations

import grimp
import pytest

from support.cli import ROOT

# From the top down, each with its Python package.
LAYERS = {
    "toolkit": "opreplay",
    "database": "opreplay_database",
    "solver": "opreplay_solver",
    "replay-runner": "opreplay_replay",
    "enclave": "opreplay_enclave",
    "masking-rules": "opreplay_rules",
    "klee-harness": "opreplay_engines",
    "core": "opreplay_runtime",
}
FOLDERS = [*LAYERS, "operator-corpus"]
GDB_PLUGIN = "opreplay_gdb"


@pytest.fixture
def tree(tmp_path):
    """A checkout in which every folder has one header, `<folder>_part/api.hpp`."""
    (tmp_path / "ci").mkdir()
    for name in ("pyproject.toml", "ci/check_includes.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    for folder, package in LAYERS.items():
        write(tmp_path / folder / package / "__init__.py", "")
    for folder in [*FOLDERS, "tests"]:
        write(tmp_path / folder / f"{folder}_part/api.hpp", "#include <vector>\n")
    return tmp_path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def refused_includes(root):
    done = subprocess.run([sys.executable, root / "ci/check_includes.py"], capture_output=True, text=True)
    assert done.returncode == 0 or done.stderr.startswith("error: includes must run down"), done.stderr
    return set(done.stderr.splitlines()[1:]) if done.returncode else set()


def test_of_all_includes_between_folders_exactly_the_upward_ones_are_refused(tree):
    for folder in FOLDERS:
        write(
            tree / folder / "user/all.cpp", "".join(f'#include "{each}_part/api.hpp"\n' for each in FOLDERS)
        )
    upward = [(lower, upper) for upper, lower in combinations(FOLDERS, 2)]
    assert refused_includes(tree) == {
        f"{folder}/user/all.cpp includes {other}/{other}_part/api.hpp"
        for folder, other in [*upward, ("replay-runner", "enclave")]
    }


@pytest.mark.parametrize(
    ("source", "line", "owner"),
    [
        ("low.c", "#include <solver_part/api.hpp>", "solver"),
        ("low.h", '  #  include"solver_part/api.hpp" // spaced', "solver"),
        ("low.hpp", '#include "../../solver/solver_part/api.hpp"', "solver"),
        ("low.cpp", '#include "../solver/solver_part/api.hpp"', "solver"),
        ("low.cpp", '#include "../../tests/tests_part/api.hpp"', "tests"),
    ],
)
def test_an_upward_include_is_refused_however_it_is_spelled(tree, source, line, owner):
    write(tree / "core/user" / source, f"#pragma once\n{line}\n")
    assert refused_includes(tree) == {f"core/user/{source} includes {owner}/{owner}_part/api.hpp"}


def test_no_include_of_the_project_runs_upward():
    assert refused_includes(ROOT) == set()


def test_the_import_contracts_have_every_package_in_its_layer():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    (layers,) = (contract["layers"] for contract in settings["contracts"] if contract["type"] == "layers")
    assert layers == list(LAYERS.values())
    present = {path.parts[-3:-1] for path in ROOT.glob("*/opreplay*/__init__.py")}
    assert present == {*LAYERS.items(), ("gdb-plugins", GDB_PLUGIN)}
    assert set(settings["root_packages"]) == {package for _, package in present}


def test_no_import_of_the_project_runs_upward():
    packages = [*LAYERS.values(), GDB_PLUGIN]
    graph = grimp.build_graph(*packages, cache_dir=None)

    def imports(importer, imported):
        return graph.direct_import_exists(importer=importer, imported=imported, as_packages=True)

    assert imports("opreplay", "opreplay_runtime")
    assert [(lower, upper) for upper, lower in combinations(packages, 2) if imports(lower, upper)] == []
