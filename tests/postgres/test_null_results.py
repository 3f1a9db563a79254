"""An operator whose result is NULL, or that raises an error by its SQLSTATE."""

import pytest
from psycopg.errors import InvalidParameterValue

from support.clusters import create_table, literal, select


def test_null_results_in_a_scan(owner):
    create_table(owner, "t", {"a": "enc_int4"}, [(a,) for a in range(200)])
    assert select(owner, "SELECT half(a) FROM t") == [(None if a % 2 else a // 2,) for a in range(200)]
    assert select(owner, "SELECT count(half(half(a))) FROM t") == [(50,)]
    assert select(owner, "SELECT count(*) FROM t WHERE is_big(a)") == [(97,)]
    assert select(owner, "SELECT count(*) FROM t WHERE NOT is_big(a)") == [(3,)]
    assert select(owner, "SELECT count(*) FROM t WHERE is_big(a) IS NULL") == [(100,)]


def test_a_raised_sqlstate_reaches_the_client(owner):
    with pytest.raises(InvalidParameterValue, match="invalid parameter value"):
        select(owner, f"SELECT is_big({literal('int4', -1)})")
