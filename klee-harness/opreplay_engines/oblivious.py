"""Whether an operator's branches and addresses depend on its secrets. oblivious/proof.hpp explains the proof.

It reads the pack's sources as they are before the instrumenter adds its hooks, which keep books on addresses
and would only hide the operator's own branches.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from opreplay_engines import toolchain
from opreplay_engines.plan import Compilation, Plan
from opreplay_runtime.files import naming_if_full
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import SUPPORT, Argument, Operator, Pack
from opreplay_runtime.scratch import scratch_folder

Verdict = Literal["oblivious", "depends", "unknown"]

_DECLARATIONS = """#include <stdlib.h>
#include <string.h>
#include "operator.h"
const uint8_t *opr_secret_bytes(void);
uint32_t opr_public_number(void);
void opr_outcome(op_status status, int64_t plaintext_result);
"""


@dataclass(frozen=True, order=True)
class Obstacle:
    """A line at which the proof fails."""

    file: str
    line: int
    verdict: Verdict
    message: str


@dataclass(frozen=True)
class Obliviousness:
    operator: str
    verdict: Verdict
    obstacles: list[Obstacle]


def prove_oblivious(pack: Pack, operators: Sequence[Operator]) -> list[Obliviousness]:
    with scratch_folder("oblivious") as folder, naming_if_full(folder):
        Compilation(pack.sources, folder, toolchain.TRACEABLE_FLAGS).link_plain(Plan.of(pack), operators)
        (folder / "callers.c").write_text(_DECLARATIONS + "".join(map(_caller, operators)))
        toolchain.compile_support("callers.c", folder, "callers.bc")
        command: list[str | Path] = [installed("bin/opreplay-oblivious"), "program.bc", "callers.bc"]
        command += [f"opr_caller_{operator.index}" for operator in operators]
        lines = toolchain.run_tool(command, folder, "the operators cannot be checked").split("\n")[:-1]
    return [_judged(operator, json.loads(line)) for operator, line in zip(operators, lines, strict=True)]


def _caller(operator: Operator) -> str:
    """C that calls the operator with any arguments, and hands over what the database would see."""
    names = [f"argument_{at}" for at in range(len(operator.arguments))]
    types = [argument.type.c_type for argument in operator.arguments]
    result = operator.result
    empty = "{calloc(OP_TEXT_MAX, 1), 0, OP_TEXT_MAX}" if result.varies_in_length else "{0}"
    return f"""
op_status opr_operator_{operator.index}({", ".join([*types, f"{result.c_result_type} *"])})
    __asm__("{operator.symbol}");
void opr_caller_{operator.index}(void) {{
    {" ".join(map(_any_value, operator.arguments, names))}
    {result.c_result_type} result = {empty};
    op_status status = opr_operator_{operator.index}({", ".join([*names, "&result"])});
    opr_outcome(status, {"result" if result.is_plain_result else "0"});
}}
"""


def _any_value(argument: Argument, name: str) -> str:
    if argument.type.varies_in_length:
        return f"{argument.type.c_type} {name} = {{opr_secret_bytes(), opr_public_number()}};"
    secret = f"{argument.type.c_type} {name}; memcpy(&{name}, opr_secret_bytes(), sizeof {name});"
    return f"{secret} {name}.scale = opr_public_number();" if argument.type.is_decimal else secret


def _judged(operator: Operator, findings: list[dict[str, Any]]) -> Obliviousness:
    obstacles = sorted({_obstacle(operator, finding) for finding in findings})
    verdicts = {obstacle.verdict for obstacle in obstacles}
    verdict: Verdict = "depends" if "depends" in verdicts else "unknown" if verdicts else "oblivious"
    return Obliviousness(operator.name, verdict, obstacles)


def _obstacle(operator: Operator, finding: dict[str, Any]) -> Obstacle:
    """What happens in a system header or an adapter's code counts for the user's line that led there."""
    lines = ((Path(file), line) for file, line in finding["lines"])
    own = ((str(file), line) for file, line in lines if not file.is_absolute() and SUPPORT not in file.parts)
    file, line = next(own, (operator.file, operator.line))
    return Obstacle(file, line, "depends" if finding["is_dependence"] else "unknown", finding["words"])
