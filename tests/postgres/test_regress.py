import os
import subprocess
from pathlib import Path

from opreplay_database.cluster import DATABASE, SUPERUSER, socket_folder
from opreplay_database.server import program
from support.clusters import ciphertext
from support.logs import KEY

TESTS = Path(__file__).with_name("regress")


def test_pg_regress(cluster, tmp_path):
    programs = program("psql").parent
    libraries = Path(subprocess.check_output([program("pg_config"), "--pkglibdir"], text=True).strip())
    command = [
        libraries / "pgxs/src/test/regress/pg_regress",
        "--use-existing",
        f"--bindir={programs}",
    ]
    command += [f"--host={socket_folder(cluster.folder)}", f"--user={SUPERUSER}", f"--dbname={DATABASE}"]
    command += [
        f"--inputdir={TESTS}",
        f"--outputdir={tmp_path}",
        *(path.stem for path in TESTS.glob("sql/*.sql")),
    ]
    values = {"ONE": ciphertext("int4", 1), "TWO": ciphertext("int4", 2), "PGPORT": "5432"}
    values["AUTHENTICATION_KEY"] = KEY.derive("keyed hash", b"authentication").hex()
    done = subprocess.run(command, env=os.environ | values, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr + (tmp_path / "regression.diffs").read_text()
