"""The command: where it listens, what it checks at its start, its limits, and how it ends."""

import contextlib
import signal
import socket
import subprocess
import time
from pathlib import Path

import psutil
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from opreplay.build import build_pack
from opreplay_database import service
from opreplay_database.proxy import door, startup
from opreplay_database.proxy.endpoint import Endpoint, listening, needs_tls
from opreplay_database.proxy.listener import MOST_LOGINS
from opreplay_database.viewers.passwords import set_password
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput
from support.certificates import certificate
from support.cli import opreplay
from support.clusters import running
from support.logs import KEY, key_file
from support.pages import run_page
from support.proxies import dial, fatal, proxy, proxy_process, refusal, who


@pytest.fixture
def key(cluster):
    return key_file(cluster.folder.parent)


@pytest.mark.slow
def test_the_commands_on_the_page_work(tmp_path):
    try:
        assert run_page("docs/proxy.md", tmp_path) >= 9
    finally:
        opreplay("db", "stop", tmp_path / "db", status=None)


def test_only_loopback_goes_without_tls():
    assert not any(map(needs_tls, ["127.0.0.1", "127.9.9.9", "::1"]))
    assert all(map(needs_tls, ["0.0.0.0", "::", "192.0.2.1", "2001:db8::1", "fe80::1%lo"]))


def test_it_refuses_to_start_where_it_would_not_be_safe(cluster, key, tmp_path):
    def said(*options):
        return opreplay("proxy", cluster.folder, "--key", key, *options, status=2, timeout=120).stderr

    assert "needs TLS" in said("--listen", "0.0.0.0:0")
    assert "HOST:PORT" in said("--listen", "127.0.0.1:70000")
    (open_folder := tmp_path / "open").mkdir()
    open_folder.chmod(0o750)
    assert "other users can enter" in said("--listen", open_folder)
    mismatched = ("--tls-cert", certificate(tmp_path, "a")[0], "--tls-key", certificate(tmp_path, "b")[1])
    assert "not a certificate and its key" in said("--listen", "127.0.0.1:0", *mismatched)
    Key(b"x" * 32).save(tmp_path / "other")
    assert "wrong key" in opreplay("proxy", cluster.folder, "--key", tmp_path / "other", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_its_children_end_with_it(cluster, key, tmp_path_factory, number):
    folder = tmp_path_factory.getbasetemp() / "socket"
    with proxy_process(cluster.folder, key, "--listen", folder) as (process, address):
        connection = psycopg.connect(address, autocommit=True)
        (child,) = psutil.Process(process.pid).children()
        assert int(Path(f"/proc/{child.pid}/limits").read_text().split("core file size")[1].split()[0]) <= 1
        process.send_signal(number)
        assert process.wait() == (-number if number == signal.SIGKILL else 0)
        with pytest.raises(psycopg.OperationalError):
            connection.execute("SELECT pg_sleep(30)")
    assert bool(list(folder.iterdir())) == (number == signal.SIGKILL)
    if number == signal.SIGKILL:
        with proxy(cluster.folder, key, "--listen", folder) as again:
            assert again == address
            assert (
                "listens in"
                in opreplay("proxy", cluster.folder, "--key", key, "--listen", folder, status=2).stderr
            )
            assert who(again) == "owner"


def test_a_second_proxy_takes_the_next_port(cluster, key, address):
    with proxy(cluster.folder, key) as second:
        assert conninfo_to_dict(second) == conninfo_to_dict(address) | {"port": "5433"}
        assert who(second) == who(address) == "owner"


def test_strangers_cannot_starve_it(cluster, key):
    set_password(cluster, KEY, "patient", b"right")
    login = {"user": "patient", "password": "right"}
    options = ("--listen", "127.0.0.1:0", "--max-connections", 1, "--login-timeout", 600)
    with proxy_process(cluster.folder, key, *options) as (process, address), contextlib.ExitStack() as stack:
        for _ in range(MOST_LOGINS + 20):
            stack.enter_context(dial(address)).sendall(b"\0")
        with psycopg.connect(address, **login):
            assert len(psutil.Process(process.pid).children()) <= MOST_LOGINS + 1
            assert "too many connections" in refusal(address, **login)
        while not _gets_in(address, login):
            time.sleep(0.05)


def _gets_in(address, login):
    with contextlib.suppress(psycopg.OperationalError):
        return who(address, **login)


def test_it_reads_an_ipv6_address(tmp_path):
    with pytest.raises(BadInput, match=r"^:: is not a loopback address"), listening("[::]:0", tmp_path, None):
        pass
    with socket.socket() as unbound:
        url = Endpoint(unbound, "::1", 6432).url("a b", "c/d")
    assert conninfo_to_dict(url) == {"host": "::1", "port": "6432", "user": "a b", "dbname": "c/d"}


def test_a_slow_login_is_ended(cluster, key):
    with proxy(cluster.folder, key, "--login-timeout", 1) as address, dial(address) as connected:
        connected.sendall(startup.packet(startup.VERSION, bytes(100))[:20])
        assert fatal(connected) == "the login has taken too long"


def test_a_fault_is_told_without_its_message(capsys):
    secret = "Ann's pay"
    try:
        int(secret)
    except ValueError as error:
        told = door.Door(None, None, None).presentable(error)
    (line,) = capsys.readouterr().err.splitlines()
    assert "ValueError at test_listening.py" in line
    assert (told.sqlstate, secret in line + told.cause) == ("XX000", False)


def test_it_outlasts_a_restart_with_another_pack_and_keeps_superusers_out(shipped_pack, tmp_path):
    (source := tmp_path / "same.c").write_text(
        '#include "operator.h"\nop_status same(int32_t a, int32_t *out) { *out = a; return OP_OK; }\n'
    )
    key, logins = key_file(tmp_path), tmp_path / "db" / "pg_hba.conf"
    with running(tmp_path / "db", shipped_pack) as cluster:
        logins.write_bytes(
            logins.read_bytes() + b"# caf\xe9\nlocal all strict scram-sha-256\nlocal all kept_out reject"
        )
        for role in ("clerk", "strict", "kept_out"):
            set_password(cluster, KEY, role, b"right")
        with proxy(cluster.folder, key, stderr=subprocess.DEVNULL) as address:
            assert who(address, user="clerk") == "clerk"
            assert who(address, user="strict", password="right") == "strict"
            assert "pg_hba.conf comes before" in refusal(address, user="kept_out")
            assert "--admin" in refusal(address, user="postgres")
            service.stop(cluster)
            assert "cannot log in to the server" in refusal(address)
            assert "opreplay db start" in refusal(address)
            assert "opreplay db start" in opreplay("proxy", cluster.folder, "--key", key, status=1).stderr
            service.start(cluster.folder, KEY, build_pack([source], tmp_path / "pack"), admin=True)
            assert [who(address, user=role) for role in ("clerk", "postgres")] == ["clerk", "postgres"]
            with psycopg.connect(address) as connection:
                assert connection.execute("SELECT same(7::enc_int4)").fetchone() == (7,)
