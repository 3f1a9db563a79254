"""What each line of the user's source reads, writes and passes on in one call.

The program opreplay-effects compiles the operator from the pack's bitcode and runs it. effects.proto explains
the fields.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from opreplay_runtime.installed import installed
from opreplay_runtime.messages import to_text
from opreplay_runtime.messages.effects_pb2 import EffectsReply, EffectsRequest
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.program import Program

Line = tuple[str, int]


class Part(NamedTuple):
    offset: int
    size: int
    name: str
    spelling: int


class Effect(NamedTuple):
    kind: int
    """An EffectSource.Kind, as `spelling` is an EffectSource.Spelling."""
    line: Line
    function: str
    name: str
    spelling: int
    operand_lines: Sequence[int]
    parts: Sequence[Part]
    decisions: int
    value: bytes | None
    """None if it differs from run to run, as whatever is computed from an address does."""
    location: int
    is_address: bool
    extent: int
    offset: int
    written_offset: int


@dataclass(frozen=True)
class Effects:
    effects: list[Effect]
    is_cut: bool


def effects_of(pack: Pack, operator: Operator, arguments: Sequence[bytes]) -> Effects:
    # Each process has other addresses, so a second run shows which values depend on them.
    first, second = _run(pack, operator, arguments), _run(pack, operator, arguments)
    sources = [
        (
            each.kind,
            (to_text(each.file), each.line),
            to_text(each.function),
            to_text(each.name),
            each.spelling,
            tuple(each.operand_lines),
            tuple(Part(part.offset, part.size, to_text(part.name), part.spelling) for part in each.parts),
        )
        for each in first.sources
    ]
    repeated = iter(second.effects)
    effects = []
    for each in first.effects:
        value = each.value if next(repeated, each).value == each.value else None
        facts = (each.decisions, value, each.location, each.is_address, each.extent, each.offset)
        effects.append(Effect(*sources[each.source], *facts, each.written_offset))
    return Effects(effects, first.is_cut)


def externals_of(pack: Pack, operator: Operator, arguments: Sequence[bytes]) -> list[str]:
    """The functions of this machine's libraries that the operator can reach, such as pow or llvm.pow.f64."""
    return [to_text(name) for name in _run(pack, operator, arguments).externals]


def _run(pack: Pack, operator: Operator, arguments: Sequence[bytes]) -> EffectsReply:
    request = EffectsRequest(
        pack=os.fsencode(pack.folder),
        runtime=os.fsencode(installed("lib/runtime.bc")),
        op=operator.index,
        arguments=arguments,
    )
    with Program([installed("bin/opreplay-effects")]) as program:
        return program.exchange(request, EffectsReply)
