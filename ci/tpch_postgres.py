"""Runs the 22 TPC-H queries on an encrypted cluster and on plaintext tables, and compares the answers.

    .venv/bin/python ci/tpch_postgres.py FOLDER [--scale 0.01] [--anonymize [--rules tpch]]

FOLDER is left with `key`, `pack`, and `queries.log`, which holds the queries' calls and not the load's.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import psycopg
from psycopg import sql

import tpch
from opreplay.build import build_pack
from opreplay_database import service
from opreplay_database.client import Connection, connect
from opreplay_database.cluster import Cluster
from opreplay_enclave.keys import Key
from opreplay_runtime.pack import Pack

SCHEMA = Path(__file__).with_name("tpch_schema.sql").read_text()


@contextlib.contextmanager
def loaded(
    scale: float, key: Key, pack: Pack
) -> Iterator[tuple[Cluster, Connection, psycopg.Connection[Any]]]:
    """A cluster with the tables twice: encrypted for the client, and plain for a keyless connection."""
    with (
        tempfile.TemporaryDirectory(prefix="tpch-") as rows,
        tempfile.TemporaryDirectory(prefix="tpch-") as db,
    ):
        tpch.generate(scale, Path(rows))
        cluster = service.start(Path(db), key, pack)
        try:
            with connect(db, key) as client, psycopg.connect(cluster.url(), autocommit=True) as plain:
                client.execute(SCHEMA)
                plain.execute("CREATE SCHEMA plain; SET search_path = plain")
                plain.execute(SCHEMA.replace("enc_", "").encode())
                for path in sorted(Path(rows).glob("*.csv")):
                    client.load(path.stem, path)
                    table = sql.Identifier(path.stem)
                    with plain.cursor().copy(sql.SQL("COPY {} FROM STDIN CSV HEADER").format(table)) as copy:
                        copy.write(path.read_bytes())
                    plain.execute(sql.SQL("ANALYZE {}").format(table))
                yield cluster, client, plain
        finally:
            service.stop(cluster)


def compare(client: Connection, plain: psycopg.Connection[Any]) -> int:
    """Prints a line for each query, and returns how many agree: in every digit, and in the order of rows."""
    agreeing = 0
    for number, query in tpch.queries().items():
        began = time.perf_counter()
        wanted = plain.execute(query.encode()).fetchall()
        between = time.perf_counter()
        got = client.execute(query).fetchall()
        times = f"{between - began:6.2f} s plain {time.perf_counter() - between:7.2f} s encrypted"
        same = repr(got) == repr(wanted)
        print(f"Q{number:<3}{len(wanted):6} rows {times}  {'same' if same else 'DIFFERENT'}", flush=True)
        agreeing += same
    return agreeing


def _opreplay(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "opreplay", *arguments], check=False).returncode != 0:
        sys.exit(1)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--scale", default=0.01, show_default=True)
@click.option("--anonymize", is_flag=True, help="Also anonymize the log, and run the stand-ins.")
@click.option("--rules", help="For --anonymize. By default every column is hidden.")
def main(folder: Path, scale: float, anonymize: bool, rules: str | None) -> None:
    if folder.exists():
        raise click.UsageError(f"{folder} exists already")
    folder.mkdir(parents=True)
    key, pack, log = Key.generate(), build_pack([], folder / "pack"), folder.resolve() / "queries.log"
    key.save(folder / "key")
    with loaded(scale, key, pack) as (cluster, client, plain):
        cluster.ask("record", log=str(log))
        agreeing = compare(client, plain)
    print(f"{agreeing} of {len(tpch.queries())} queries agree", flush=True)
    _opreplay("log", "verify", log, "--signer", folder / "key.pub")
    if anonymize:
        inputs: list[str | Path] = ["--ops", pack.folder, "--key", folder / "key"]
        inputs += ["--rules", rules] if rules else []
        _opreplay(
            "anonymize", log, *inputs, "-o", folder / "queries.anon", "--report", folder / "report.json"
        )
        _opreplay("run", folder / "queries.anon", "--ops", pack.folder)
    sys.exit(agreeing != len(tpch.queries()))


if __name__ == "__main__":
    main()
