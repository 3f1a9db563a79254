"""What the owner's commands check about their output files before they do any work."""

from collections.abc import Sequence
from pathlib import Path

from opreplay.report import check_report_name
from opreplay_runtime.errors import BadInput
from opreplay_runtime.files import check_writable, spare_inputs


def check_outputs(output: Path, report: Path | None, inputs: Sequence[Path]) -> None:
    for written in filter(None, (output, report)):
        spare_inputs(written, *inputs)
        check_writable(written)
    if report:
        check_report_name(report)
        if report.resolve() == output.resolve():
            raise BadInput(f"the report would replace the output, {output}", "choose another name")
