"""Explains a stand-in, so that nobody debugs an artefact of the mask."""

import itertools

from opreplay.anonymized import Argument, Entry, Mark
from opreplay.terminal import printable
from opreplay.workbench.wording import value_in_words
from opreplay_runtime.pack import Operator, Pack


def explain(pack: Pack, operator: Operator, entry: Entry) -> list[str]:
    lines = []
    for declared, argument in zip(operator.arguments, entry.arguments, strict=True):
        origin = f"column {argument.column}, rule {argument.rule}" if argument.rule else "edited"
        lines.append(printable(f"{declared.name} = {value_in_words(argument.value)} ({origin})"))
        lines += _runs(argument)
    return lines


def _runs(argument: Argument) -> list[str]:
    return [
        f"  {len(list(run))} {Mark(mark).name.lower()}" for mark, run in itertools.groupby(argument.marks)
    ]
