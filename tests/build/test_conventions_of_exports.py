"""What --export reads from a declaration. Old logs depend on these answers, so never change one."""

import re
from dataclasses import replace

import pytest

from opreplay_engines import toolchain
from opreplay_engines.adapters.export.convention import Request, Unfit
from opreplay_engines.adapters.export.guess import convention_of
from opreplay_engines.functions import defined_functions
from opreplay_runtime.errors import BadInput

GUESSED = {
    "double f(void)": "() -> result",
    "int f(int length, int count)": "(number, number) -> result",
    "int f(const char *a, const char *b)": "(string, string) -> result",
    "int f(const char *s, int start, int length)": "(string, number, number) -> result",
    "int f(const char *s, int times)": "(string, number) -> result",
    "int f(const char *s, size_t n)": "(bytes, length) -> result",
    "int f(const unsigned char *zIn, int nIn)": "(bytes, length) -> result",
    "int f(const char *a, int alen, const char *b, int blen)": "(bytes, length, bytes, length) -> result",
    "int f(char *a, unsigned a_size, char *b, unsigned b_size)": "(string, length, string, length) -> result",
    "int f(unsigned char *buf, size_t len)": "(string, length) -> result",
    "char *f(const char *s, size_t len, size_t *out_len)": "(bytes, length, out-length) -> result",
    "char *f(int value, char *out)": "(number, buffer) -> result",
    "void f(char *s)": "(changed) -> ignored",
    "void f(char *s, int len)": "(changed, length) -> ignored",
    "void f(const char *s, char *dst, int n)": "(string, buffer, length) -> ignored",
    "void f(int a, long *square)": "(number, out) -> ignored",
    "_Bool f(const char *s, double *value)": "(string, out) -> ok-if-true",
    "size_t f(const char *s, char **result)": "(string, out) -> length",
    "size_t f(int a, char *out, size_t size)": "(number, buffer, length) -> length",
}
# Each has what follows the name in --export, and a part of the reason.
REFUSED = [
    ("int f(const char *s, int n)", "", "n could be \"length\" or \"number\"; say which, as in --export 'f(bytes, length)'"),
    ("int f(const char *s, size_t max_len)", "", "max_len could be"),
    ("int f(const char *s, size_t index)", "", "index could be"),
    ("int f(const char *a, const char *b, size_t len)", "", "len could be"),
    ("int f(int len, const char *s)", "", "len could be"),
    ("void f(char *dest, const char *source)", "", 'dest could be "buffer" or "extended"'),
    ("int f(const char *s, char *code)", "", 'code could be "buffer" or "string"'),
    ("int f(const char *s, int *matched)", "", 'matched could be "out" or "unused" or "null"'),
    ("int f(const char *s, char *out)", "", "as in --export 'f(string, buffer) -> length'"),
    ("int f(int size, int *array)", "", "array seems to be an array"),
    ("int f(const double *row)", "", "row is const double *, which is neither a number nor a text"),
    ("int f(struct pair p)", "", "p is struct pair, which is neither"),
    ("int f(long double x)", "", "x is long double, which is neither"),
    ("struct pair f(int a)", "", "it returns struct pair"),
    ("int *f(int a)", "", "it returns int *"),
    ("void f(int a)", "", "it returns nothing"),
    ("void f(int *out, int *out2)", "(out, out)", "an operator has one result"),
    ("int f(int a)", "(number, number)", "as many roles as it has parameters: 1"),
    ("int f(const char *s)", "(buffer)", 's is const char *, which cannot be "buffer"'),
    ("int f(unsigned char a)", "(256)", 'which cannot be "256"'),
    ("int f(int a, int b)", "(number, length)", "a length must follow its text"),
    ("int f(int a)", "-> length", "neither a parameter nor the return value"),
    ("int f(int *out)", "-> result", "both a parameter and the return value"),
    ("int f(int *out)", "-> length", "only a result that is a text has a length"),
    ("int f(int a, int b, int c, int d, int e, int g, int h, int i, int j)", "", "at most 8 arguments"),
]  # fmt: skip


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    """By their declarations."""
    folder = tmp_path_factory.mktemp("declarations")
    declarations = list(dict.fromkeys([*GUESSED, *(each[0] for each in REFUSED)]))
    lines = [each.replace("f(", f"f{number}(") + " {}" for number, each in enumerate(declarations)]
    (folder / "all.c").write_text("#include <stddef.h>\nstruct pair { int a, b; };\n" + "\n".join(lines))
    toolchain.compile_unit((folder / "all.c").relative_to(folder), folder, folder / "all.bc", ["-w"])
    defined = defined_functions([folder / "all.bc"])
    return {declarations[int(each.name[1:])]: replace(each, name="f") for each in defined}


@pytest.mark.parametrize("declaration", GUESSED)
def test_a_convention_is_guessed_and_can_be_typed(functions, declaration):
    guessed = convention_of(functions[declaration], Request.parse("f"))
    assert guessed.spelled("") == GUESSED[declaration]
    assert convention_of(functions[declaration], Request.parse(guessed.spelled("f"))) == guessed


@pytest.mark.parametrize(("declaration", "roles", "reason"), REFUSED)
def test_a_refusal_says_why(functions, declaration, roles, reason):
    with pytest.raises(Unfit, match=re.escape(reason)):
        convention_of(functions[declaration], Request.parse(f"f{roles}"))


@pytest.mark.parametrize(
    ("given", "cause"),
    [("f,g", "takes one function"), ("f(strng)", 'no role "strng"'), ("f -> out", 'no role "out"')],
)
def test_a_mistyped_request(given, cause):
    with pytest.raises(BadInput, match=cause):
        Request.parse(given)
