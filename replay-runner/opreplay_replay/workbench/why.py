"""Explains a stand-in, so that nobody debugs an artefact of the mask."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from opreplay_engines.paths import Constraint, Explanation, Paths
from opreplay_replay.anonymized import Argument, Entry, Mark
from opreplay_replay.anonymized.entry import WRONG_RESULT, WRONG_STATUS
from opreplay_replay.workbench.conditions import requirements
from opreplay_replay.workbench.diverging.lines import shared_lines
from opreplay_replay.workbench.paths import source_lines
from opreplay_replay.workbench.runner import operator_of
from opreplay_replay.workbench.wording import shortened, value_in_words
from opreplay_runtime.pack import Pack
from opreplay_runtime.terminal import printable

_FIRST_LINES, _LAST_LINES = 14, 6
_LONGEST_LINE = 160
_KEPT_AT_LINE_END = 60  # The end of a constraint names its site.
_MARKS = {
    Mark.PUBLIC: "public: as in the real call",
    Mark.KEPT: "kept, as far as the rule keeps it",
    Mark.MASKED: "masked by the rule",
}
_ORIGINS = {
    "symptom": "This stand-in was found from the code alone. Its values and its path are not a real call's.",
    "shape": "This stand-in was found from the code, given one failing call's lengths, scales and public "
    "arguments. Its other values and its path are not a real call's.",
    "path": "On the recorded pack, this stand-in takes the path of a real failing call.",
}


def explain(pack: Pack, other: Pack | None, entry: Entry, recorded: Entry, everything: bool) -> list[str]:
    """`entry` differs from `recorded` if the user has edited arguments. `other` ends the call differently."""
    operator = operator_of(pack, entry)
    diagnosis = entry.diagnosis if entry == recorded else None
    edited = [now != before for now, before in zip(entry.arguments, recorded.arguments, strict=True)]
    if entry.diagnosis and entry.diagnosis.level == "symptom":
        entry = replace(entry, arguments=tuple(map(_without_real_parts, entry.arguments)))
    explanation = _explanation(pack, entry)
    about: dict[frozenset[int], list[Constraint]] = {}
    for constraint in explanation.constraints:
        about.setdefault(frozenset(at for at, _ in constraint.positions), []).append(constraint)

    def required(constraints: list[Constraint]) -> list[str]:
        return requirements(pack, operator, constraints, everything)

    lines = _some(_deciding(pack, other, entry, explanation), everything)
    lines += [_ORIGINS[diagnosis.level]] if diagnosis else []
    for at, (declared, argument) in enumerate(zip(operator.arguments, entry.arguments, strict=True)):
        origin = " (edited)" if edited[at] else _column_and_rule(argument)
        lines.append(f"{declared.name} = {value_in_words(argument.value)}{origin}")
        lines += _some(list(_runs(declared.name, at, argument, explanation)), everything)
        lines += _some(required(about.pop(frozenset([at]), [])), everything)
    if about:
        lines.append("between the arguments")
        lines += _some([line for together in about.values() for line in required(together)], everything)
    lines += _remarks(explanation)
    if entry.disagree and not any(edited):
        lines.append("The stand-in also follows the reference's path, and makes the two packs disagree.")
    if diagnosis and diagnosis.symptom in (WRONG_RESULT, WRONG_STATUS):
        lines.append("The path alone may not make it fail: other values on it may get the right answer.")
    return [printable(line) for line in lines]


def _explanation(pack: Pack, entry: Entry) -> Explanation:
    public = [at for at, each in enumerate(entry.arguments) if set(each.marks) == {Mark.PUBLIC}]
    with Paths(pack) as paths:
        return paths.explain(operator_of(pack, entry), [each.encoded for each in entry.arguments], public)


def _deciding(pack: Pack, other: Pack | None, entry: Entry, explanation: Explanation) -> list[str]:
    """A heading, and the condition that most likely makes the call end as it does."""
    outcome, constraints = explanation.followed.outcome, explanation.constraints
    if other and outcome.site is None:
        if changed := _on_changed_lines(pack, other, entry, explanation):
            return ["deciding condition, on a line that the other pack lacks", *_last(pack, entry, changed)]
        if changed := _on_changed_lines(other, pack, entry, _explanation(other, entry)):
            return [
                "deciding condition, on a line that only the other pack has",
                *_last(other, entry, changed),
            ]
    if not constraints or explanation.followed.problem:
        return []
    if outcome.site is not None:
        site, last = pack.sites[outcome.site], constraints[-1].site
        decides = last is not None and (last.file, last.line) == (site.file, site.line)
    else:
        decides = outcome.name != "ok" or operator_of(pack, entry).result.is_plain_result
    return [
        "deciding condition" if decides else "last condition of the path",
        *_last(pack, entry, constraints),
    ]


def _on_changed_lines(pack: Pack, other: Pack, entry: Entry, explanation: Explanation) -> list[Constraint]:
    shared = shared_lines(pack, other, entry.op)
    return [
        each
        for each in explanation.constraints
        if each.site and source_lines(pack, each.site.file) and (each.site.file, each.site.line) not in shared
    ]


def _last(pack: Pack, entry: Entry, constraints: list[Constraint]) -> list[str]:
    parts = [each for each in constraints if each.decision == constraints[-1].decision]
    return requirements(pack, operator_of(pack, entry), parts)


def _without_real_parts(argument: Argument) -> Argument:
    """A search that was given no real call has taken nothing from one, even for a public column."""
    marks = bytes(mark if mark == Mark.MASKED else Mark.HIDDEN for mark in argument.marks)
    return replace(argument, marks=marks)


def _column_and_rule(argument: Argument) -> str:
    known = [
        f"{noun} {name}" for noun, name in (("column", argument.column), ("rule", argument.rule)) if name
    ]
    return f" ({', '.join(known)})" if known else ""


def _runs(name: str, index: int, argument: Argument, explanation: Explanation) -> Iterator[str]:
    """Neighbouring bytes of one origin share a line."""
    forced: dict[int, bool] = {}
    for constraint in explanation.constraints:
        for at, offset in constraint.positions:
            if at == index:
                forced[offset] = forced.get(offset, False) or constraint.pins

    def origin(offset: int) -> str:
        if argument.marks[offset] != Mark.HIDDEN:
            return _MARKS[Mark(argument.marks[offset])]
        if offset in forced:
            return "forced by the path" if forced[offset] else "limited by the path"
        return "made up" if explanation.followed.problem or explanation.left_out else "free: made up"

    if not argument.type.is_bytes:
        yield f"  {origin(0)}"
        return
    for words, run in itertools.groupby(range(len(argument.encoded)), origin):
        first, *rest = run
        where = f"{name}[{first}..{rest[-1]}]" if rest else f"{name}[{first}]"
        part = argument.encoded[first : first + 1 + len(rest)]
        text = value_in_words(part.decode(errors="replace") if argument.type.is_text else f"0x{part.hex()}")
        yield f"  {where:<{len(name) + 8}} {text:<14} {words}"


def _some(lines: list[str], everything: bool) -> list[str]:
    """The last constraints stay: they are those nearest to a fault."""
    if everything:
        return lines
    if (left_out := len(lines) - _FIRST_LINES - _LAST_LINES) > 1:
        more = f"  ... {left_out:,} more with `opreplay why all`"
        lines = [*lines[:_FIRST_LINES], more, *lines[-_LAST_LINES:]]
    return [shortened(line, _LONGEST_LINE, _KEPT_AT_LINE_END) for line in lines]


def _remarks(explanation: Explanation) -> Iterator[str]:
    followed = explanation.followed
    if followed.problem:
        yield f"the constraints are not known: {followed.problem}" + (
            f" ({followed.site})" if followed.site else ""
        )
    if explanation.left_out:
        yield f"the path has {explanation.left_out:,} more constraints, which are not listed"
