"""The table of statuses: how an operator may end without a fault.

A row's position is its code. Logs and packs store the codes, so a new row goes last.
"""

from typing import NamedTuple


class StatusRow(NamedTuple):
    """What an operator may return, and the error that PostgreSQL raises for it."""

    name: str
    sqlstate: str
    message: str
    is_in_header: bool = True
    """Whether operator.h has a constant for it. The build fails if op_status and these rows disagree."""

    @property
    def constant(self) -> str:
        return "OP_" + self.name.upper().replace("-", "_")


def _condition(sqlstate: str, name: str) -> StatusRow:
    """A status that an operator asks for by its SQLSTATE, under the name of PostgreSQL's condition."""
    return StatusRow(name, sqlstate, name.replace("-", " "), is_in_header=False)


STATUS_ROWS = (
    StatusRow("ok", "00000", ""),
    StatusRow("overflow", "22003", "value out of range: overflow"),
    StatusRow("division-by-zero", "22012", "division by zero"),
    StatusRow("invalid-argument", "22P02", "invalid input"),
    StatusRow("result-too-long", "54000", "the result is longer than 1 MiB"),
    StatusRow("underflow", "22003", "value out of range: underflow"),
    StatusRow("datetime-overflow", "22008", "date or timestamp out of range"),
    StatusRow("negative-length", "22011", "negative substring length not allowed"),
    StatusRow("invalid-escape", "22025", "LIKE pattern must not end with escape character"),
    StatusRow("invalid-power", "2201F", "this power is undefined"),
    StatusRow("not-supported", "0A000", "this value is not supported"),
    # The message is for the few places, such as a step of an aggregate, where NULL cannot be a result.
    StatusRow("null", "22004", "the result is NULL, which is not allowed here"),
    _condition("XX000", "internal-error"),
    _condition("XX001", "data-corrupted"),
    _condition("22000", "data-exception"),
    _condition("22001", "string-data-right-truncation"),
    _condition("22004", "null-value-not-allowed"),
    _condition("22005", "error-in-assignment"),
    _condition("22007", "invalid-datetime-format"),
    _condition("22009", "invalid-time-zone-displacement-value"),
    _condition("2200B", "escape-character-conflict"),
    _condition("2200C", "invalid-use-of-escape-character"),
    _condition("2200D", "invalid-escape-octet"),
    _condition("2200F", "zero-length-character-string"),
    _condition("2200L", "not-an-xml-document"),
    _condition("2200M", "invalid-xml-document"),
    _condition("2200N", "invalid-xml-content"),
    _condition("22015", "interval-field-overflow"),
    _condition("22018", "invalid-character-value-for-cast"),
    _condition("22019", "invalid-escape-character"),
    _condition("2201B", "invalid-regular-expression"),
    _condition("2201E", "invalid-argument-for-logarithm"),
    _condition("2201G", "invalid-argument-for-width-bucket-function"),
    _condition("22021", "character-not-in-repertoire"),
    _condition("22023", "invalid-parameter-value"),
    _condition("22024", "unterminated-c-string"),
    _condition("22026", "string-data-length-mismatch"),
    _condition("22027", "trim-error"),
    _condition("2202E", "array-subscript-error"),
    _condition("22032", "invalid-json-text"),
    _condition("22P01", "floating-point-exception"),
    _condition("22P03", "invalid-binary-representation"),
    _condition("22P05", "untranslatable-character"),
    _condition("22P06", "nonstandard-use-of-escape-character"),
    _condition("21000", "cardinality-violation"),
    _condition("23000", "integrity-constraint-violation"),
    _condition("23502", "not-null-violation"),
    _condition("23514", "check-violation"),
    _condition("38000", "external-routine-exception"),
    _condition("39000", "external-routine-invocation-exception"),
    _condition("39004", "routine-null-value-not-allowed"),
    _condition("42000", "syntax-error-or-access-rule-violation"),
    _condition("42501", "insufficient-privilege"),
    _condition("42601", "syntax-error"),
    _condition("42602", "invalid-name"),
    _condition("42622", "name-too-long"),
    _condition("42704", "undefined-object"),
    _condition("42804", "datatype-mismatch"),
    _condition("42809", "wrong-object-type"),
    _condition("42846", "cannot-coerce"),
    _condition("42883", "undefined-function"),
    _condition("42P02", "undefined-parameter"),
    _condition("42P21", "collation-mismatch"),
    _condition("42P22", "indeterminate-collation"),
    _condition("53000", "insufficient-resources"),
    _condition("53200", "out-of-memory"),
    _condition("54000", "program-limit-exceeded"),
    _condition("54001", "statement-too-complex"),
    _condition("54023", "too-many-arguments"),
    _condition("55000", "object-not-in-prerequisite-state"),
    _condition("58000", "system-error"),
    _condition("F0000", "config-file-error"),
    _condition("P0001", "raise-exception"),
    _condition("P0002", "no-data-found"),
    _condition("P0003", "too-many-rows"),
    _condition("P0004", "assert-failure"),
)
STATUSES = tuple(row.name for row in STATUS_ROWS)
NULL = "null"
ERRORS = tuple(name for name in STATUSES if name not in ("ok", NULL))

STATUS_OF_SQLSTATE = {
    **{row.sqlstate: row.name for row in reversed(STATUS_ROWS) if row.name in ERRORS},
    **{row.sqlstate: row.name for row in STATUS_ROWS if not row.is_in_header},
}
"""Where rows share a SQLSTATE, this has the one with the widest meaning: PostgreSQL's, or else the first."""


def status_in_words(name: str) -> str:
    """For a status other than ok."""
    return "NULL" if name == NULL else f"the error {name}"
