"""A server that no overlay can redirect gets the same extension."""

import psycopg
import pytest

from opreplay_database import installer, service
from opreplay_database.packaging import Extension
from support.clusters import running

MEMBERS = """
SELECT extversion, extnamespace, extrelocatable, pg_describe_object(classid, objid, 0)
FROM pg_extension e JOIN pg_depend ON refobjid = e.oid AND deptype = 'e' WHERE extname = 'opreplay' ORDER BY 4
"""


def members(cluster):
    with psycopg.connect(cluster.url()) as connection:
        return connection.execute(MEMBERS).fetchall()


def test_a_script_makes_and_updates_what_create_extension_does(cluster, database_pack, tmp_path, monkeypatch):
    monkeypatch.setattr(installer, "is_relocatable", lambda: False)
    with running(tmp_path, database_pack) as other:
        assert members(other) == members(cluster) != []
        server = service.server_of(other)
        server.stop()
        later = Extension(
            f"{Extension.of(database_pack).script}; CREATE FUNCTION opreplay.z() RETURNS int RETURN 1"
        )
        server.install(later)
        server.start()
        assert {row[0] for row in members(other)} == {later.version}
        assert {row[3] for row in members(other)} == {row[3] for row in members(cluster)} | {"function z()"}


def test_a_running_server_takes_no_script(superuser):
    superuser.execute(
        "CREATE FUNCTION f(text) RETURNS void LANGUAGE c AS 'opreplay', 'opr_run_extension_script'"
    )
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="single-user mode"):
        superuser.execute("SELECT f('')")
