"""A recorded statement loses every constant, and nothing else."""

import re
from pathlib import Path

import pytest

from opreplay_database.statements import UNREADABLE, without_constants

CONSTANTS = [
    *("777", "-777", "+777", "- -777", "7.77", "-.777e-7", "0x777", "7_777", "77777777777777777777777"),
    *("'zz'", "'zz''zz'", "'zz\\'", "E'zz\\'zz'", "'zz'\n'zz'", "N'zz'", "'é😀zz'", "'-- zz'", "'zz; zz'"),
    *(
        "$$zz$$",
        "$zz$ $$ 'zz $zz$",
        "$é$ $è$ || zz || $è$ $é$",
        "'zz\udcff'",
        "U&'zz'",
        "U&'zz!0061' UESCAPE '!'",
        "B'0110'",
        "X'777'",
    ),
    *("TRUE", "false", "NULL", "$1", "$777"),
]


@pytest.mark.parametrize("constant", CONSTANTS)
def test_every_kind_of_constant_gives_the_same_text(constant):
    sql = f'SELECT {constant}, "é" - {constant} FROM t WHERE a BETWEEN {constant} AND f({constant}::enc_text)'
    assert without_constants(sql) == 'SELECT ?, "é" - ? FROM t WHERE a BETWEEN ? AND f(?::enc_text)'


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select /* zz /* zz */ zz */ a -- zz\r\n from\tt ;", "select a from t"),
        ("select t . a,count( * )from t where a<>-1", "select t.a, count(*) from t where a <> ?"),
        ("select a from t where a is not null or b is true", "select a from t where a is not null or b is true"),
        ("select extract(month from d), date '2024-02-29'", "select extract(month from d), date ?"),
        ("select d + interval '7' day, -a limit 7", "select d + interval ? day, - a limit ?"),
        ("select a in (7, 8, null), a not in ($1, $2)", "select a in (?), a not in (?)"),
        ("select a in (cast('zz' as e), b, cast('y' as e))", "select a in (b, cast (? as e))"),
        ("select a in (select b, b from t), (a, a) in ((1, 2), (3, 4))", "select a in (select b, b from t), (a, a) in ((?, ?))"),
        ("select a = any(array[[7, 7], [8, 8]]), b[7]", "select a = any (array[[?]]), b[?]"),
        ("insert into t values (7, 'zz'), (-8, null) returning a, a", "insert into t values (?, ?) returning a, a"),
        ("select * from (values (7), (8), (9)) v(a), (select 1) w", "select * from (values (?)) v(a), (select ?) w"),
        ("begin; update t set a = 7; update t set a = 8;; commit", "begin; update t set a = ?; commit"),
        ('set application_name = zz; set role "Zz"', "set application_name = ?; set role ?"),
        ("do $$ begin perform f('zz'); end $$", "do ?"),
        ("copy t from '/zz' (null 'zz')", "copy t from ? (null ?)"),
        ("create role r password 'zz'", "create role r password ?"),
        ("execute p(7, 'zz')", "execute p(?, ?)"),
        ('select "a\x1b[2J\nb"', 'select "a\\x1b[2J\\nb"'),
        ("select 1\0 zz", "select ?"),
        ("/* zz */", ""),
        ("", ""),
    ],
)  # fmt: skip
def test_only_the_constants_go(sql, expected):
    assert without_constants(sql) == expected


@pytest.mark.parametrize(
    "sql", ["zz zz zz", "select 777zz", "select 777é", "select " + "f(" * 3000 + "777" + ")" * 3000]
)
def test_what_cannot_be_parsed_is_left_out(sql):
    assert without_constants(sql) == UNREADABLE


def test_a_statement_that_is_cut_anywhere_shows_no_constant():
    sql = "select 'zz, zz', E'zz\\' zz', $a$ zz $ zz $a$ /* zz */ from t where a in (777, -7.7e7) -- zz"
    shown = {without_constants(sql[:end]) for end in range(len(sql) + 1)}
    assert UNREADABLE in shown
    assert "select ?, ?, ? from t where a in (?)" in shown
    assert not re.search("z|7", "".join(shown))


def test_the_queries_of_tpch_keep_no_string_and_no_number():
    shown = without_constants((Path(__file__).parents[2] / "ci" / "tpch_queries.sql").read_text())
    assert shown.count("lineitem") > 15
    assert not re.search(r"'|\b\d", shown)
