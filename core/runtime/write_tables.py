"""Prints runtime/tables.h: the tables of types and outcomes, as macros that apply X to each row."""

from collections.abc import Iterable
from enum import Enum

from opreplay_runtime.outcomes import FAULT_ROWS
from opreplay_runtime.statuses import STATUS_OF_SQLSTATE, STATUS_ROWS, STATUSES
from opreplay_runtime.types import Encoding, Meaning, Type


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def constant(member: Enum) -> str:
    return f"OPR_{type(member).__name__.upper()}_{member.name}"


def enumeration(members: type[Enum]) -> str:
    constants = ", ".join(f"{constant(member)} = {member.value}" for member in members)
    return f"enum opr_{members.__name__.lower()} {{ {constants} }};\n"


def table(name: str, columns: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [f"#define {name}(X)", *(f"    X({', '.join(map(str, row))})" for row in rows)]
    return f"/* X({columns}) */\n" + " \\\n".join(lines) + "\n"


def type_row(type_: Type) -> list[object]:
    return [
        type_.name,
        int(type_),
        quoted(str(type_)),
        type_.size,
        constant(type_.encoding),
        constant(type_.meaning),
        int(type_.is_plain_result),
        quoted(type_.c_type),
        quoted(type_.sql_twin or ""),
    ]


def main() -> None:
    statuses = [
        (row.constant, code, quoted(row.name), quoted(row.sqlstate), quoted(row.message))
        for code, row in enumerate(STATUS_ROWS)
    ]
    constants = [(row.constant, code) for code, row in enumerate(STATUS_ROWS) if row.is_in_header]
    sqlstates = [(quoted(state), STATUSES.index(name)) for state, name in sorted(STATUS_OF_SQLSTATE.items())]
    faults = [(row.constant, code, quoted(row.name)) for code, row in enumerate(FAULT_ROWS)]
    not_ending = [f"(fault) != {row.constant}" for row in FAULT_ROWS if not row.ends_call]
    type_columns = "constant, code, name, size, encoding, meaning, is_plain_result, c_type, sql_twin"
    print(
        "/* Written by the build from types.py, statuses.py and outcomes.py in opreplay_runtime. */",
        "#ifndef OPR_TABLES_H\n#define OPR_TABLES_H\n",
        enumeration(Encoding),
        enumeration(Meaning),
        table("OPR_TYPES", type_columns, map(type_row, Type)),
        table("OPR_STATUSES", "constant, code, name, sqlstate, message", statuses),
        table("OPR_STATUS_CONSTANTS", "constant, code", constants),
        table("OPR_SQLSTATES", "sqlstate, code", sqlstates),
        table("OPR_FAULTS", "constant, code, name", faults),
        f"#define OPR_LAST_TYPE {max(Type):d}",
        f"#define OPR_LAST_STATUS {len(statuses) - 1}",
        f"#define OPR_LAST_FAULT {len(faults) - 1}",
        f"#define OPR_ENDS_CALL(fault) ({' && '.join(not_ending)})",
        "\n#endif",
        sep="\n",
    )


if __name__ == "__main__":
    main()
