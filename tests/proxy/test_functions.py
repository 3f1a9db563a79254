"""Functions on encrypted values, with parameters and with settings that change under a prepared statement."""

import psycopg
import pytest

pytestmark = pytest.mark.slow

ROW = "(SELECT ' zzAnn-Lee'::enc_text, 0.1::enc_float8, '1777-01-31'::enc_date) v (name, score, born)"


def test_parameters_are_encrypted_in_every_place(address, plain_address, server_log):
    query = f"""SELECT replace(name, %s, %s), left(name, %s), btrim(name, %s), position(%s IN name),
        concat(name, %s::text, %s), concat_ws(%s, name, born), string_agg(name, %s) OVER () FROM {ROW}"""
    values = ["zzA", "zzB", 777, " zz", "zzAnn", "zz1", 777.5, "zz2", "zz3"]
    with psycopg.connect(address) as proxied, psycopg.connect(plain_address) as plain:
        wanted = plain.execute(query.replace("enc_", ""), values).fetchall()
        assert proxied.execute(query, values).fetchall() == wanted
    assert "zz" not in server_log()
    assert "777" not in server_log()


@pytest.mark.parametrize(
    ("column", "text", "change"),
    [
        ("born", "1777-01-31", "SET DateStyle = German"),
        ("score", "0.1", "SET extra_float_digits = 0"),
        ("score", "0.1", "SELECT set_config('extra_float_digits', '0', false)"),
    ],
)
def test_a_prepared_cast_is_refused_once_its_setting_changes(address, column, text, change):
    query = f"SELECT {column}::text FROM {ROW}"
    with psycopg.connect(address, autocommit=True) as connection:
        assert connection.execute(query, prepare=True).fetchall() == [(text,)]
        connection.execute(change)
        with pytest.raises(psycopg.errors.FeatureNotSupported):
            connection.execute(query, prepare=True)
