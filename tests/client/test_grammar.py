"""Deep statements, words that later versions reserve, and names that may be secrets."""

import re
import sys

import pglast
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opreplay_database.client import Refused, tree
from opreplay_database.client.statements import parse
from opreplay_database.nesting import DEEPEST, depth_of
from opreplay_database.statements import UNREADABLE, without_constants
from opreplay_runtime.grammar import Requoted

# Each link adds at least one level to the tree.
LINKS = [
    " union all select 1, 2",
    " + 1",
    " || t.and",
    "::int",
    " isnull",
    ' collate "C"',
    " at time zone 'UTC'",
    " operator(pg_catalog.+) 1",
    " between 1 and 2 isnull",
    " in (1, 2)",
    " + case when a then b else t.end end",
]
LATER_KEYWORDS = ["system_user", "json_array", "json_table", "json_value", "merge_action", "json"]


@pytest.mark.parametrize(
    "sql",
    [
        *(f"select 777{link * 3000}" for link in LINKS),
        "select 777" + " union all select 777" * 30_000,
        "select 777" + " + 777" * 50_000,
        "select from t" + " join t on a and b" * 3000,
        "select " + "f(" * 3000 + ")" * 3000,
        "select 1" + (" union select 1" * 2000 + " case") * 20,
    ],
    ids=lambda sql: sql[:30],
)
def test_too_deep_a_statement_is_refused_before_it_is_parsed(sql):
    with pytest.raises(Refused, match="at line 2: the limit is 2,500 levels"):
        parse(f"select 1;\n{sql}")
    assert without_constants(sql) == UNREADABLE


@pytest.mark.parametrize("item", [", a + 1", " or a = 1 and b between 1 and 2", "; select 1 + 1"])
def test_what_lies_side_by_side_has_no_limit(item):
    assert depth_of(f"select case {'when a = 1 then -1 ' * 3000} end{item * 3000}") < 5


def height(node):
    children = node if isinstance(node, tuple) else [getattr(node, name) for name in node]
    inner = (height(each) for each in children if isinstance(each, tuple | pglast.ast.Node))
    return isinstance(node, pglast.ast.Node) + max(inner, default=0)


@given(st.lists(st.sampled_from([*LINKS, " and a", " or not b", ", c", " * (select 1 + 2)"]), max_size=60))
def test_the_tokens_bound_the_trees_height(links):
    sql = "select a" + "".join(links)
    try:
        parsed = pglast.parse_sql(sql)
    except pglast.parser.ParseError:
        return
    assert height(parsed) <= 2 * depth_of(sql) + 10


def test_a_long_recorded_statement_can_be_read():
    assert without_constants("select 7" + " + a" * 2000) == "select ?" + " + a" * 2000


@pytest.mark.slow
def test_long_chains_run(client, sent):
    limit = sys.getrecursionlimit()
    arms = " union all ".join(["select name from staff where id = 1", *["select 'zz'"] * 999])
    client.execute(f"create view long as {arms}")
    assert client.execute("select name from long where name like 'zzA%'").fetchall() == [("zzAnn",)]
    total = client.execute(f"select age{' + 777' * 1000} from staff where id = 1")
    assert total.fetchall() == [(777_030,)]
    assert not re.search("zz|777", sent())
    assert sys.getrecursionlimit() == limit


@pytest.mark.slow
@pytest.mark.parametrize(("before", "after"), [("", " + 1"), ("coalesce(", ", 1)")])
def test_the_client_can_follow_any_statement_up_to_the_limit(client, before, after):
    levels = DEEPEST - 1
    (text,) = client.rewrite(f"select {before * levels}1{after * levels}")
    assert depth_of(text) >= levels


@pytest.mark.parametrize("word", LATER_KEYWORDS)
def test_a_later_keyword_is_a_name_to_an_older_server(word):
    sql = f"select {word.upper()}, {word}(7), '{word}' from {word} -- {word}"
    (statement,) = parse(sql, version=15)
    assert [tree.output_name(each.val) for each in statement.node.targetList] == [word, word, "?column?"]
    assert statement.node.targetList[2].val.val.sval == word
    assert without_constants(sql) == f"select {word.upper()}, {word}(?), ? from {word}"
    assert Requoted(sql, 18).text == sql


def test_positions_are_those_of_the_users_text():
    with pytest.raises(Refused, match="line 2, column 21"):
        parse("select system_user,\njson, system_user + ,", version=15)


@pytest.mark.slow
def test_a_column_can_be_named_as_its_server_allows(client, sent):
    name = "system_user" if client.raw.info.server_version < 160000 else '"system_user"'
    client.execute(f"create table logins ({name} enc_text, json_value int, json json)")
    client.execute(f"create view seen as select {name} from logins where {name} <> 'zz'")
    client.execute(f"insert into logins ({name}, json_value, json) values ('zzAnn', 1, '[]')")
    assert client.execute(f"select {name} from seen where {name} = 'zzAnn'").fetchall() == [("zzAnn",)]
    assert "zz" not in sent()


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql",
    [
        'select * from staff where name = "zzAnn"',
        'select * from staff where "zz" = name',
        "select * from staff where name = zz",
        "select * from staff where name = zz.top",
        "select * from staff where name = zz@example.org",
        'select * from staff where name like "%zz%" or name in ("zz", "a")',
        "select * from staff where name = 'a' or zz",
        'select coalesce(name, U&"zz") from staff',
        'select "zz" from staff',
        "select zz",
        'insert into teams (name) values ("zz")',
        "insert into teams (name) select zz from staff",
        'update staff set name = "zz"',
        'create table t (a enc_text default "zz")',
        'create index on staff (age) where name <> "zz"',
    ],
)
def test_a_value_that_is_taken_for_a_name_is_not_repeated(client, sent, sql):
    column = re.search(r'(U&)?"?%?zz', sql).start() + 1
    with pytest.raises(Refused, match=f"with the name at line 1, column {column}$") as caught:
        client.execute(sql)
    assert "single quotes" in caught.value.hint
    assert "zz" not in caught.value.cause + caught.value.hint + sent()


@pytest.mark.slow
def test_a_misspelt_column_is_still_pointed_out(client):
    for sql in ("select nmae from staff", "select max(nmae) from staff", 'table staff order by "Name"'):
        with pytest.raises(Refused) as caught:
            client.execute(sql)
        assert 'did you mean "name"?' in caught.value.hint


@pytest.mark.slow
@pytest.mark.parametrize(
    ("since", "sql"),
    [
        (
            17,
            "with m(a, b) as (merge into teams using (select 'p' a, 'q' b, 'r' c) s on team = 1 "
            "when matched then update set note = c returning *) select b, name from m where b = 'q' and name = 'zzAnn'",
        ),
        (
            17,
            "merge into teams using (select 2 t) s on team = t "
            "when not matched by source and name = 'zzAnn' then update set budget = 777 returning merge_action(), budget",
        ),
        (18, "update teams set name = 'zz' where team = 1 returning old.name = 'zzAnn', new.name"),
    ],
)
def test_newer_statements_agree_with_their_server(client, sent, reference, since, sql):
    if client.raw.info.server_version < since * 10_000:
        with pytest.raises((Refused, psycopg.errors.SyntaxError)):
            client.execute(sql)
    else:
        assert client.execute(sql).fetchall() == reference.execute(sql).fetchall() != []
    assert not re.search("zz|777", sent())
