"""Gives a reader each of the three outputs of some logs, and judges what it makes of them.

A reader is a function from outputs to guesses by row. It has the pack and knows the application's queries,
but has neither the key nor the authenticated log. An output is a dict of entries by `call`: a position in an
output of calls, and only a number in the two others.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from opreplay import api
from opreplay.report import verdict
from opreplay_replay.workbench.replay import open_replay
from opreplay_rules import load_rules
from support.logs import key_file

_SHUFFLES = 1000


@dataclass(frozen=True)
class Workload:
    folder: Path
    pack: object
    logs: list[Path]
    rule_files: list[str]
    """The text of each. Every log gives one output under each."""
    oracle: str
    """The source of an oracle that disagrees on some rows, so that `diagnose` has something to tell."""

    def calls(self):
        """The outputs' files, and their reports."""
        files, reports = [], []
        for log, settings, out in self._jobs("calls"):
            reports.append(api.anonymize(log, out, settings=settings, **self._owner()))
            files.append(out)
        return files, reports

    def paths(self):
        files = []
        for log, settings, out in self._jobs("paths"):
            api.anonymize(log, out, settings=settings, unlinked=True, **self._owner())
            files.append(out)
        return files

    def failures(self):
        """One bundle of all the logs for each rule file. `diagnose` may climb its whole ladder."""
        oracle = self.folder / "oracle.py"
        oracle.write_text(self.oracle)
        files = []
        for number, settings in enumerate(self._settings()):
            out = self.folder / f"failures-{number}"
            found = api.diagnose(
                self.logs, out, oracle=oracle, reveal="path", settings=settings, **self._owner()
            )
            assert found.failing and all(symptom.level for symptom in found.symptoms)
            files.append(out)
        return files

    def _owner(self):
        return {"ops": self.pack.folder, "key": key_file(self.folder)}

    def _settings(self):
        for number, text in enumerate(self.rule_files):
            path = self.folder / f"rules-{number}.toml"
            path.write_text(text)
            yield api.Settings(rules=load_rules(path), jobs=1)

    def _jobs(self, kind):
        for number, settings in enumerate(self._settings()):
            for log in self.logs:
                yield log, settings, self.folder / f"{kind}-{number}-{log.stem}"


def opened(files):
    outputs = []
    for file in files:
        with open_replay(file) as replay:
            outputs.append(dict(iter(replay.log)))
    return outputs


def warned(report):
    """The columns of each kind of warning."""
    return {str(warning.kind): set(warning.columns) for warning in verdict.warnings(report)}


def equal(guess, value):
    return guess == value


def right_guesses(guesses, truth, is_right: Callable = equal):
    return sum(is_right(guess, truth[row]) for row, guess in guesses.items() if row < len(truth))


def beats_chance(guesses, truth, is_right: Callable = equal):
    """Whether the guesses fit the real rows better than they fit each of many shufflings of those rows."""
    generator, score = random.Random(0), right_guesses(guesses, truth, is_right)
    return all(
        right_guesses(guesses, generator.sample(truth, len(truth)), is_right) < score
        for _ in range(_SHUFFLES)
    )


def shuffled(rows):
    return random.Random(1).sample(rows, len(rows))


def assert_same_bytes(files, others):
    assert [file.read_bytes() for file in files] == [file.read_bytes() for file in others]
