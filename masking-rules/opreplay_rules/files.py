"""Reads a rule file and those that it includes."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from opreplay_rules.names import MOST_WILDCARDS, is_pattern
from opreplay_rules.options import Options, Source
from opreplay_rules.policy import COLUMN_KEYS, DEFAULT_KEYS, rule_name
from opreplay_rules.ruleset import TYPE_NAMES, Rules
from opreplay_runtime.errors import BadInput, did_you_mean, require_format
from opreplay_runtime.labels import BadLabel, Label
from opreplay_runtime.textfiles import read_text

# Format 2 only added keys, so one reader serves both.
FORMAT = 2
DEEPEST_INCLUDE = 8
DEEPEST_KEY = 32

_SETS = Path(__file__).parent / "sets"
# tomllib takes time with the square of a dotted key's length.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{DEEPEST_KEY}}}"""
)
_AT_THE_TOP = "put it at the top of the file, before any table"
_SQL_TYPES = {"int": "int4", "bigint": "int8", "smallint": "int2", "numeric": "decimal", "varchar": "text"}


def shipped_sets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SETS.glob("*.toml"))}


def load_rules(path: Path | str | None = None) -> Rules:
    """The rules in a file, or in the shipped set of that name. With no path, every column is hidden."""
    if path is None:
        return Rules()
    found = _find(Path(), str(path))
    if not found:
        raise BadInput(f"there is no rule file {path}", _sets_hint(str(path)))
    rules = _read(found, (), {})
    rules = replace(rules, name=str(path))
    rules.check()
    return rules


def _find(folder: Path, name: str) -> Path | None:
    path = folder / name
    return path if path.exists() and not path.is_dir() else shipped_sets().get(name)


def _sets_hint(name: str) -> str:
    return did_you_mean(name, shipped_sets()) or f"the shipped rule sets are {', '.join(shipped_sets())}"


def _read(path: Path, including: tuple[Path, ...], known: dict[Path, Rules]) -> Rules:
    """`known` has the files read so far, so that including one many times does not multiply the work."""
    top = read_toml(path)
    require_format(path, top.count("format", FORMAT, least=1), FORMAT)
    hints = dict.fromkeys(DEFAULT_KEYS, "put it under [defaults]") | {"rule": 'put it under [columns."NAME"]'}
    top.only(("format", "include", "forbid", "defaults", "types", "columns"), hints)
    forbidden_at = _forbids_calls(top)

    own = top.child("defaults")
    hints = dict.fromkeys(COLUMN_KEYS, 'set it for a column, for [columns."*"] or for a type')
    by_type, by_name = top.child("types"), top.child("columns")
    for table in (own, by_type, by_name):
        _refuse_top_keys(table)
    own.only(DEFAULT_KEYS, hints | {"forbid": _AT_THE_TOP})
    by_type.only(TYPE_NAMES, {sql: f'did you mean "{name}"?' for sql, name in _SQL_TYPES.items()})
    types = {name: by_type.child(name) for name in by_type.table}
    for options in types.values():
        if "formerly" in options:
            options.fail("formerly", "a type has no former name", "set it for a column")
    columns = _with_former_names({name: _column(by_name, name) for name in by_name.table})
    included_types: dict[str, Options] = {}
    included_columns: dict[str, Options] = {}

    defaults: tuple[Options, ...] = (own,)
    for name in top.items("include"):
        found = _find(path.parent, name) if isinstance(name, str) and "\0" not in name else None
        if not found:
            top.fail("include", f"there is no rule file {name}", _sets_hint(str(name)))
        chain = (*including, path.resolve())
        if found.resolve() in chain or len(chain) > DEEPEST_INCLUDE:
            top.fail("include", f"includes go round in a circle, or more than {DEEPEST_INCLUDE} deep")
        place = found.parent.resolve() / found.name
        if place not in known:
            known[place] = _read(found, chain, known)
        other = known[place]
        later = set(map(id, defaults))
        defaults = (*(each for each in other.defaults if id(each) not in later), *defaults)
        _include(included_types, other.types)
        _include(included_columns, other.columns)
        # One file's ban holds whatever the others say, so that no file can lift it.
        forbidden_at = forbidden_at or other.calls_forbidden_at
    columns |= {name: options for name, options in included_columns.items() if name not in columns}
    return Rules(str(path), defaults, included_types | types, columns, calls_forbidden_at=forbidden_at)


def _refuse_top_keys(table: Options) -> None:
    """TOML gives a key at the end of a file to the last table."""
    for key, value in table.table.items():
        if key in ("forbid", "include") and (isinstance(value, list) or value == "calls"):
            table.fail(key, f'the key "{key}" is inside a table', _AT_THE_TOP)
        if isinstance(value, dict) and len(table.keys) == 1:
            _refuse_top_keys(table.child(key))


def _include(entries: dict[str, Options], later: Mapping[str, Options]) -> None:
    """Of two included entries with one name, one that is not public wins, and then the first."""
    for name, options in later.items():
        if name not in entries or rule_name(entries[name]) == "public":
            entries[name] = options


def _with_former_names(columns: dict[str, Options]) -> dict[str, Options]:
    found = dict(columns)
    for name, options in columns.items():
        for item in options.items("formerly"):
            if not isinstance(item, str) or ("." in name and "." not in item):
                hint = 'for example, formerly = ["customer.phone"]'
                options.fail("formerly", "formerly must list whole names, each with its table", hint)
            former = item.strip().casefold()
            _check_name(options, "formerly", former)
            if is_pattern(former) and not is_pattern(name):
                options.fail("formerly", "one column's former name cannot be a pattern")
            if found.setdefault(former, options) is not options:
                cause = f'"{former}" already has the entry at {found[former].place()}'
                options.fail("formerly", cause, "values with one label get one rule: keep the stricter")
    return found


def _forbids_calls(top: Options) -> str:
    """The place of the file's own ban on the output "calls", if it has one."""
    outputs = top.items("forbid")
    if any(not isinstance(output, str) or output.strip().lower() != "calls" for output in outputs):
        top.fail("forbid", 'only the output "calls" can be forbidden', 'write forbid = ["calls"]')
    return top.place("forbid") if outputs else ""


def _column(columns: Options, name: str) -> Options:
    if isinstance(columns.table[name], str):
        return columns.nested({"rule": columns.table[name]}, name)
    options = columns.child(name)
    for key, value in options.table.items():
        if (
            "." not in name
            and isinstance(value, dict)
            and key not in ("table", "csv", "options", "fallback", "values")
        ):
            options.fail(key, "a column's name needs quotes", f'write [columns."{name}.{key}"]')
    _check_name(options, None, name)
    return options


def _check_name(options: Options, key: str | None, name: str) -> None:
    try:
        Label.parse(re.sub(r"[*?]", "x", name))
    except BadLabel as error:
        options.fail(key, f'the name "{name}" {error}')
    if len(re.findall(r"\*+", name)) > MOST_WILDCARDS:
        options.fail(key, f"a pattern may have at most {MOST_WILDCARDS} stars")


def read_toml(path: Path) -> Options:
    is_shipped = path.parent == _SETS
    source = Source(Path(path.stem) if is_shipped else path, read_text(path), is_shipped)
    if deep := _DEEP_KEY.search(source.text):
        line = source.text.count("\n", 0, deep.start()) + 1
        raise BadInput(f"{path}:{line}: a key is nested too deeply: it has more than {DEEPEST_KEY} parts")
    try:
        return Options({}, source).nested(tomllib.loads(source.text, parse_float=Decimal))
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(source, str(error)) from None
    except (RecursionError, ValueError, ArithmeticError):
        raise BadInput(f"{path}: a value is nested too deeply, or a number is too long") from None


def _syntax_error(source: Source, message: str) -> BadInput:
    lines = source.text.rstrip("\n").split("\n")
    position = re.search(r"\(at line (\d+)", message)
    number = min(int(position[1]), len(lines)) if position else len(lines)
    # Some messages go on to quote a key, which in a substitution table is a secret.
    cause = re.sub(r" \(at .*|(?<=key) ['\"(].*| \(['\"].*\)", "", message)
    hints = {
        r"[“”‘’„]": "use straight quotes",
        r"[\u00a0\u200b\u202f\ufeff]": "the line has an invisible character, such as a no-break space",
        r"^\s*```": "delete the Markdown fence",
        r"^\s*;": "a comment begins with #",
        r";": "a line ends without a semicolon, and commas separate the items of a list",
        r"=\s*-?\d+,\d+\s*$": "write a decimal point, and no thousands separator",
        r'^\s*\[[^"]*[*:?]': 'put the name in quotes, as in [columns."customer.*"]',
        r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
        r"=\s*[^\W\d]": "put a text in quotes",
        r"\\": "put a text with backslashes in 'single quotes'",
    }
    hint = next((hint for sign, hint in hints.items() if re.search(sign, lines[number - 1])), "")
    return BadInput(f"{source.path}:{number}: this is not valid TOML: {cause[0].lower()}{cause[1:]}", hint)
