"""The proxy and the client in front of a server that `db start` has not made."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from opreplay import client
from opreplay_database import service
from opreplay_database.catalog import catalog_sql
from opreplay_database.cluster import Cluster
from opreplay_database.installation import plain_programs
from opreplay_runtime.errors import BadInput, CheckFailed
from support.certificates import certificate
from support.cli import opreplay
from support.clusters import running
from support.logs import KEY, key_file
from support.plain_postgres import plain_postgres
from support.proxies import proxy, refusal, who

LOGINS = """
local all postgres trust
host all by_md5 127.0.0.1/32 md5
host all by_password 127.0.0.1/32 password
host all by_trust 127.0.0.1/32 trust
hostssl all all 127.0.0.1/32 scram-sha-256
"""
ROLES = """
CREATE ROLE ann LOGIN PASSWORD 'anns'; CREATE ROLE clerk LOGIN PASSWORD 'clerks';
CREATE ROLE by_password LOGIN PASSWORD 'old'; CREATE ROLE by_trust LOGIN PASSWORD 'old';
SET password_encryption = md5; CREATE ROLE by_md5 LOGIN PASSWORD 'old';
GRANT ALL ON SCHEMA public TO ann
"""


@pytest.fixture(scope="module")
def server(shipped_pack, tmp_path_factory):
    """Its folder is as on another machine: only a copy of cluster.json."""
    own = tmp_path_factory.mktemp("existing")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        tempfile.TemporaryDirectory() as name,
        running(Path(name), shipped_pack, postgres=False) as enclave,
        plain_postgres() as local,
    ):
        home = Path(conninfo_to_dict(local)["host"])
        public, private = certificate(home)
        (home / "data" / "pg_hba.conf").write_text(LOGINS)
        shutil.chown(private, home.owner())
        settings = {
            "dynamic_library_path": f"{name}/lib:$libdir",
            "session_preload_libraries": "opreplay",
            "opreplay.socket": f"{name}/enclave.sock",
            "search_path": '"$user", public, opreplay',
            "ssl": "on",
            "ssl_cert_file": public,
            "ssl_key_file": private,
        }
        with (home / "data" / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        options = f"-k {home} -p {port} -c listen_addresses=127.0.0.1 -c fsync=off"
        restart = [plain_programs() / "pg_ctl", "-D", "data", "-l", "log", "-o", options, "restart"]
        subprocess.run(restart, user=home.owner(), cwd=home, check=True, stdout=subprocess.DEVNULL)
        local = make_conninfo(local, port=port)
        with psycopg.connect(local, autocommit=True) as superuser:
            superuser.execute(catalog_sql(shipped_pack))
            superuser.execute(ROLES)
        (own / "proxy").mkdir()
        shutil.copy(enclave.folder / "cluster.json", own / "proxy")
        address = f"host=localhost hostaddr=127.0.0.1 port={port} user=ann dbname=postgres"
        address += f" sslmode=verify-full sslrootcert={public} channel_binding=require"
        with client.connect(f"{address} password=anns", KEY) as owner:
            owner.execute("CREATE TABLE staff (name enc_text, pay enc_int4); GRANT SELECT ON staff TO clerk")
            owner.execute("INSERT INTO staff VALUES ('Ann', 5200)")
        yield SimpleNamespace(
            folder=own / "proxy",
            enclave=enclave.folder,
            key=key_file(own),
            address=address,
            local=local,
            port=port,
        )


def staff(address, **options):
    with psycopg.connect(address, **options) as connection:
        return connection.execute("SELECT name, pay FROM staff").fetchall()


def test_the_sql_command_takes_an_address(server):
    url = f"postgresql://ann@127.0.0.1:{server.port}/postgres"
    query = ("--csv", "-c", "SELECT pay + 1 AS more FROM staff")
    done = opreplay("sql", url, "--key", server.key, *query, env=os.environ | {"PGPASSWORD": "anns"})
    assert done.stdout == "more\n5201\n"


def test_a_wrong_address_is_told_without_its_password(server):
    with pytest.raises(BadInput, match=r"^the server's address is malformed$"):
        client.connect(f"{server.address} password=open sesame", KEY)
    with pytest.raises(CheckFailed, match="password authentication failed"):
        client.connect(f"{server.address} password=sesame", KEY)


def test_the_enclaves_folder_needs_the_servers_address(server):
    assert "no server of its own" in opreplay("proxy", server.enclave, "--key", server.key, status=1).stderr
    with proxy(server.enclave, server.key, "--server", server.local) as address:
        assert staff(address) == [("Ann", 5200)]


def test_other_roles_log_in_with_the_key_of_their_own_proof(server, tmp_path):
    (passwords := tmp_path / "pgpass").touch(0o600)
    passwords.write_text("*:*:*:ann:anns\n")
    environment = os.environ | {"PGPASSFILE": str(passwords)}
    given = (server.folder, "--key", server.key, "--server", server.address)
    with (
        proxy(server.folder, server.key, *given[3:], env=environment) as private,
        proxy(server.folder, server.key, *given[3:], "--listen", "127.0.0.1:0", env=environment) as tcp,
    ):
        assert staff(private) == [("Ann", 5200)]
        assert staff(tcp, user="clerk", password="clerks") == [(None, None)]
        opreplay("db", "grant", *given, "clerk", "staff.name", env=environment)
        for address in (private, tcp):
            assert staff(address, user="clerk", password="clerks") == [("Ann", None)]
            assert refusal(address, user="clerk", password="anns") == "password authentication failed"
        assert refusal(tcp, user="by_trust", password="wrong") == "password authentication failed"
        assert "--server ADDRESS ann" in refusal(tcp, password="anns")
        opreplay("db", "password", *given, "ann", input="anns\n", env=environment)
        assert staff(tcp, password="anns") == [("Ann", 5200)]
        said = opreplay("db", "password", *given, "clerk", input="new\n", env=environment, status=1).stderr
        assert "cannot set the password" in said


@pytest.mark.parametrize("role", ["by_md5", "by_password", "by_trust"])
def test_the_owner_logs_in_by_older_methods_too(server, role):
    address = f"host=127.0.0.1 port={server.port} user={role} dbname=postgres sslmode=disable"
    with proxy(
        server.folder, server.key, "--server", address, env=os.environ | {"PGPASSWORD": "old"}
    ) as private:
        assert who(private) == role


def test_a_connection_ends_when_the_enclave_has_forgotten_it(server, shipped_pack):
    with proxy(server.enclave, server.key, "--server", server.local) as address:
        with psycopg.connect(address, autocommit=True) as connection:
            service.stop(Cluster.open(server.enclave))
            assert "opreplay db start" in refusal(address)
            service.start(server.enclave, KEY, shipped_pack, postgres=False)
            with pytest.raises(psycopg.errors.AdminShutdown):
                connection.execute("SELECT pay + 1 FROM staff")
            assert connection.closed
        assert staff(address) == [("Ann", 5200)]


def test_the_servers_certificate_is_checked_at_each_login(server):
    with proxy(server.folder, server.key, "--server", f"{server.address} password=anns") as address:
        assert who(address) == "ann"
        certificate(Path(conninfo_to_dict(server.local)["host"]))
        with psycopg.connect(server.local) as superuser:
            superuser.execute("SELECT pg_reload_conf()")
        with pytest.raises(psycopg.OperationalError, match="certificate verify failed"):
            for _ in range(200):
                who(address)
                time.sleep(0.05)
