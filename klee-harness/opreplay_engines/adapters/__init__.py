"""The calling conventions that `build` takes. interface.py says what an adapter does."""

from collections.abc import Collection

from opreplay_engines.adapters.cxx import CxxAdapter
from opreplay_engines.adapters.export.adapter import ExportAdapter
from opreplay_engines.adapters.interface import Adapter
from opreplay_engines.adapters.native import NativeAdapter
from opreplay_engines.adapters.sql.adapter import SqlAdapter
from opreplay_engines.options import BuildOptions
from opreplay_engines.units import Language


def adapters_for(languages: Collection[Language], options: BuildOptions) -> list[Adapter]:
    """Before `support` is asked the options' paths are the user's, and before `wrap` they are the pack's."""
    adapters: list[Adapter] = [NativeAdapter()]
    if options.exports:
        adapters.append(ExportAdapter(options.exports))
    if options.sql:
        adapters.append(SqlAdapter(options.sql))
    if Language.CXX in languages:
        adapters.append(CxxAdapter(languages))
    return adapters
