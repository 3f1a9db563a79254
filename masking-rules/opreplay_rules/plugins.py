"""Loads custom rules, and answers the requests of rules/custom.cpp."""

import contextlib
import functools
import hashlib
import sys
import threading
import traceback
import types
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import z3

from opreplay_rules.custom import CustomRule, RuleTerms
from opreplay_rules.options import Options
from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.textfiles import read_text
from opreplay_runtime.types import Type
from opreplay_runtime.wire import Reader, Writer

# By the digest of their code and options, which is all that a specification holds of them.
_PLUGINS: dict[bytes, tuple[Path, CustomRule]] = {}
# Each worker has a thread, and the rules' terms share Z3's default context.
_LOCK = threading.Lock()


def load_plugin(options: Options, type_: Type) -> bytes:
    file, _, name = options.text("python").rpartition(":")
    path = options.path(file)
    if not file:
        options.fail("python", "python must name a file and a class", 'write python = "my_rules.py:MyRule"')
    if not path.is_file():
        options.fail("python", f"there is no file {path}", "a path starts from the rule file's folder")
    given = options.table.get("options", {})
    if not isinstance(given, dict):
        options.fail("options", "options must be a table", "for example, options = { digits = 3 }")
    arguments = {key: float(value) if isinstance(value, Decimal) else value for key, value in given.items()}
    code = read_text(path)
    digest = hashlib.sha256(repr((code, name, sorted(arguments.items()))).encode()).digest()
    with _LOCK:
        if digest not in _PLUGINS:
            classes = _classes(path, code)
            if name not in classes:
                options.fail(
                    "python", f'{path} has no CustomRule named "{name}"', did_you_mean(name, classes)
                )
            with _blamed_on(path):
                _PLUGINS[digest] = path, classes[name](**arguments)
    fitting = _PLUGINS[digest][1].types
    if fitting and str(type_) not in fitting:
        options.fail("python", f"{name} does not fit {type_}", f"its types are {', '.join(fitting)}")
    return digest


def answer(request: bytes) -> bytes:
    reader = Reader(request)
    question, digest, type_, size = reader.byte(), reader.blob(), Type(reader.byte()), reader.number()
    path, body, writer = _PLUGINS[digest][0], reader.rest(), Writer()
    with _LOCK:
        with _blamed_on(path):
            shape = _shape(digest, type_, size)
        if question == ord("K"):
            return b"".join(
                bytes(Writer().number(number))
                for term in shape.keep(body)
                for number in divmod(term, 1 << 64)
            )
        _advise(shape, path, Reader(body), writer)
    return bytes(writer)


def _advise(shape: RuleTerms, path: Path, reader: Reader, writer: Writer) -> None:
    kept = [reader.number() << 64 | reader.number() for _ in shape.terms]
    with _blamed_on(path, quote=False):
        mask, preferred = shape.mask(kept), shape.preferred(kept)
    _write_conditions(shape, shape.known(kept), writer)
    _write_conditions(shape, mask, writer)
    writer.byte(preferred is not None)
    if preferred is not None:
        writer.blob(preferred)


@functools.lru_cache(maxsize=1024)
def _shape(digest: bytes, type_: Type, size: int) -> RuleTerms:
    return RuleTerms(_PLUGINS[digest][1], type_, size)


def _write_conditions(shape: RuleTerms, conditions: list[Any], writer: Writer) -> None:
    """Bytes that are fixed go apart from the formula, so that they need no solver and show in the report."""
    places = {variable.get_id(): at for at, variable in enumerate(shape.variables) if shape.type.is_bytes}
    fixed, formula = [], ""
    for condition in conditions:
        sides = sorted(condition.children(), key=z3.is_bv_value) if z3.is_eq(condition) else []
        if sides and sides[0].get_id() in places and z3.is_bv_value(sides[1]):
            fixed.append((places[sides[0].get_id()], sides[1].as_long()))
        else:
            formula += f"(assert {condition.sexpr()})\n"
    writer.number(len(fixed))
    for at, byte in fixed:
        writer.number(at).byte(byte)
    writer.text(formula)


def _classes(path: Path, code: str) -> dict[str, type[CustomRule]]:
    module = types.ModuleType(f"opreplay_custom_rules_{len(_PLUGINS)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look for it there
    with _blamed_on(path):
        exec(compile(code, path, "exec"), vars(module))
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, CustomRule) and value is not CustomRule
    }


@contextlib.contextmanager
def _blamed_on(path: Path, *, quote: bool = True) -> Iterator[None]:
    """Without `quote` the exception's text is left out, because it may hold what was kept of a secret."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
        cause = f"{path}{f':{line}' if line else ''}: the custom rule raised {type(error).__name__}"
        hint = "try it with opreplay_rules.testing.check_rule, which shows the traceback"
        raise BadInput(f"{cause}: {error}" if quote else cause, hint) from None
