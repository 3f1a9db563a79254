import re

import psycopg
import pytest

from opreplay_database.client import connect
from support.clusters import running
from support.logs import KEY
from support.plain_postgres import plain_postgres

# Every secret has 777 or "zz" in it, so that a test can look for them in what is sent.
SCHEMA = """
create table staff (
    id int primary key, team int, name enc_text, age enc_int4 check (age <> 777), big enc_int8,
    pay enc_decimal default 777.50, ratio enc_float4, score enc_float8, born enc_date, seen enc_timestamp);
create table teams (team int, name enc_text, budget enc_int8, note text);
create view seniors (who, years) as select name, age + 0 from staff where age between 30 and 777;
create domain code as enc_text;
create table codes (code code, list enc_int4[]);
create index on staff (age) where name <> 'zz';
insert into staff values
    (1, 1, 'zzAnn', 30, 7770000000000, 7771.25, 0.777, 777.1, '1777-01-31', '1777-02-03 04:05:06.5'),
    (2, 1, 'zzBjörn', 45, -777, 777, 1777, -2.5, date '1777-12-31', '1777-12-31'),
    (3, 2, 'zz_50%', 17, 0, default, 'NaN', 1.777e20, '2777-02-28', date '2777-01-01'),
    (4, null, null, null, null, null, null, null, null, null),
    (5, 2, '', 0, 4, -0.777, '-0', 1.777e-7, '1999-12-31', '2000-01-01 23:59:59');
insert into teams (team, name, budget, note) values (1, 'zzAnn', 30, 'a'), (2, 'zzOps', 777, 'b');
insert into codes values ('zz1', array[777::enc_int4, 2]);
"""


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, shipped_pack):
    with running(tmp_path_factory.mktemp("client") / "db", shipped_pack) as cluster:
        with connect(cluster.folder, KEY) as connection:
            connection.execute(SCHEMA)
        yield cluster


@pytest.fixture(scope="session")
def _reference():
    with plain_postgres() as address, psycopg.connect(address, autocommit=True) as connection:
        connection.execute(SCHEMA.replace("enc_", ""))
        yield connection


@pytest.fixture
def reference(_reference):
    """The same tables in plaintext. Changes are rolled back."""
    with _reference.transaction(force_rollback=True):
        yield _reference


@pytest.fixture
def client(cluster):
    with connect(cluster.folder, KEY) as connection, connection.raw.transaction(force_rollback=True):
        yield connection


@pytest.fixture
def sent(client, tmp_path):
    """Returns all that has gone to the server so far, less the ciphertext."""
    path = tmp_path / "trace"
    with path.open("w") as trace:
        client.raw.pgconn.trace(trace.fileno())
        client.raw.pgconn.set_trace_flags(psycopg.pq.Trace.SUPPRESS_TIMESTAMPS)

        def read():
            client.raw.pgconn.untrace()
            messages = re.findall(
                r"^F\t\d+\t(.*?)(?=^[FB]\t|\Z)", path.read_text(errors="replace"), re.M | re.S
            )
            return re.sub(r"[0-9a-f]{60,}|\\x[0-9a-f]{2}", "", "".join(messages))

        yield read
        client.raw.pgconn.untrace()
