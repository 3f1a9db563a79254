"""Who gets in: on the private socket, by password, and over TLS."""

import json
import os
import socket
import ssl
import struct
import threading
import time
import uuid

import psycopg
import pytest
from psycopg import sql

from opreplay_database import scram
from opreplay_database.maintenance.audit import read_trail
from opreplay_database.proxy import messages, startup
from opreplay_database.proxy.door import Door
from opreplay_database.proxy.endpoint import Endpoint
from opreplay_database.proxy.startup import Startup
from opreplay_database.viewers import granting
from opreplay_database.viewers.grants import read_grants
from opreplay_database.viewers.passwords import set_password, verifier_of
from opreplay_runtime.errors import CheckFailed
from support.certificates import certificate
from support.cli import opreplay
from support.logs import KEY, key_file
from support.proxies import dial, fatal, proxy, refusal, who

OWNER = Startup("owner", {b"database": b"opreplay"})


@pytest.fixture(scope="module")
def tls_files(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def tcp(cluster, tls_files):
    options = ("--listen", "127.0.0.1:0", "--tls-cert", tls_files[0], "--tls-key", tls_files[1])
    with proxy(cluster.folder, key_file(cluster.folder.parent), *options) as address:
        yield address


@pytest.fixture
def superuser(cluster):
    with psycopg.connect(cluster.url("postgres"), autocommit=True) as connection:
        yield connection


@pytest.fixture
def role(superuser):
    name = f"clerk_{uuid.uuid4().hex[:8]}"
    superuser.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'right'")
    return name


@pytest.mark.parametrize("name", ["plain", 'all, "odd" \\1 #ü', "+x", "@file"])
def test_the_private_socket_lets_its_user_be_any_role(address, superuser, name):
    superuser.execute(sql.SQL("CREATE ROLE {} LOGIN").format(sql.Identifier(name)))
    with psycopg.connect(address, user=name) as connection:
        assert connection.execute("SELECT session_user").fetchone() == (name,)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute("CREATE SCHEMA not_allowed")


def test_roles_that_cannot_log_in_are_refused(address, superuser):
    superuser.execute("CREATE ROLE shut_out NOLOGIN")
    for name in ("shut_out", "missing"):
        assert "no role of this name" in refusal(address, user=name)
    assert "at most 63 bytes" in refusal(address, user="x" * 64)
    assert "replication" in refusal(address, replication="database")
    assert "does not exist" in refusal(address, dbname="missing")


def test_another_user_is_refused_even_if_it_reaches_the_socket(monkeypatch):
    ours, theirs = socket.socketpair()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with ours, theirs, pytest.raises(messages.Fatal, match="only the proxy's own user"):
        Door(Endpoint(ours, "", 0), None, ours).log_in()


def test_settings_are_passed_on(address):
    with psycopg.connect(address, options="-c work_mem=7MB", application_name="till") as connection:
        assert connection.execute("SHOW work_mem").fetchone() == ("7MB",)
        assert connection.info.parameter_status("application_name") == "till"


def test_a_newer_protocol_is_negotiated_down(address):
    with dial(address) as connected:
        for request in (startup.GSS_REQUEST, startup.TLS_REQUEST):
            connected.sendall(startup.packet(request))
            assert connected.recv(1) == b"N"
        connected.sendall(
            startup.packet(startup.VERSION + 2, b"user\0owner\0database\0opreplay\0_pq_.x\0y\0\0")
        )
        assert startup.read_message(connected) == (b"v", struct.pack("!II", startup.VERSION, 1) + b"_pq_.x\0")
        assert startup.read_message(connected) == (b"R", bytes(4))


@pytest.mark.parametrize(
    ("sent", "said"),
    [
        (struct.pack("!I", 1 << 30), "longer than 10,000"),
        (struct.pack("!I", 7), "too short"),
        (startup.packet(2 << 16), "only version 3"),
        (startup.packet(startup.VERSION, b"user\0secret"), "malformed"),
        (startup.packet(startup.VERSION, b"\0"), "must name a role"),
    ],
)
def test_a_malformed_start_is_refused(tcp, sent, said):
    with dial(tcp) as connected:
        connected.sendall(sent)
        assert said in fatal(connected)


def test_tcp_needs_the_password(tcp, role, tls_files):
    assert who(tcp, user=role, password="right", sslmode="disable") == role
    checked = {"host": "localhost", "sslmode": "verify-full", "sslrootcert": tls_files[0]}
    assert who(tcp, user=role, password="right", channel_binding="require", **checked) == role
    assert who(tcp, user=role, password="right", channel_binding="disable") == role
    assert refusal(tcp, user=role, password="wrong") == "password authentication failed"
    with pytest.raises(psycopg.OperationalError, match="no password supplied"):
        who(tcp, user="monitor")


@pytest.mark.parametrize(
    "change", ["NOLOGIN", "VALID UNTIL '2001-01-01'", "SUPERUSER", "PASSWORD NULL", "RENAME TO renamed"]
)
def test_every_other_failure_looks_like_a_wrong_password(tcp, role, superuser, change):
    superuser.execute(f"ALTER ROLE {role} {change}")
    assert refusal(tcp, user=role, password="right") == "password authentication failed"


def challenged(connected, role, binding=None):
    """Returns the client's side, and the server's challenge."""
    connected.sendall(Startup(role, OWNER.settings).write())
    proof = scram.Proof(b"right", binding, startup.read_message(connected).body[4:].split(b"\0"))
    connected.sendall(
        messages.message(b"p", proof.mechanism + b"\0" + len(proof.first).to_bytes(4) + proof.first)
    )
    return proof, startup.read_message(connected).body[4:]


def test_an_unknown_role_keeps_its_salt(tcp, role):
    def salt_and_count(name):
        with dial(tcp) as connected:
            return challenged(connected, name)[1].split(b",")[1:]

    real, unknown = salt_and_count(role), salt_and_count("nobody")
    assert unknown == salt_and_count("nobody") != salt_and_count("no one")
    assert (len(real[0]), real[1]) == (len(unknown[0]), unknown[1])


def secured(connected):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    assert connected.recv(1) == b"S"
    return context.wrap_socket(connected)


def test_a_proof_for_another_certificate_is_refused(tcp, role):
    with dial(tcp) as plain:
        plain.sendall(startup.packet(startup.TLS_REQUEST))
        with secured(plain) as connected:
            proof, challenge = challenged(connected, role, bytes(48))
            connected.sendall(messages.message(b"p", proof.answer(challenge)[0]))
            assert "channel binding" in fatal(connected)


def test_plaintext_before_the_handshake_ends_the_connection(tcp):
    with dial(tcp) as connected:
        connected.sendall(startup.packet(startup.TLS_REQUEST) + OWNER.write())
        with pytest.raises((ssl.SSLError, ConnectionError)):
            secured(connected)


@pytest.mark.parametrize("password", ["pässword", "Ⅸ\u00ad\u00a0x", "bell\aü", "\u00ad"])
def test_passwords_are_prepared_as_postgresql_does(owner, superuser, role, password):
    superuser.execute(sql.SQL("ALTER ROLE {} PASSWORD {}").format(sql.Identifier(role), password))
    assert verifier_of(owner.raw, role).is_of(password.encode())


def test_a_verifier_is_told_only_to_a_connection_with_the_key(cluster, role):
    with psycopg.connect(cluster.url()) as keyless, pytest.raises(psycopg.errors.InsufficientPrivilege):
        keyless.execute('SELECT "password verifier"(%s)', [role])


def test_an_administrator_who_resets_a_password_gets_no_sight(cluster, tcp, owner, superuser, role):
    owner.execute(f"CREATE TABLE {role} (pay enc_int4)")
    granting.grant(cluster, KEY, owner.raw, role, [f"{role}.pay"])
    assert who(tcp, user=role, password="right") == role
    for name in (role, "owner"):
        superuser.execute(f"ALTER ROLE {name} PASSWORD 'reset'")
        assert f"opreplay db password {cluster.folder} --key KEY {name}" in refusal(
            tcp, user=name, password="reset"
        )
        set_password(cluster, KEY, name, b"reset")
        assert who(tcp, user=name, password="reset") == name


def test_only_a_first_grant_accepts_a_password_and_the_trail_says_so(cluster, tcp, owner, superuser, role):
    owner.execute(f"CREATE TABLE {role} (pay enc_int4, age enc_int4)")
    granting.grant(cluster, KEY, owner.raw, role, [f"{role}.pay"])
    last = read_trail(cluster.folder, KEY.signer).entries[-1]
    assert (last.event, last.details["role"]) == ("password", role)
    superuser.execute(f"ALTER ROLE {role} PASSWORD 'reset'")
    for _ in ("with a grant", "after its revocation"):
        with pytest.raises(CheckFailed, match="a password that the owner has not accepted"):
            granting.grant(cluster, KEY, owner.raw, role, [f"{role}.age"])
        if read_grants(cluster).columns.get(role):
            assert "has not accepted" in refusal(tcp, user=role, password="reset")
            granting.revoke(cluster, KEY, role, [f"{role}.pay"])
    set_password(cluster, KEY, role, b"new")
    assert granting.grant(cluster, KEY, owner.raw, role, [f"{role}.age"])


def test_a_role_that_was_granted_without_a_password_is_not_given_an_administrators(
    cluster, owner, superuser, role
):
    owner.execute(f"CREATE TABLE {role} (pay enc_int4)")
    superuser.execute(f"ALTER ROLE {role} PASSWORD NULL")
    granting.grant(cluster, KEY, owner.raw, role, [f"{role}.pay"])
    superuser.execute(f"ALTER ROLE {role} PASSWORD 'reset'")
    with pytest.raises(CheckFailed, match="a password that the owner has not accepted"):
        granting.grant(cluster, KEY, owner.raw, role, [f"{role}.pay"])


def test_a_later_grant_does_not_reach_a_login_with_another_password(cluster, tcp, owner, superuser, role):
    owner.execute(f"CREATE TABLE {role} (pay enc_int4); GRANT SELECT ON {role} TO {role}")
    owner.execute(f"INSERT INTO {role} VALUES (7)")
    usual = str(verifier_of(owner.raw, role))
    with psycopg.connect(tcp, user=role, password="right") as honest:
        superuser.execute(f"ALTER ROLE {role} PASSWORD 'reset'")
        with psycopg.connect(tcp, user=role, password="reset") as other:
            superuser.execute(f"ALTER ROLE {role} PASSWORD '{usual}'")
            granting.grant(cluster, KEY, owner.raw, role, [f"{role}.pay"])
            assert other.execute(f"SELECT pay FROM {role}").fetchall() == [(None,)]
        assert honest.execute(f"SELECT pay FROM {role}").fetchall() == [(7,)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            honest.execute('SELECT opreplay."password verifier"(%s)', [role])


def test_db_password_creates_a_role_and_sends_only_a_hash(cluster, tcp, server_log):
    arguments = ("db", "password", cluster.folder, "--key", key_file(cluster.folder.parent))
    assert "new role" in opreplay(*arguments, "Newcomer", input="\ufeffopen sesame\r\n").stderr
    assert who(tcp, user="Newcomer", password="open sesame") == "Newcomer"
    assert "sesame" not in server_log()
    last = json.dumps(json.loads((cluster.folder / "audit.jsonl").read_text().splitlines()[-1]))
    assert "password" in last
    assert "Newcomer" in last
    assert "1 to 1000 bytes" in opreplay(*arguments, "Newcomer", input="", status=2).stderr
    assert "superuser" in opreplay(*arguments, "postgres", input="x", status=2).stderr


def test_the_owners_alter_role_is_hashed_and_accepted_once_committed(tcp, owner, server_log):
    owner.execute("ALTER ROLE owner PASSWORD 'first secret'")
    owner.execute("BEGIN; ALTER ROLE owner PASSWORD 'second secret'; ROLLBACK")
    assert who(tcp, password="first secret") == "owner"
    with owner.transaction():
        owner.execute("ALTER USER CURRENT_USER PASSWORD 'third secret'")
    assert who(tcp, password="third secret") == "owner"
    assert " secret" not in server_log()


@pytest.mark.parametrize("prepare", [False, True])
def test_so_it_is_through_the_proxy(address, tcp, server_log, prepare):
    with psycopg.connect(address) as connection:
        connection.execute(f"ALTER ROLE owner PASSWORD 'a secret, {prepare}'", prepare=prepare)
    assert who(tcp, password=f"a secret, {prepare}") == "owner"
    assert " secret" not in server_log()


@pytest.mark.parametrize("over_tcp", [False, True])
def test_a_query_can_be_cancelled(address, tcp, role, superuser, over_tcp):
    with psycopg.connect(
        tcp if over_tcp else address, user=role, password="right", autocommit=True
    ) as connection:

        def cancel():
            asleep = "SELECT FROM pg_stat_activity WHERE usename = %s AND wait_event = 'PgSleep'"
            while not superuser.execute(asleep, [role]).rowcount:
                time.sleep(0.02)
            connection.cancel()

        threading.Thread(target=cancel, daemon=True).start()
        with pytest.raises(psycopg.errors.QueryCanceled):
            connection.execute("SELECT pg_sleep(120)")
        assert connection.execute("SELECT 1").fetchone() == (1,)
