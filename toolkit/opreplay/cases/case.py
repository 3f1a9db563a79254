"""Reads a case: a folder with case.json, and buggy.c and fixed.c (or the folders buggy/ and fixed/)."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from opreplay.build import build_pack
from opreplay_engines.options import BuildOptions
from opreplay_replay.anonymized import Behaviour
from opreplay_runtime.errors import BadInput, require_format
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.statuses import STATUS_ROWS
from opreplay_runtime.textfiles import read_text
from opreplay_runtime.values import BadValue, Json, decode, encode

NEWEST_FORMAT = 3
"""In format 2 a case need not have a fixed version. Format 3 can say how a version is built."""
DESCRIPTION = "case.json"
PROJECT_CORPUS = Path("operator-corpus/bugs")

STATUS_NAMES = {row.name: row.constant for row in STATUS_ROWS[1:]}
_SYMPTOMS = {"hang": "hang", "leak": "leak", "assertion-failed": "crash", "crash": "crash"}
_REQUIRED = {"function": str, "symptom": str, "trigger": list}
_OPTIONAL = {"format": int, "benign": list, "public": list, "build": dict}


def symptom_of(fault: str) -> str:
    return _SYMPTOMS.get(fault, "undefined-behaviour")


def gives(behaviour: Behaviour) -> Json:
    """As case.json spells it: a result, a status such as "OP_OVERFLOW", or a fault."""
    name = behaviour.outcome.name
    return behaviour.result if name == "ok" and behaviour.result is not None else STATUS_NAMES.get(name, name)


def is_right(operator: Operator, behaviour: Behaviour, right: Any) -> bool:
    if right in STATUS_NAMES.values():
        return bool(gives(behaviour) == right)
    try:
        expected = decode(operator.result, encode(operator.result, right))
    except BadValue as error:
        raise BadInput(f"the right result {error}") from None
    return behaviour.ending == ("ok", repr(expected))


@dataclass(frozen=True)
class Case:
    folder: Path
    function: str
    symptom: str
    trigger: list[Any]
    benign: list[Any] | None
    public: list[str]
    right: Any
    """The result or status that the trigger should give; None if that is not known."""
    wrong: Any = None
    """An error status that the trigger must not give, for a case that does not know what is right."""
    has_fix: bool = True
    recipes: dict[str, Any] = field(default_factory=dict)
    """For a version that is more than C files: its "sources" and "options", with paths inside its folder."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / DESCRIPTION
        try:
            described = json.loads(read_text(path))
        except json.JSONDecodeError as error:
            raise BadInput(f"{path}:{error.lineno}: {error.msg}") from None
        except (ValueError, RecursionError):
            raise BadInput(f"{path} has a number that is too long, or is nested too deeply") from None
        if not isinstance(described, dict):
            raise BadInput(f"{path} is not a JSON object")
        for key, kind in (_OPTIONAL | _REQUIRED).items():
            if (key in described or key in _REQUIRED) and not isinstance(described.get(key), kind):
                raise BadInput(f'{path}: "{key}" must be a {"string" if kind is str else kind.__name__}')
        require_format(path, described.get("format", 1), NEWEST_FORMAT)
        function, symptom, trigger = (described[key] for key in _REQUIRED)
        public = [str(name) for name in described.get("public", ())]
        has_fix = described.get("format", 1) == 1 or any(
            (folder / name).exists() for name in ("fixed", "fixed.c")
        )
        benign, right, wrong = (described.get(key) for key in ("benign", "right", "wrong"))
        recipes = described.get("build", {})
        return cls(folder, function, symptom, trigger, benign, public, right, wrong, has_fix, recipes)

    def is_failure(self, operator: Operator, behaviour: Behaviour) -> bool:
        """Whether the case itself says that the trigger must not end so."""
        if behaviour.outcome.fault or (self.wrong is not None and gives(behaviour) == self.wrong):
            return True
        return self.right is not None and not is_right(operator, behaviour, self.right)

    def sources(self, version: str) -> list[Path]:
        """`version` is "buggy" or "fixed"."""
        return sorted((self.folder / version).rglob("*.c")) or [self.folder / f"{version}.c"]

    def build(self, version: str, out: Path) -> Pack:
        """A fixed version with no recipe of its own is built as the buggy one is."""
        recipe = self.recipes.get(version, self.recipes.get("buggy"))
        if recipe is None:
            return build_pack(self.sources(version), out)
        inside = (self.folder / version).joinpath
        try:
            sources, options = (
                list(map(inside, recipe["sources"])),
                BuildOptions.from_words(recipe["options"]),
            )
        except (ValueError, LookupError, TypeError):
            raise BadInput(
                f'{self.folder / DESCRIPTION}: "build" must list the "sources" and "options" of a version'
            ) from None
        return build_pack(sources or self.sources(version), out, options.moved(inside))


def find_cases(folders: Sequence[Path]) -> list[Path]:
    """Each folder is a case or holds cases. The default is this project's corpus, or else the shipped one."""
    cases = []
    for folder in folders or [PROJECT_CORPUS if PROJECT_CORPUS.is_dir() else installed("share/bugs")]:
        found = [*folder.glob(DESCRIPTION)] or sorted(folder.glob(f"[!.]*/{DESCRIPTION}"))
        if not found:
            raise BadInput(f"{folder} has no case", f"a case is a folder with a {DESCRIPTION}")
        cases += [path.parent for path in found]
    return cases
