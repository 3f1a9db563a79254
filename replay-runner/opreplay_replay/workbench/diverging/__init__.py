"""Finds the line at which two packs part in one call.

    this pack                            the other
    7   int low = a > b ? a : b;         7   int low = a > b ? b : a;       changed
    8   int spare = 0;                                                      changed
    9   *out = low + 1;                  8   *out = low + 1;                shared

`lines` matches the sources by their text, and `statements` joins lines that clang counts as one.
`lockstep` walks through the effects of both calls, and finds the
first shared line that reads, writes or passes on another value: line 9 reads another `low`. `blame` goes
back from there to the changed line that caused it, which is line 7. Line 8 is not blamed, since nothing
came of it.
"""

from opreplay_replay.workbench.diverging.blame import Parting, parting_of

__all__ = ["Parting", "parting_of"]
