"""Writes the results of `corpus test` as JUnit XML."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from opreplay.cases.testing import CaseResult
from opreplay_runtime.files import atomic_file
from opreplay_runtime.terminal import printable


def write_junit(path: Path, results: Sequence[CaseResult]) -> None:
    totals = {
        "name": "opreplay corpus",
        "tests": str(len(results)),
        "failures": str(sum(result.state == "failure" for result in results)),
        "errors": str(sum(result.state == "error" for result in results)),
        "skipped": str(sum(result.state == "open" for result in results)),
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for result in results:
        # XML cannot hold control characters, even escaped.
        name, message = printable(result.case), printable(result.message, keep_lines=True)
        case = ElementTree.SubElement(
            suite, "testcase", classname="corpus", name=name, time=f"{result.seconds:.3f}"
        )
        if result.state == "passed":
            ElementTree.SubElement(case, "system-out").text = message
        elif result.state == "open":
            ElementTree.SubElement(case, "skipped", message=message)
        else:
            ElementTree.SubElement(case, result.state, message=message.partition("\n")[0]).text = message
    ElementTree.indent(root)
    with atomic_file(path) as file:
        ElementTree.ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)
        file.write(b"\n")
