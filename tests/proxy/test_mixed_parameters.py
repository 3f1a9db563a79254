"""A parameter that is mixed with plain values stays as secret as any other."""

from datetime import timedelta

import psycopg
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def application(address):
    with psycopg.connect(address) as connection, connection.transaction(force_rollback=True):
        connection.execute(
            "create table sales (qty int, nick text, fee enc_int4, name enc_text, day enc_date default current_date)"
        )
        connection.execute("insert into sales values (3, null, 7779, 'zzAnn')")
        yield connection


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_the_enclave_computes_what_has_a_parameter(application, server_log, placeholder):
    for condition, value in (
        ("fee = qty + %s", 7776),
        ("name = coalesce(nick, %s)", "zzAnn"),
        ("day > current_date - %s", 7777),
        ("day > now() - %s", timedelta(days=7777)),
        ("fee in (select qty * 2 + %s from sales)", 7773),
    ):
        query = f"select fee * qty from sales where {condition}".replace("%s", placeholder)
        assert application.execute(query, [value]).fetchall() == [(23337,)], condition
    with pytest.raises(psycopg.errors.UndefinedFunction), application.transaction():
        application.execute(f"select from sales where name = md5(nick || {placeholder})", ["zz"])
    logged = server_log()
    assert '"encrypt int4"' in logged
    assert "zz" not in logged and "777" not in logged
