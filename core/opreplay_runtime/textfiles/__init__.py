"""The one place that reads users' text files and CSV tables, as people and spreadsheets save them.

A file gives the same result as its clean form, or an error that names the file, the line and the cause.
What is ambiguous is never guessed, and no message quotes a cell.
"""

from opreplay_runtime.textfiles.cells import CellParser, parse_value
from opreplay_runtime.textfiles.lines import read_lines, read_text
from opreplay_runtime.textfiles.lists import read_list
from opreplay_runtime.textfiles.tables import Column, CsvOptions, Table, read_table

__all__ = [
    "CellParser",
    "Column",
    "CsvOptions",
    "Table",
    "parse_value",
    "read_lines",
    "read_list",
    "read_table",
    "read_text",
]
