from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from opreplay.commands._build_options import build_options
from opreplay.commands._replay_options import PATH
from opreplay_engines.options import NO_OPTIONS, BuildOptions
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.pack import MANIFEST, Pack
from opreplay_runtime.progress import progress
from opreplay_runtime.scratch import scratch_folder
from opreplay_runtime.terminal import count, print_table, printable, say

if TYPE_CHECKING:
    from opreplay.checks.engines import EngineComparison
    from opreplay.checks.survey import Finding
    from opreplay_engines.oblivious import Obliviousness

_POSITIVE = click.IntRange(1)


@click.command("check")
@click.argument("sources", metavar="[SOURCE ...]", nargs=-1, type=PATH)
@click.option("--ops", metavar="PACK", type=PATH, help="Check a built pack in place of sources.")
@click.option("--op", "names", metavar="NAME", multiple=True, help="Check only this operator.")
@click.option("--calls", metavar="FILE", multiple=True, type=PATH, help="Calls to try, as for `record`.")
@click.option("--cases", metavar="DIR", multiple=True, type=PATH, help="Regression cases to try.")
@click.option(
    "--samples",
    metavar="N",
    type=click.IntRange(0),
    default=128,
    show_default=True,
    help="Generated calls of each operator.",
)
@click.option(
    "--budget",
    metavar="N",
    type=_POSITIVE,
    default=50_000,
    show_default=True,
    help="The most decisions that a path should have.",
)
@click.option(
    "--strict", is_flag=True, help="Fail on warnings too; with --engines, on any path that was not proved."
)
@click.option(
    "--oblivious", is_flag=True, help="Instead, prove that no branch or address depends on a secret."
)
@click.option("--engines", is_flag=True, help="Instead, prove that the embedded engine and KLEE agree.")
@click.option(
    "--paths",
    metavar="N",
    type=_POSITIVE,
    default=6,
    show_default=True,
    help="With --engines: the most paths of each operator.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each finding or operator.")
@build_options
def command(
    sources: tuple[Path, ...],
    options: BuildOptions,
    ops: Path | None,
    names: tuple[str, ...],
    calls: tuple[Path, ...],
    cases: tuple[Path, ...],
    samples: int,
    budget: int,
    strict: bool,
    oblivious: bool,
    engines: bool,
    paths: int,
    as_json: bool,
) -> None:
    """Tell an operator's author what will hurt later. With no sources, check the shipped operators.

    Global state and a call that hangs are errors. A path over the budget, a function with no model, a fault,
    a branch that reveals its input and a branch that no call covers are warnings.
    """
    from opreplay.build import build_pack
    from opreplay.checks.inputs import given_calls
    from opreplay.checks.survey import survey
    from opreplay_engines.klee import klee_for

    if sources and ops:
        raise BadInput("give either sources or --ops, not both")
    if options != NO_OPTIONS and ops:
        raise BadInput(f"{options.words()[0]} is for sources, and {ops} is built already")
    if packs := [source for source in sources if (source / MANIFEST).is_file()]:
        raise BadInput(f"{packs[0]} is a pack, not a source file", "give it with --ops")
    if oblivious and (engines or calls or cases):
        raise BadInput("--oblivious runs no call, so it does not go with --engines, --calls or --cases")
    klee = klee_for([]) if engines else None
    with scratch_folder("check") as folder:
        pack = Pack.open(ops) if ops else build_pack(sources, folder / "pack", options)
        operators = [pack.operator(name) for name in dict.fromkeys(names or pack.operators)]
        given = given_calls(pack, calls, cases)
        if oblivious:
            from opreplay_engines.oblivious import prove_oblivious

            _report_proofs(prove_oblivious(pack, operators), as_json)
        elif klee:
            from opreplay.checks.engines import compare_engines

            with progress("comparing") as advance:
                comparisons = list(
                    compare_engines(
                        pack, klee, operators, given, samples=samples, most_paths=paths, progress=advance
                    )
                )
            _report_comparisons(comparisons, strict, as_json)
        else:
            with progress("checking") as advance:
                findings = survey(
                    pack,
                    operators,
                    given if calls or cases else None,
                    samples=samples,
                    budget=budget,
                    progress=advance,
                )
            _report_findings(findings, len(operators), strict, as_json)


def _report_findings(findings: Sequence[Finding], operators: int, strict: bool, as_json: bool) -> None:
    for finding in findings:
        level = "error" if finding.is_error else "warning"
        line = f"{finding.file}:{finding.line}: {level}: {finding.message} [{finding.kind}]"
        print(json.dumps({"level": level, **asdict(finding)}) if as_json else printable(line))
    errors = sum(finding.is_error for finding in findings)
    warnings = len(findings) - errors
    summary = f"{count(errors, 'error')} and {count(warnings, 'warning')} in {count(operators, 'operator')}"
    if errors or (strict and findings):
        raise CheckFailed(summary)
    say(summary)


def _report_proofs(proofs: Sequence[Obliviousness], as_json: bool) -> None:
    for proof in proofs:
        if as_json:
            print(json.dumps(asdict(proof)))
            continue
        print(f"{proof.operator}: {proof.verdict}")
        for each in proof.obstacles:
            print(printable(f"  {each.file}:{each.line}: {each.message}"))
    verdicts = Counter(proof.verdict for proof in proofs)
    summary = (
        f"{count(len(proofs), 'operator')}: {verdicts['oblivious']:,} oblivious, "
        f"{verdicts['depends']:,} dependent on a secret, {verdicts['unknown']:,} unknown"
    )
    if verdicts["oblivious"] < len(proofs):
        raise CheckFailed(summary)
    say(summary)


def _report_comparisons(comparisons: Sequence[EngineComparison], strict: bool, as_json: bool) -> None:
    headings = ("equivalent", "different", "undecided", "not followed", "floats")
    rows = [
        (each.equivalent, len(each.different), len(each.undecided), len(each.not_followed), each.floats)
        for each in comparisons
    ]
    if as_json:
        print("\n".join(json.dumps(asdict(comparison)) for comparison in comparisons))
    else:
        print_table(
            ("operator", *headings),
            ((each.operator, *row) for each, row in zip(comparisons, rows, strict=True)),
        )
        for each in comparisons:
            notes = [f"the engines differ on {json.dumps(arguments)}" for arguments in each.different]
            notes += [f"undecided for the path of {json.dumps(arguments)}" for arguments in each.undecided]
            for note in (*notes, *dict.fromkeys(each.not_followed)):
                print(printable(f"{each.operator}: {note}"))
    totals = dict(zip(headings, map(sum, zip(*rows, strict=True)), strict=True))
    summary = "paths: " + ", ".join(f"{total:,} {heading}" for heading, total in totals.items())
    if totals["different"] or (strict and totals["undecided"] + totals["not followed"]):
        raise CheckFailed(summary)
    say(summary)
