import contextlib
import json
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import click

from opreplay.calls import Call, read_calls
from opreplay.commands._csv import csv_options
from opreplay_rules import load_rules
from opreplay_rules.coverage import doubts_that_need_a_log
from opreplay_runtime.pack import Pack
from opreplay_runtime.progress import progress
from opreplay_runtime.scratch import scratch_folder
from opreplay_runtime.selection import parse_span
from opreplay_runtime.terminal import count, say
from opreplay_runtime.textfiles import CsvOptions
from opreplay_runtime.types import Type

PATH = click.Path(path_type=Path)
_TYPES = click.Choice([str(type_) for type_ in Type if type_ is not Type.ORDER])
_USAGE = "give values with --column or --op; or --calls FILE; or --log LOG with --key"


@click.command(context_settings={"ignore_unknown_options": True})  # A value may be negative.
@click.argument("values", nargs=-1)
@click.option("--rules", "rules_name", metavar="FILE", help="A rule file, or a shipped set's name.")
@click.option(
    "--column", "columns", metavar="LABEL", multiple=True, help="With --op, once for each argument."
)
@click.option(
    "--type", "type_name", type=_TYPES, metavar="TYPE", help="Of VALUES.  [default: as the rule needs]"
)
@click.option("--op", metavar="NAME", help="VALUES are the arguments of one call of this operator.")
@click.option(
    "--calls", "calls_path", type=PATH, metavar="FILE", help="A file of calls, as `record` reads it."
)
@click.option("--log", type=PATH, metavar="LOG", help="A recorded log.")
@click.option("--ops", type=PATH, metavar="PACK", help="The operators.  [default: the shipped ones]")
@click.option("--reference", type=PATH, metavar="PACK", help="As for `anonymize`.")
@click.option("--key", type=PATH, metavar="KEY", help="Needed for a log; else a random one keys the rules.")
@click.option("--effort", type=float, default=1, metavar="N", help="As for `anonymize`.")
@click.option("--seed", type=click.IntRange(0, 2**64 - 1), default=0, metavar="N", help="As for `anonymize`.")
@click.option(
    "--call",
    "positions",
    type=parse_span,
    multiple=True,
    metavar="N[-M]",
    help="Only these calls of the log.",
)
@click.option("--accept-pack", is_flag=True, help="As for `anonymize`.")
@click.option("--allow-cut", is_flag=True, help="As for `anonymize`.")
@click.option("--withheld", is_flag=True, help="Only calls that are withheld.")
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="The most calls to show."
)
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each call.")
@csv_options
def preview(
    *,
    values: tuple[str, ...],
    rules_name: str | None,
    columns: tuple[str, ...],
    type_name: str | None,
    op: str | None,
    calls_path: Path | None,
    log: Path | None,
    ops: Path | None,
    reference: Path | None,
    key: Path | None,
    effort: float,
    seed: int,
    positions: tuple[range, ...],
    accept_pack: bool,
    allow_cut: bool,
    withheld: bool,
    limit: int,
    as_json: bool,
    csv_options: CsvOptions,
) -> None:
    """Show values, their stand-ins and what is revealed; and what would release a withheld call.

    It prints plaintext, so its output is for the owner alone.
    """
    # Here, so that `rules check` does not wait for the solver to load.
    from opreplay.anonymize import Selection, Settings
    from opreplay.anonymize.doubts import settings_for_logs, warn_of_doubts
    from opreplay.anonymize.pipeline import open_for_tracing
    from opreplay.anonymize.preview import Previewer
    from opreplay.build import build_pack
    from opreplay.preview import display, explain, samples
    from opreplay.preview.remedy import Remedy
    from opreplay_enclave.keys import Key

    if unknown := next((value for value in values if value[:2] == "--" and value[2:3].isalpha()), None):
        raise click.NoSuchOption(unknown.partition("=")[0])
    idle = bool(values) and not op
    if (
        [bool(values), bool(calls_path), bool(log)].count(True) != 1
        or (log and not key)
        or (idle and len(columns) != 1)
    ):
        raise click.UsageError(_USAGE)
    if (positions and not log) or (type_name and not idle):
        raise click.UsageError("--call goes with --log, and --type with values that have no --op")
    rules = load_rules(rules_name)
    selection = Selection((op,) if op else (), columns, positions=positions) if log else Selection()
    settings = Settings(
        rules=rules,
        effort=effort,
        seed=seed,
        reference=Pack.open(reference) if reference else None,
        selection=selection,
        accept_pack=accept_pack,
        allow_cut=allow_cut,
    )

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder("preview"))
        pack = (
            samples.idle_pack(scratch)
            if idle
            else Pack.open(ops)
            if ops
            else build_pack([], scratch / "pack")
        )
        previewer = stack.enter_context(Previewer(pack, Key.load(key) if key else None, settings))
        calls: Iterable[Call]
        if log:
            assert key
            opened = open_for_tracing(log, pack, Key.load(key), settings)
            rules = settings_for_logs(settings, opened).rules
            calls = previewer.calls_of(log)
        elif calls_path:
            read = read_calls(calls_path, pack, op=op, labels=columns, options=csv_options)
            calls = [call._replace(line=at) for at, call in enumerate(read)]
            uses = {("", call.labels) for call in calls}
            rules = rules.for_log((label for _, labels in uses for label in labels), lambda: uses)
        elif op:
            calls = [samples.typed_call(pack.operator(op), columns, values)]
        else:
            calls = samples.sample_calls(
                pack, rules, columns[0], Type.named(type_name) if type_name else None, values
            )
        if not log:
            warn_of_doubts(rules, samples.typed_labels(calls))
        found = explain.explain(previewer, pack, rules, calls, only_withheld=withheld)
        with progress("previewing"):
            previews = list(islice(found, max(limit, len(values))))
        if previews and not as_json:
            display.print_previews(previews, with_calls=not idle)
        for each in previews:
            remedy = Remedy([])
            if each.previewed.reason:
                if not as_json:
                    display.print_why_withheld(each, effort)
                with progress(f"looking for a change that releases call {each.previewed.call.line}"):
                    remedy = explain.remedy_for(previewer, rules, each.previewed, effort)
                if not as_json:
                    display.print_remedy(remedy)
            if as_json:
                click.echo(json.dumps(display.as_data(each, remedy)))

    if idle and previews:
        type_ = previews[0].previewed.call.operator.arguments[0].type
        choice = rules.choose(columns[0], type_)
        if rules_name and not (choice.table or choice.doubts):
            say(f"No rule is set for {columns[0]}, so it is hidden.")
        if not type_name:
            say(f"The values were read as {type_}; --type names another type.")
    if values:
        for label, doubt in doubts_that_need_a_log(rules, samples.typed_labels(calls)).items():
            say(f'note: {label} is hidden in a log that has no column for "{doubt.entry}"; try --log')
    for remark in display.remarks(previews):
        say(f"note: {remark}")
    if not previews:
        say("No call is withheld." if withheld else "There is no such call.")
    elif not values and len(previews) == limit:
        say(f"Stopped after {count(limit, 'call')}; --limit shows more.")
