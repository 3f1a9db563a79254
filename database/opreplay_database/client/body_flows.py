"""In which columns a user's function or procedure stores its arguments (see landings.py)."""

import contextlib
from dataclasses import replace

from pglast import ast

from opreplay_database.client.bodies import UNKNOWN, Body
from opreplay_database.client.body_words import Source, Words, as_sql
from opreplay_database.client.catalog import Attribute, Function
from opreplay_database.client.landings import ANYWHERE, Landings, placeholder
from opreplay_database.client.refusal import Refused
from opreplay_database.client.rewrite import Rewrite
from opreplay_database.client.scope import PLAIN, Field, Scope, Value
from opreplay_database.client.tree import Node
from opreplay_database.nesting import with_room

_QUERIES = (ast.SelectStmt, ast.InsertStmt, ast.UpdateStmt, ast.DeleteStmt, ast.MergeStmt)


def landing_of(
    rewrite: Rewrite, function: Function, name: str, parameter: Attribute
) -> tuple[frozenset[str], bool]:
    """As `Landings.of` answers. There are no columns if the body writes no encrypted one."""
    followed = rewrite.followed_bodies
    if function.oid not in followed:
        followed[function.oid] = None  # This is what a function that calls itself finds.
        with contextlib.suppress(Refused):
            followed[function.oid] = _follow(rewrite, function, name)
    if (landings := followed[function.oid]) is None:
        return ANYWHERE, False
    number = next(at for at, each in enumerate(function.parameters, 1) if each is parameter)
    return landings.of(placeholder(number))


def _follow(outer: Rewrite, function: Function, name: str) -> Landings | None:
    may_write, text = outer.catalog.body_of(function)
    if not may_write:
        return Landings()
    if text is None:
        return None
    variables = [Field(each.name, _variable(each.name, Value(each.kind))) for each in function.columns]
    for number, each in enumerate(function.parameters, 1):
        value = _variable(number, Value(each.kind, unchanged=placeholder(number)))
        variables += [Field(each.name, value), Field(f"${number}", value)]
    rewrite, source = outer.scratch(), Source(text.removeprefix("BEGIN ATOMIC"))
    # A directive such as #variable_conflict changes what names mean.
    if source.words and source.words[0].text == "#":
        return None
    with_room(source.depth, lambda: _Flows(rewrite, name, variables).check(source, is_trigger=False))
    return rewrite.landings


def _variable(name: int | str, value: Value) -> Value:
    return PLAIN if value.is_plain else replace(value, columns=placeholder(name))


class _Flows(Body):
    """Goes through a body as its check does, but follows what names an encrypted variable."""

    def __init__(self, rewrite: Rewrite, name: str, variables: list[Field]) -> None:
        super().__init__(rewrite, self._outputs, variables, UNKNOWN)
        self._rewrite, self._name = rewrite, name

    def _outputs(self, node: Node, scope: Scope) -> list[Value]:
        if isinstance(node, ast.CallStmt):
            node = ast.SelectStmt(targetList=(ast.ResTarget(val=node.funccall),))
        self._require(isinstance(node, _QUERIES))
        return [each.value for each in self._rewrite.query(node, scope)]

    def _is_sensitive(self, words: Words) -> bool:
        return any(
            word.kind == "UIDENT" or not self._variables.get(word.name, PLAIN).is_plain for word in words
        )

    def _declared(self, name: str, variable: Value) -> Value:
        return _variable(name, variable)

    def _give(self, lead: list[str], words: Words, targets: list[Value]) -> None:
        fields = [Field(*each) for each in self._variables.items()]
        scope = Scope(fields=fields, tables={self._name: fields})
        for at, output in enumerate(self._outputs(self._parsed(" ".join([*lead, as_sql(words)])), scope)):
            if not output.is_plain:
                self._rewrite.landings.note(output, targets[min(at, len(targets) - 1)].columns)
