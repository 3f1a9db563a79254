"""Finds what will hurt later in a pack's operators, from the manifest and from following calls.

No finding quotes a value, since the author's calls may be real ones.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from opreplay.checks.inputs import Arguments, generated_calls
from opreplay_engines.outside import danger_of, outside_uses
from opreplay_engines.paths import DecisionCount, Equation, Followed, Paths
from opreplay_runtime.pack import Operator, Pack, Site
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue, decode, encode

ERRORS = ("outside-call", "global-state", "endless-path")
KINDS = (*ERRORS, "long-path", "no-model", "fault", "pins-input", "uncovered")
_NO_MODEL = "no model for "
# Overlong calls are slow, and after this many the operator has its finding already.
_MOST_OVERLONG_CALLS = 3
# Each decision may add one call for this many samples, so that a loop cannot add calls for ever.
_SAMPLES_FOR_EACH_DERIVED_CALL = 8
# A loop matters if it runs for at least this share of a path.
_LOOP_SHARE = 1 / 3


@dataclass(frozen=True)
class Finding:
    kind: str
    file: str
    line: int
    function: str
    message: str

    @property
    def is_error(self) -> bool:
        return self.kind in ERRORS


def survey(
    pack: Pack,
    operators: Sequence[Operator],
    given: Mapping[str, Sequence[Arguments]] | None,
    *,
    samples: int,
    budget: int,
    progress: Callable[[int, int], None],
) -> list[Finding]:
    """If calls are `given`, only they count as cover for a branch; otherwise the generated ones do."""
    # No call is run then, because it would write to files or signal processes, perhaps with real values.
    if outside := outside_uses(pack.manifest):
        return [Finding("outside-call", file, line, "", danger_of(name)) for file, line, name in outside]
    with Paths(pack) as paths:
        surveyor = _Surveyor(paths, budget)
        for done, operator in enumerate(operators):
            progress(done, len(operators))
            surveyor.examine(operator, (given or {}).get(operator.name, ()), samples, covers=given is None)
    is_whole = len(operators) == len(pack.operators)
    functions = surveyor.functions | {operator.name for operator in operators}
    constructors = set(pack.manifest.get("initialization", {}).get("functions", ()))

    def concerns(site: Site) -> bool:
        return (is_whole or site.function in functions) and site.function not in constructors

    findings = [*_global_state(pack), *_external_calls(pack, concerns)]
    named = {finding.message for finding in findings}
    findings += [finding for finding in surveyor.findings.values() if finding.message not in named]
    findings += _uncovered(filter(concerns, pack.sites), surveyor.ways)
    return sorted(
        set(findings), key=lambda each: (KINDS.index(each.kind), each.file, each.line, each.message)
    )


def _at(site: Site, kind: str, message: str) -> Finding:
    return Finding(kind, site.file, site.line, site.function, message)


def _global_state(pack: Pack) -> Iterator[Finding]:
    set_once = pack.manifest.get("initialization", {}).get("variables", ())
    for variable in pack.manifest["globals"]:
        if variable["name"] in set_once:
            continue
        message = f"{variable['name']} is reset before every call; make it const, or pass it as an argument"
        yield Finding("global-state", variable["file"], variable["line"], "", message)


def _unmodelled(problem: str) -> str:
    return f"{problem}; what depends on it is left to the search"


def _external_calls(pack: Pack, concerns: Callable[[Site], bool]) -> Iterator[Finding]:
    for call in pack.manifest["externals"]:
        if concerns(site := pack.sites[call["site"]]):
            yield _at(site, "no-model", _unmodelled(_NO_MODEL + call["name"]))


def _uncovered(sites: Iterable[Site], ways: Mapping[Site, set[int]]) -> Iterator[Finding]:
    for site in sites:
        taken = ways.get(site, set())
        if site.line and site.kind in ("branch", "switch") and len(taken) < 2:
            yield _at(
                site,
                "uncovered",
                f"no call {'takes the other way at' if taken else 'reaches'} this {site.kind}",
            )


class _Surveyor:
    def __init__(self, paths: Paths, budget: int) -> None:
        self._paths, self._budget = paths, budget
        self.findings: dict[tuple[object, ...], Finding] = {}
        self.ways: dict[Site, set[int]] = defaultdict(set)
        self.functions: set[str] = set()

    def examine(self, operator: Operator, given: Iterable[Arguments], samples: int, *, covers: bool) -> None:
        for arguments in given:
            self._follow(operator, arguments, covers=True)
        # A constant that a branch compares with is tried too, since chance would never hit it.
        waiting, tried, too_long = deque(generated_calls(operator, samples)), Counter[Site | None](), 0
        while waiting and too_long < _MOST_OVERLONG_CALLS:
            arguments = waiting.popleft()
            followed, equations = self._follow(operator, arguments, covers=covers)
            too_long += followed.decisions > self._budget or followed.outcome.name == "hang"
            for equation in equations:
                changed = _satisfying(operator, arguments, equation)
                if changed != arguments and tried[equation.site] < samples // _SAMPLES_FOR_EACH_DERIVED_CALL:
                    tried[equation.site] += 1
                    waiting.append(changed)

    def _follow(
        self, operator: Operator, arguments: Arguments, *, covers: bool
    ) -> tuple[Followed, list[Equation]]:
        followed = self._paths.follow(operator, arguments)
        counts, equations = self._paths.tallies(), self._paths.equations()
        for count in counts:
            self.functions.add(count.site.function)
            if covers:
                self.ways[count.site].add(count.value)
        start = Site("", operator.file, operator.line, 0, operator.name)
        if followed.decisions > self._budget or followed.outcome.name == "hang":
            self.findings.setdefault(
                (operator.name, followed.outcome.name == "hang"),
                _long_path(start, followed, counts, self._budget),
            )
        elif followed.problem:
            finding = _at(followed.site or start, "no-model", _unmodelled(followed.problem))
            self.findings.setdefault((operator.name, followed.problem), finding)
        if followed.outcome.fault and followed.outcome.name != "hang":
            site = start if followed.outcome.site is None else self._paths.pack.sites[followed.outcome.site]
            self.findings.setdefault(
                ("fault", site), _at(site, "fault", f"a call ends in {followed.outcome.name}")
            )
        for equation in equations:
            self._note_pin(operator, start, equation)
        return followed, equations

    def _note_pin(self, operator: Operator, start: Site, equation: Equation) -> None:
        # The first sites are those of the operators' results. Any other check pins only by failing.
        site = equation.site or start
        is_result = site is self._paths.pack.sites[operator.index]
        if site.kind == "check" and not is_result:
            return
        what = (
            "the result"
            if is_result
            else {"branch": "this branch", "switch": "this switch"}.get(site.kind, "this size or index")
        )
        for argument in (operator.arguments[index] for index, _ in equation.values):
            part = "characters of " if argument.type is Type.TEXT else ""
            finding = _at(site, "pins-input", f"{what} can reveal {part}{argument.name} exactly")
            self.findings.setdefault((site.file, site.line, finding.message), finding)


def _satisfying(operator: Operator, arguments: Arguments, equation: Equation) -> Arguments:
    changed = list(arguments)
    for (index, offset), value in equation.values.items():
        changed[index] = changed[index][:offset] + value + changed[index][offset + len(value) :]
    try:
        for argument, value in zip(operator.arguments, changed, strict=True):
            encode(argument.type, decode(argument.type, value))
    except BadValue:
        return arguments
    return tuple(changed)


def _long_path(start: Site, followed: Followed, counts: Sequence[DecisionCount], budget: int) -> Finding:
    kind, message = "endless-path", f"a call of {start.function} is stopped as a hang"
    if followed.outcome.name != "hang":
        kind = "long-path"
        message = (
            f"a path of {start.function} has {followed.decisions:,} decisions, and the budget is {budget:,}"
        )
    # The outermost loop that matters is the first decision to be repeated over much of the path.
    end = max((count.last for count in counts), default=0)
    loops = [
        each
        for each in counts
        if each.site.kind in ("branch", "loop") and each.last - each.first >= end * _LOOP_SHARE
    ]
    if not loops:
        return _at(start, kind, message)
    loop = min(loops, key=lambda count: count.first)
    each_round = (loop.last - loop.first) // max(1, loop.times - 1)
    return _at(
        loop.site,
        kind,
        f"{message}; make one round of this loop ({each_round:,} of the decisions) a micro-operator",
    )
