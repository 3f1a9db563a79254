"""Writes anonymized logs whose stand-ins a test chooses, by the layout in docs/anonymized-log.md."""

import itertools

import zstandard

from opreplay_replay.anonymized import Argument, Behaviour, Header, PackName, write_log
from opreplay_replay.workbench.runner import trace
from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode
from opreplay_runtime.wire import Writer

NO_PACK = Header(PackName("0" * 64, "0" * 64))
RETURNED_TRUE = Behaviour(Outcome(plain=1), 0, 0, 0, True)


def argument(type_, encoded, column="t.c", rule="hide", marks=None):
    return Argument(type_, encoded, column, rule, marks or bytes(len(encoded) if type_.is_bytes else 1))


def serialize(op, arguments, recorded=RETURNED_TRUE, result=Type.BOOL, reference=None):
    def behaviour(of):
        outcome = of.outcome
        writer.byte(outcome.status).byte(outcome.fault).byte(outcome.plain % 256)
        writer.number(0 if outcome.site is None else outcome.site + 1).raw(of.path.to_bytes(8, "little"))
        writer.number(of.decisions).number(of.leaked).byte(result).byte(False)
        writer.blob(b"" if of.result is None else encode(result, of.result))

    writer = Writer().text(op).number(len(arguments))
    for each in arguments:
        writer.byte(each.type).blob(each.encoded).text(each.column).text(each.rule).raw(each.marks)
    behaviour(recorded)
    if reference is None:
        return bytes(writer.byte(0))
    writer.byte(1 + ((recorded.outcome.name, recorded.result) != (reference.outcome.name, reference.result)))
    behaviour(reference)
    return bytes(writer)


def diagnosis(symptom=1, level=0, expected=None, statements=()):
    """What follows an entry in a log of failures. `expected` is a status and an encoded result."""
    writer = Writer().byte(symptom).byte(level).byte(expected is not None)
    if expected:
        writer.byte(expected[0]).blob(expected[1])
    return bytes(writer.blob(b"".join(bytes(Writer().text(each)) for each in statements)))


def stand_in(pack, op, *values, reference=None):
    """A serialized entry with what the packs really do. A value may be an Argument."""
    operator = pack.operator(op)
    arguments = [
        value
        if isinstance(value, Argument)
        else argument(each.type, encode(each.type, value), f"t.{each.name}")
        for each, value in zip(operator.arguments, values, strict=True)
    ]
    encoded = [each.encoded for each in arguments]
    recorded, right = (each and trace(each, operator, encoded).behaviour for each in (pack, reference))
    return serialize(op, arguments, recorded, operator.result, right)


def chunk(calls):
    """From pairs of a position and a serialized entry."""
    table = {entry: number for number, entry in enumerate(dict.fromkeys(entry for _, entry in calls))}
    positions = [position for position, _ in calls]
    content = Writer().number(len(table))
    for entry in table:
        content.blob(entry)
    for before, position in itertools.pairwise([positions[0] - 1, *positions]):
        content.number(position - before - 1)
    for _, entry in calls:
        content.number(table[entry])
    extent = Writer().number(positions[0]).number(positions[-1]).number(len(calls))
    return bytes(extent.raw(zstandard.compress(bytes(content))))


def write_stand_ins(path, entries, pack=None, reference=None, chunk_size=1 << 16):
    """`entries` is a list, or a dictionary by position."""
    calls = list(entries.items() if isinstance(entries, dict) else enumerate(entries))
    with write_log(path, Header.of(pack, reference, 0) if pack else NO_PACK) as add:
        for start in range(0, len(calls), chunk_size):
            add(chunk(calls[start : start + chunk_size]))
    return path
