"""The count of solved footprints, which is all that moves while a chunk's paths are hard."""

import time

from opreplay.anonymize import Settings, anonymize
from opreplay_runtime.progress import Meter
from opreplay_solver.smt_process import SmtProcess
from support.logs import KEY, record_calls

SOURCE = """op_status sign(int32_t a, int32_t *out) {
    if (a < -1000) *out = -1;
    if (a > 1000) *out = 1;
    return OP_OK;
}"""


def test_footprints_are_counted_while_their_batch_is_under_way(tmp_path, pack_of, monkeypatch):
    pack, meter, counts = pack_of(SOURCE), Meter(), set()
    record_calls(pack, [("sign", [value]) for value in (-5000, 7, 8, 5000)], tmp_path / "log")
    answer = SmtProcess.answer

    def answer_slowly(process, query):
        counts.add(meter.footprints_solved())
        time.sleep(0.11)
        return answer(process, query)

    monkeypatch.setattr(SmtProcess, "answer", answer_slowly)
    settings = Settings(search=False, jobs=1, cache=None)
    anonymize(tmp_path / "log", pack, KEY, tmp_path / "out", settings, meter=meter)
    assert counts == {0, 1, 2}
    assert str(meter) == "anonymizing: 4 of 4 calls, 3 footprints solved"
