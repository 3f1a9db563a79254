"""The file that gdb sources. `opreplay debug` does so itself; `opreplay debug --plugin` prints its path."""

import importlib
import importlib.util
import sys
from pathlib import Path


def _load_opreplay(folder: Path) -> None:
    if "opreplay_gdb" in sys.modules:
        return
    # Not through sys.path: the packages beside this one may be built for another Python than gdb's.
    spec = importlib.util.spec_from_file_location("opreplay_gdb", folder / "__init__.py")
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("opreplay_gdb.commands").install()


_load_opreplay(Path(__file__).resolve().parent)
