"""Which calls of a recorded log to take. The tracer applies it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from opreplay_enclave.log import Chunk, Log, microseconds
from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.messages import selection_pb2
from opreplay_runtime.selection import DISAGREE, BaseSelection, is_of_column, matches


@dataclass(frozen=True)
class Selection(BaseSelection):
    """Operators, columns, outcomes and positions, as everywhere; and times and queries."""

    since: datetime | None = None
    until: datetime | None = None
    """The first moment that is left out."""
    queries: Sequence[int] = ()

    def check(self, *logs: Log, has_reference: bool) -> None:
        """Refuses a name that matches nothing: it is more likely a slip than a wish for an empty log."""
        lacks = f"{logs[0].path} has no" if len(logs) == 1 else "the logs have no"
        for pattern in self.operators:
            names = [name for log in logs for name in log.operators]
            if not any(matches(name, pattern) for name in names):
                raise BadInput(f'{lacks} call of "{pattern}"', did_you_mean(pattern, names))
        for pattern in self.columns:
            labels = [label for log in logs for _, label in log.labels]
            if not any(is_of_column(label, pattern) for label in labels):
                raise BadInput(f'{lacks} column "{pattern}"', did_you_mean(pattern, labels))
        if self.message().outcomes.disagreement and not has_reference:
            raise BadInput(f'the outcome "{DISAGREE}" needs a reference pack', "add --reference PACK")
        for query in self.queries:
            if not any(each.id == query for log in logs for each in log.queries):
                raise BadInput(f"{lacks} query {query}", "`opreplay log queries --json` lists them")

    def may_have(self, chunk: Chunk) -> bool:
        return self.overlaps(range(chunk.first, chunk.first + chunk.calls))

    def message_for(self, log: Log | None) -> selection_pb2.Selection:
        message = self.message()
        if log and self.operators:
            # An empty list must still be sent, since it means that no operator is selected.
            message.operators.SetInParent()
            message.operators.names.extend(name.encode() for name in log.operators if self.has_operator(name))
        message.queries.extend(self.queries)
        if self.since:
            message.since = microseconds(self.since)
        if self.until:
            message.until = microseconds(self.until)
        return message
