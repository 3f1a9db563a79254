"""Answers the questions that a program asks while it traces calls (tracer/python_host.hpp)."""

from opreplay.anonymize.selection import Selection
from opreplay_rules import Rules
from opreplay_runtime.messages import to_text
from opreplay_runtime.messages.tracer_host_pb2 import HostAnswer, HostQuestion
from opreplay_runtime.program import Answerer
from opreplay_runtime.types import Type
from opreplay_solver.pool import Pool


class TracerHost:
    def __init__(self, rules: Rules, selection: Selection, pool: Pool) -> None:
        self._rules = rules
        self._selection = selection
        self._pool = pool
        self.smt_queries = 0
        """How many the footprints have taken so far."""

    @property
    def answerer(self) -> Answerer[HostQuestion]:
        """For `Program.exchange`."""
        return Answerer(HostQuestion, self._answer)

    def _answer(self, question: HostQuestion) -> HostAnswer:
        if question.HasField("column"):
            label, type_ = to_text(question.column.label), Type(question.column.type)
            ruling = HostAnswer.ColumnRuling(
                selected=self._selection.has_column(label),
                specification=self._rules.specification(label, type_),
            )
            return HostAnswer(column=ruling)
        if question.HasField("custom_rule"):
            return HostAnswer(custom_rule=self._rules.answer(question.custom_rule))
        solved = self._pool.solve(list(question.solve.batches))
        self.smt_queries += sum(each.queries for each in solved)
        return HostAnswer(solve=b"".join(each.serialized for each in solved))
