"""What is read from an extension's scripts, and which names the operators get."""

import pytest

from opreplay_engines.adapters.sql.datums import CannotPass, passing_of
from opreplay_engines.adapters.sql.names import argument_names
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type
from support.extensions import declared

IN_C = "AS 'MODULE_PATHNAME' LANGUAGE c;"


@pytest.fixture
def read(tmp_path):
    def read_texts(*texts, encoding="utf-8"):
        scripts = [tmp_path / f"script {number}.sql" for number in range(len(texts))]
        for script, text in zip(scripts, texts, strict=True):
            script.write_bytes(text.encode(encoding))
        return declared(scripts)

    return read_texts


def functions(*heads):
    return "".join(f"CREATE FUNCTION {head} RETURNS int {IN_C}\n" for head in heads)


def test_the_first_function_keeps_a_name_and_later_ones_add_their_schema_or_types(read):
    heads = [
        "a.cut(text)",
        "a.cut(text, integer)",
        "b.cut(text)",
        "b.cut(double precision, text[])",
        "a.cut()",
    ]
    heads += ["cut_text_int4(bool)", "a.cut(s.t)", "a.cut(u.t)", '"2 Words"(text)', "json_value(text)"]
    assert list(read(functions(*heads))) == [
        *("cut", "cut_text_int4", "b_cut", "b_cut_float8_text_array", "cut_void"),
        *("cut_text_int4_bool", "cut_s_t", "cut_u_t", "_2_Words", "json_value"),
    ]


def test_an_upgrade_replaces_renames_moves_and_drops(read):
    upgrade = """
        CREATE OR REPLACE FUNCTION kept(integer) RETURNS text AS '$libdir/x', 'kept_v2' LANGUAGE 'c';
        ALTER FUNCTION old(int4) RENAME TO new;
        ALTER FUNCTION moved SET SCHEMA other;
        DROP FUNCTION IF EXISTS gone(text), absent(int);
        CREATE OR REPLACE FUNCTION rewritten() RETURNS int LANGUAGE sql RETURN 1;
        DROP DOMAIN small CASCADE;
    """
    first = "CREATE DOMAIN small AS int2;" + functions(
        "kept(int)", "old(int)", "moved()", "gone(text)", "gone(int)", "rewritten()", "shrunk(small)"
    )
    assert {name: (str(each), each.symbol, each.result) for name, each in read(first, upgrade).items()} == {
        "kept": ("kept(int4)", "kept_v2", "text"),
        "new": ("new(int4)", "old", "int4"),
        "moved": ("other.moved()", "moved", "int4"),
        "gone": ("gone(int4)", "gone", "int4"),
    }


def test_types_are_found_as_the_server_finds_them(read):
    script = f"""
        SET search_path = mine, "$user";
        CREATE TYPE word;
        CREATE FUNCTION word_in(cstring, oid, int) RETURNS word AS 'textin' LANGUAGE internal;
        CREATE FUNCTION write(word) RETURNS cstring AS 'MODULE_PATHNAME', 'word_out' LANGUAGE c;
        CREATE TYPE word (input = mine.word_in, output = 'write');
        CREATE DOMAIN date AS timestamp(0);
        CREATE TYPE mood AS ENUM ('low');
        CREATE FUNCTION @extschema@.f(mine.word, date, mine.date, character varying(5), INOUT bigint) {IN_C}
        CREATE FUNCTION g(mood, OUT a int, OUT b int) {IN_C}
    """
    found = read(script)
    word, *others = map(passing_of, (*found["f"].argument_types, found["f"].result))
    assert (word.type, word.input, word.output) == (Type.TEXT, "textin", "word_out")
    assert [each.type for each in others] == [Type.DATE, Type.TIMESTAMP, Type.TEXT, Type.INT8, Type.INT8]
    for type_, name in ((found["g"].argument_types[0], "mood"), (found["g"].result, "record")):
        with pytest.raises(CannotPass, match=name):
            passing_of(type_)


def test_arguments_keep_their_names_where_c_allows(read):
    (function,) = read(
        functions('f(str text, "default" int, "a; b" int, int, op_out int, argument3 int)')
    ).values()
    assert argument_names(function) == [
        "str",
        "default_",
        "argument3",
        "argument4",
        "argument5",
        "argument3_",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_script_is_read_as_editors_save_it(read, encoding):
    script = "\\echo Don't \\quit\r\n-- é\r\n" + functions("f(text)").replace(" AS", "\r\nAS")
    assert list(read(script, encoding=encoding)) == ["f"]


@pytest.mark.parametrize(
    ("mistake", "line"), [("CREATE FUNKTION f();\n\n", 3), ("\nCREATE FUNCTION f(\n", 4)]
)
def test_a_syntax_error_names_its_line(read, mistake, line):
    with pytest.raises(BadInput, match=rf"script 0\.sql:{line}: syntax error at"):
        read(f"\\echo x\n-- {'é' * 40}\n{mistake}")
