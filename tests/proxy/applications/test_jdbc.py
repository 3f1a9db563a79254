"""Debian's JDBC driver. It speaks only TCP, so it logs in with a password."""

import subprocess
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from opreplay_database.viewers.passwords import set_password
from support.applications import relay
from support.logs import KEY, key_file
from support.proxies import proxy

DRIVER = "/usr/share/java/postgresql.jar"
PASSWORD = "a password for the tests"


def test_jdbc(clinics, cluster, tap, tmp_path):
    subprocess.run(
        ["javac", "-cp", DRIVER, "-d", tmp_path, Path(__file__).with_name("Clinic.java")], check=True
    )

    def output(port):
        address = f"jdbc:postgresql://127.0.0.1:{port}/opreplay?currentSchema=public"
        java = ["java", "-Duser.timezone=America/New_York", "-cp", f"{DRIVER}:{tmp_path}"]
        done = subprocess.run(
            [*java, "Clinic", address, PASSWORD], capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    with relay(("127.0.0.1", 0), Path(conninfo_to_dict(clinics.plain)["host"], ".s.PGSQL.5432")) as (
        address,
        _,
    ):
        wanted = output(address[1])
    set_password(cluster, KEY, "owner", PASSWORD.encode())
    with proxy(cluster.folder, key_file(tmp_path), "--server", tap[0], "--listen", "127.0.0.1:0") as address:
        assert output(conninfo_to_dict(address)["port"]) == wanted
    assert {"14|zzyzx 14|", "failed with 23505", "varchar 40 0", "3\tDr Java zzyzx\t77704.00"} <= set(wanted)
