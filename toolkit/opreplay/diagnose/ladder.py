"""Searches for one symptom's stand-ins. A level is tried only if the one below it found nothing.

    symptom   the hunter is given the pack, the oracle, the symptom, and what the rules ask without a secret
    shape     also one failing call's lengths, scales and public arguments
    path      also that call's footprint, if it passes the release check

Only `Scanner.first_shape` and `Scanner.first_paths` bring anything of a real call here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from opreplay.diagnose import wording
from opreplay.diagnose.examples import ask_about
from opreplay.diagnose.inquiry import Inquiry
from opreplay.diagnose.scan import SymptomCalls
from opreplay.diagnose.scanner import ScanJob, Scanner
from opreplay.diagnose.zones import in_real_zones
from opreplay.oracle import Purpose
from opreplay.oracle.opening import Oracles
from opreplay_replay.anonymized import Argument, Mark
from opreplay_replay.anonymized.entry import WRONG_RESULT, WRONG_STATUS
from opreplay_replay.failures import Failure, shows_symptom
from opreplay_rules.outline import NO_MASK, Mask, declared_domain, masks
from opreplay_runtime.messages import to_text
from opreplay_runtime.messages.hunt_pb2 import ArgumentSpace
from opreplay_runtime.messages.scan_pb2 import Labels, Shape
from opreplay_runtime.messages.symptom_pb2 import MarkedInput, ReleasedPath, Symptom
from opreplay_runtime.program import ProgramDied
from opreplay_solver.hunter import hunt

MOST_STATEMENTS = 20
# The release check may withhold a footprint, so several are checked. Each hunt on one takes seconds.
_FOOTPRINTS_CHECKED, _FOOTPRINTS_HUNTED = 8, 3


@dataclass
class Climb:
    """How far the search for one symptom got."""

    symptom: Symptom
    reached: str = "symptom"
    failures: list[Failure] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    hint: str = ""


@dataclass(frozen=True)
class _Attempt:
    spaces: list[ArgumentSpace]
    rules: list[str]
    inside_domains: bool = True


def _is_wrong_on_bytes(failure: Failure) -> bool:
    """JSON spells a text that is not UTF-8 as an object."""
    on_bytes = any(each.type.is_text and isinstance(each.value, dict) for each in failure.arguments)
    return on_bytes and failure.symptom in (WRONG_RESULT, WRONG_STATUS)


class Ladder:
    def __init__(
        self, calls: SymptomCalls, job: ScanJob, scanner: Scanner, oracles: Oracles, inquiry: Inquiry
    ) -> None:
        self._inquiry = inquiry
        self._calls = calls
        self._job = job
        self._scanner = scanner
        self._oracles = oracles
        self._operator = job.solver.pack.operator(calls.symptom.op)
        # Where the symptom arose on several columns, the rules of the first by name apply.
        self._columns = Labels(labels=min(calls.columns))
        self._labels = [to_text(label) for label in self._columns.labels]
        self._policies = [
            job.settings.rules.choose(label, argument.type).policy
            for label, argument in zip(self._labels, self._operator.arguments, strict=True)
        ]
        self._shape: Shape | None = None
        self._climb = Climb(calls.symptom)

    def climb(self) -> Climb:
        steps = {"symptom": self._from_symptom, "shape": self._from_shape, "path": self._from_path}
        for level in self._inquiry.levels():
            self._climb.reached = level
            if steps[level]():
                self._climb.hint = ""
                return self._climb
        self._explain_failure()
        return self._climb

    def _from_symptom(self) -> bool:
        return any(
            self._hunt(replace(attempt, spaces=spaces))
            for attempt in self._attempts()
            for spaces in (*in_real_zones(self._operator, attempt.spaces), attempt.spaces)
        )

    def _from_shape(self) -> bool:
        shape = self._scanner.first_shape(self._calls.places, self._columns)
        types = [argument.type for argument in self._operator.arguments]
        if shape is None or not (
            any(type_.varies_in_length or type_.is_decimal for type_ in types)
            or any(argument.HasField("public_value") for argument in shape.arguments)
        ):
            return False
        self._shape = shape
        return self._from_symptom()

    def _from_path(self) -> bool:
        paths = self._scanner.first_paths(self._calls.places, self._columns, _FOOTPRINTS_CHECKED)
        released = [path for path in paths if path.HasField("released")]
        if paths and not released:
            self._climb.remarks.append(wording.path_withheld(paths[0], self._labels, self._job.solver.effort))
            self._climb.hint = wording.RELAX_RULES
        spaces = next(self._attempts()).spaces
        return any(
            self._hunt(_Attempt(spaces, [to_text(rule) for rule in path.rules]), path.released)
            for path in released[:_FOOTPRINTS_HUNTED]
        )

    def _attempts(self) -> Iterator[_Attempt]:
        """Inside the declared domains, and then outside. In each, the masks give way to their fallbacks."""
        choices = [masks(policy) for policy in self._policies]
        made: list[list[ArgumentSpace]] = []
        for inside, step in product((True, False), range(max(map(len, choices), default=1))):
            attempt = self._attempt([each[min(step, len(each) - 1)] for each in choices], inside=inside)
            if attempt.spaces not in made:
                made.append(attempt.spaces)
                yield attempt

    def _attempt(self, chosen: Sequence[Mask], *, inside: bool) -> _Attempt:
        spaces = []
        for at, (policy, mask) in enumerate(zip(self._policies, chosen, strict=True)):
            space = declared_domain(policy) if inside else ArgumentSpace()
            space.MergeFrom(mask.space)
            if self._shape:
                space.shape.CopyFrom(self._shape.arguments[at])
                space.shape.SetInParent()
            spaces.append(space)
        return _Attempt(spaces, [mask.rule for mask in chosen], inside)

    def _hunt(self, attempt: _Attempt, path: ReleasedPath | None = None) -> bool:
        self._climb.failures = self._verified_failures(attempt, path)
        if self._climb.failures and not attempt.inside_domains:
            self._climb.remarks.append(wording.OUTSIDE_DOMAINS)
        if self._climb.failures and _is_wrong_on_bytes(self._climb.failures[0]):
            self._climb.remarks.append(wording.MAY_BE_QUIRK)
        return bool(self._climb.failures)

    def _verified_failures(self, attempt: _Attempt, path: ReleasedPath | None = None) -> list[Failure]:
        # A judge of its own, so that nothing that an oracle remembers of the real calls can reach a stand-in.
        with self._oracles.judge(Purpose.SEARCH) as judge:
            try:
                caught = hunt(self._job.solver, self._climb.symptom, attempt.spaces, judge, path)
            except ProgramDied as death:
                self._remark(f"A search ended early: {death}.")
                return []
            opinions = ask_about(self._operator, [found.values for found in caught.inputs], judge)
        if caught.too_few_fail:
            self._remark(wording.TOO_FEW_FAIL)
            self._climb.hint = wording.RELAX_RULES
        failures = [
            Failure(
                self._operator.name,
                self._arguments(found, attempt.rules),
                wording.outcome_name(self._climb.symptom),
                self._climb.reached,
                opinion,
                tuple(sorted(self._calls.statements)[:MOST_STATEMENTS]),
            )
            for found, opinion in zip(caught.inputs, opinions, strict=True)
        ]
        if not failures:
            return []
        shown = shows_symptom(self._job.solver.pack, failures)
        if not any(shown):
            self._remark(wording.NOT_REPEATABLE)
        elif caught.short_hang:
            self._remark(wording.SHORT_HANG)
        return [failure for failure, shows in zip(failures, shown, strict=True) if shows]

    def _arguments(self, found: MarkedInput, rules: Sequence[str]) -> tuple[Argument, ...]:
        parts = zip(self._operator.arguments, found.values, self._labels, rules, found.marks, strict=True)
        return tuple(
            Argument(argument.type, value, label, "public" if Mark.PUBLIC in marks else rule, marks)
            for argument, value, label, rule, marks in parts
        )

    def _remark(self, sentence: str) -> None:
        if sentence not in self._climb.remarks:
            self._climb.remarks.append(sentence)

    def _explain_failure(self) -> None:
        masked = [
            label
            for label, policy in zip(self._labels, self._policies, strict=True)
            if masks(policy)[-1] is not NO_MASK
        ]
        if masked and self._verified_failures(self._attempt([NO_MASK] * len(self._labels), inside=False)):
            self._climb.hint = wording.mask_in_the_way(masked)
        self._climb.hint = self._climb.hint or wording.going_further(self._climb.reached)
