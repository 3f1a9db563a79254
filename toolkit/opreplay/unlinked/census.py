"""Drives the native census (toolkit/census), which is the only part of `--unlinked` that decrypts."""

import contextlib
from collections.abc import Callable, Iterator

from opreplay.anonymize.host import TracerHost
from opreplay.anonymize.tracer import TracingJob, place_of
from opreplay.unlinked import crowds
from opreplay_enclave.log import Log
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.messages import to_bytes, to_text
from opreplay_runtime.messages.census_pb2 import CensusFigures, CensusOrder, CensusReply, CensusRequest
from opreplay_runtime.messages.tracer_host_pb2 import HostAnswer, HostQuestion
from opreplay_runtime.program import Answerer, Program, ProgramDied
from opreplay_runtime.types import Type

# One death may be the machine's doing, and must not change the output. After two, an operator that killed the
# enclave is taken to be killing the census too, and one last try does not run such calls.
_TRIES_WITH_EVERY_CALL = 2


class Census:
    """Call `count` once, then `add` any further stand-ins, and then take the `chunks`."""

    def __init__(self, job: TracingJob, log: Log, memory: int) -> None:
        self._job = job
        self._host = TracerHost(job.settings.rules, job.settings.selection, job.pool)
        self._program: Program | None = None
        chunks = [chunk for chunk in log.chunks if job.settings.selection.may_have(chunk)]
        self._calls = sum(chunk.calls for chunk in chunks)
        self._order = CensusOrder(
            tracing=job.setup(),
            chunks=[place_of(log, chunk) for chunk in chunks],
            crowds=self._crowds(log),
            memory=memory,
        )

    @property
    def smt_queries(self) -> int:
        return self._host.smt_queries

    def count(self, progress: Callable[[int, int], None]) -> CensusFigures:
        for _ in range(_TRIES_WITH_EVERY_CALL):
            with contextlib.suppress(ProgramDied):
                return self._count(progress)
        self._order.skip_fatal_calls = True
        return self._count(progress)

    def add(self, entry: bytes) -> None:
        self._exchange(CensusRequest(add=entry))

    def chunks(self) -> Iterator[bytes]:
        while chunk := self._exchange(CensusRequest(next_chunk=True)).chunk:
            yield chunk

    def close(self) -> None:
        program, self._program = self._program, None
        if program:
            program.kill()
            program.close()

    def _count(self, progress: Callable[[int, int], None]) -> CensusFigures:
        self.close()
        self._program = program = Program([installed("bin/opreplay-census")])
        progress(0, self._calls)
        program.send_message(CensusRequest(count=self._order))
        while True:
            reply = program.receive_message(CensusReply, Answerer(HostQuestion, self._answer))
            if reply.HasField("figures"):
                return reply.figures
            progress(reply.calls_read, self._calls)

    def _exchange(self, request: CensusRequest) -> CensusReply:
        assert self._program, "count comes first"
        return self._program.exchange(request, CensusReply)

    def _answer(self, question: HostQuestion) -> HostAnswer:
        answer = self._host.answerer.answer(question)
        assert isinstance(answer, HostAnswer)
        if question.HasField("column"):
            label, type_ = to_text(question.column.label), Type(question.column.type)
            answer.column.specification = bytes(crowds.policy_of(self._job.settings.rules, label, type_))
        return answer

    def _crowds(self, log: Log) -> Iterator[CensusOrder.ColumnCrowd]:
        for type_, label in log.labels:
            # A rule need not fit a result's label. If it is an argument's, asking for its rule will say so.
            with contextlib.suppress(BadInput):
                needed = crowds.min_crowd(self._job.settings.rules, label, type_)
                yield CensusOrder.ColumnCrowd(type=type_, label=to_bytes(label), min_crowd=needed)
