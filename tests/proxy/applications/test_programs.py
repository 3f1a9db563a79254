"""PostgreSQL's own programs: psql, pgbench and pg_dump."""

import os
import pty
import re
import select
import subprocess

from opreplay_database.installation import plain_programs
from support.applications import secrets_in
from support.cli import opreplay
from support.logs import key_file

LISTS = """d da dA dAc dAf dAo dAp dc dconfig dC dd ddp dD dE des det deu dew df dF dFd dFp dFt dg di dl dL dm dn do dO
    dp dP drds dRp ds dt dT du dv dx dX dy l"""
BALANCES = (
    "pgbench_accounts.abalance",
    "pgbench_tellers.tbalance",
    "pgbench_branches.bbalance",
    "pgbench_history.delta",
)
SCRIPT = r"""
    \set who 'Cy zzyzx'
    \set number 7770003
    insert into patients (name, number, born) values (:'who', :number, 'March 4, 1777') returning id as new \gset
    select name, number, born, insured from patients where id = :new;
    begin;
    update doctors set fee = fee * 1.1 where name like 'Dr %zzyzx' returning *;
    savepoint before;
    insert into doctors (name) values ('Dr zzyzx');
    rollback to before;
    commit;
    insert into doctors (name, fee) values ('Dr zzyzx', 77703) on conflict (name) do update set fee = excluded.fee;
    select d.name, count(v.id), sum(v.cost), max(v.at) from doctors d left join visits v on v.doctor = d.id group by 1 order by 1;
    select * from patients where name = 'Bo zzyzx' for update \gx
    select * from patients \gdesc
    \set FETCH_COUNT 1
    select * from seniors order by name;
    \unset FETCH_COUNT
    listen news; notify news;
    \copy patients (name, born, number, photo) from pstdin csv
    \copy (select name, born, number, photo from patients where number > 7770001 order by id) to stdout csv header
    \copy doctors to stdout
    update patients set number = number / 0 where name = 'Bo zzyzx';
    update patients set number = 'zzyzx';
    insert into doctors (name, fee) values ('zzyzx', -77701);
    insert into doctors (name) values ('zzyzx, whose name has more than forty letters');
    select from patients where nmae = 'zzyzx';
    select from patient where name = 'zzyzx';
    selec 'zzyzx';
"""


def run(program, *arguments, **options):
    command = [plain_programs() / program, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr
    return result


def psql(address, script):
    result = run("psql", "-X", "-v", "VERBOSITY=sqlstate", address, input=script)
    return result.stdout, result.stderr


def test_a_script(clinics, tmp_path):
    (script := tmp_path / "script.sql").write_text(SCRIPT)

    def session(address):
        rows = '"Di, zzyzx",1777-03-04,7770004,\\x7a7a797a78\n'
        result = run("psql", "-X", "-v", "VERBOSITY=sqlstate", "-f", script, address, input=rows)
        return re.sub(r"PID \d+", "", result.stdout), re.findall(r"ERROR: +(\w+)", result.stderr)

    output, errors = clinics.alike(session)
    assert '"Di, zzyzx",1777-03-04,7770004,\\x7a7a797a78' in output
    assert errors == ["23505", "22012", "22P02", "23514", "22001", "42703", "42P01", "42601"]


def test_describing_shows_the_plain_schema(clinics):
    names = ("doctors", "patients", "visits", "seniors", "doctors_name_key")
    script = "".join(f"\\d {name}\n\\d+ {name}\n" for name in names) + "\\sv seniors\n"
    output, errors = clinics.alike(lambda address: psql(address, script))
    assert errors == ""
    for line in (
        r"character varying\(40\)",
        r"numeric\(12,2\).*77701.25",
        r"CHECK \(born > '1700-01-01'::date\)",
    ):
        assert re.search(line, output)


def test_every_list_works(clinics):
    script = "".join(f"\\{command}+\n\\{command} public.pat*\n" for command in LISTS.split())
    errors = clinics.alike(lambda address: re.findall("ERROR.*", psql(address, script)[1]))
    assert errors == []


def test_tab_completion(clinics):
    ours, theirs = pty.openpty()
    command = [plain_programs() / "psql", "-X", "-v", f"HISTFILE={os.devnull}", clinics.proxied]
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "dumb"}
    ) as process:
        try:
            for typed, completed in (("", "=>"), ("update pati\t", "patients "), ("set insu\t", "insured ")):
                os.write(ours, typed.encode())
                shown = ""
                while completed not in shown:
                    assert select.select([ours], [], [], 30)[0], shown
                    shown += os.read(ours, 1000).decode()
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_a_dump_keeps_the_columns_encrypted(clinics):
    dump = run(
        "pg_dump", "--schema-only", "--schema=public", "--clean", "--if-exists", clinics.proxied
    ).stdout
    assert "name opreplay.enc_text(40) NOT NULL" in dump
    assert secrets_in(dump.encode()) == []

    everything = (
        "select * from encrypted_columns(); table doctors; table patients; table visits; table seniors;"
    )
    before = psql(clinics.proxied, everything)
    whole = run("pg_dump", "--schema=public", "--clean", "--if-exists", clinics.proxied).stdout
    run("psql", "-X", "-v", "ON_ERROR_STOP=1", clinics.proxied, input=whole)
    assert psql(clinics.proxied, everything) == before


def test_pgbench(addresses, cluster, server_log):
    for address in addresses:
        run("pgbench", "--initialize", address)
    opreplay("db", "encrypt", cluster.folder, "--key", key_file(cluster.folder.parent), *BALANCES)
    logged_before = len(server_log())

    def benchmark(address):
        for seed, mode in enumerate(("simple", "extended", "prepared")):
            options = (f"--protocol={mode}", f"--random-seed={seed}", "--client=2", "--transactions=20")
            assert "processed: 40/40" in run("pgbench", "--no-vacuum", *options, address).stdout
        sums = "; ".join("select sum({1}) from {0}".format(*each.split(".")) for each in BALANCES)
        return run("psql", "-XAt", address, input=sums).stdout.split()

    assert len(set(addresses.alike(benchmark))) == 1
    # The amounts are too small to search for. So each statement that has one must have a ciphertext.
    logged = server_log()[logged_before:]
    writes = re.findall(r"LOG: .*(?:UPDATE|INSERT INTO) pgbench_.*(?:\n.*DETAIL: .*)?", logged)
    assert len(writes) == 3 * 40 * 4
    assert all(re.search(r"CAST\('' AS|CAST\((\$\d) AS .*\n.*\1 = ''", each) for each in writes)
