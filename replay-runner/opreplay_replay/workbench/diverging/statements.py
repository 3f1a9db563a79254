"""Finds the changed lines that have no code of their own, since clang counts it for an earlier line.

6   int most = MAX(a + 1,           all of the code is here, so this line counts as changed
7                  a + 6);          changed
"""

import functools
import re
from collections.abc import Container, Sequence

from opreplay_engines.effects import Effects, Line
from opreplay_replay.workbench.paths import source_lines
from opreplay_runtime.messages.effects_pb2 import EffectSource
from opreplay_runtime.pack import Pack

_COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)
_TOKEN = re.compile(r"(?!(?:else|do|try)\b)[\w>]+\{|\w+|\S")
# Outside all brackets, a line that ends with one of these is not continued.
_ENDINGS = (";", "{", "}", ")", ":", "else", "do")


def lines_run(effects: Effects) -> set[Line]:
    return {effect.line for effect in effects.effects if effect.kind == EffectSource.LINE}


def continuation(pack: Pack, line: Line) -> list[Line]:
    """The following lines, as far as the statement on this one goes on."""
    file, first = line
    code = _code(source_lines(pack, file))
    depth, is_in_value, last = 0, False, first
    for last in range(first, len(code) + 1):
        tokens = _TOKEN.findall(code[last - 1])
        for token in tokens:
            # A brace opens a block, which is no part of the statement, unless it stands where a value does.
            if token in ("(", "[") or (token.endswith("{") and (token != "{" or depth or is_in_value)):
                depth += 1
            elif token in (")", "]", "}"):
                depth = max(depth - 1, 0)
            elif depth == 0 and token in ("=", "return", ";"):
                is_in_value = token != ";"
        if depth == 0 and not is_in_value and tokens and tokens[-1] in _ENDINGS:
            break
    return [(file, number) for number in range(first + 1, last + 1)]


def changed_continuations(pack: Pack, effects: Effects, shared: Container[Line]) -> dict[Line, list[Line]]:
    """For each line that the call runs and that has any: the changed lines for which it stands."""
    run = lines_run(effects)
    found = {
        line: [each for each in continuation(pack, line) if each not in shared and each not in run]
        for line in run
    }
    return {line: changed for line, changed in found.items() if changed}


@functools.cache
def _code(lines: Sequence[str]) -> list[str]:
    """The lines without comments and literals."""
    return _COMMENT_OR_LITERAL.sub(lambda found: " " + "\n" * found[0].count("\n"), "\n".join(lines)).split(
        "\n"
    )
