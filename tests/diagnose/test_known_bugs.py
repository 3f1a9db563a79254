"""Every known bug is reproduced from the code alone, with its fixed version only as a black box."""

import json

import pytest

from black_box import write_oracle
from opreplay.build import build_pack
from opreplay_runtime.installed import installed
from support.diagnosing import diagnosed, stand_ins, verdicts

pytestmark = pytest.mark.slow
CASES = sorted(path.parent for path in installed("share/bugs").glob("*/case.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_known_bug_is_reproduced_and_its_fix_is_recognized(case, tmp_path):
    described = json.loads((case / "case.json").read_text())
    op = described["function"]
    buggy, fixed = (build_pack([case / f"{name}.c"], tmp_path / name) for name in ("buggy", "fixed"))
    oracle = write_oracle(case / "fixed.c", buggy.operator(op), tmp_path)
    found = diagnosed(tmp_path, buggy, [(op, described["benign"]), (op, described["trigger"])], oracle)

    (symptom,) = found.symptoms
    assert (symptom.calls, symptom.level, symptom.remarks) == (1, "symptom", [])
    count = len(stand_ins(found))
    assert 1 <= count <= 3
    assert verdicts(found.bundle) == {"as-recorded": count}
    assert verdicts(found.bundle, fixed) == {"fixed": count}
    if symptom.outcome != "hang":
        assert len(json.dumps(stand_ins(found)[0], ensure_ascii=False)) <= 32
