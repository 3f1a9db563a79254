"""An extension goes through `build --sql`, and then through all that a pack is for."""

import json
import os
import shutil

import psycopg
import pytest

from opreplay import api
from opreplay.build import shipped_sources
from opreplay_database.connect import connect
from opreplay_runtime.pack import Pack
from support.anonymizing import anonymized
from support.cli import opreplay
from support.clusters import literal, running, select
from support.debugger import debug
from support.diagnosing import diagnosed, symptoms
from support.extensions import FOLDER, declared, extension_pack, loaded, pack_answer, server_answer
from support.logs import KEY
from support.pages import run_page

pytestmark = pytest.mark.slow

SOURCE = FOLDER / "phone.c"
SCRIPTS = [FOLDER / "phone--1.0.sql", FOLDER / "phone--1.0--1.1.sql"]
CALLS = [
    ("area", ["55-51234"], ("ok", "555")),
    ("area", ["55"], ("null", None)),
    ("area", ["call me"], ("error", "22P02")),
    ("area_phone_int4", ["555-1234", 5], ("ok", "55512")),
    ("area_phone_int4", ["555-1234", -1], ("error", "22023")),
    ("length", ["555-1234"], ("ok", 7)),
    ("length", [{"hex": "35ff"}], ("error", "22021")),
    ("phone_in", ["5551234"], ("ok", "555-1234")),
    ("misuse", [0], ("ok", 0)),
    ("misuse", [8], ("error", "XX000")),
    ("misuse", [11], ("error", "22000")),
]


def line_of(comment):
    return next(
        at for at, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"/* {comment} */" in line
    )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """From a folder that is gone afterwards."""
    folder = tmp_path_factory.mktemp("phone")
    (own := folder / "my phone").mkdir()
    source, *scripts = (shutil.copy(each, own) for each in (SOURCE, *SCRIPTS))
    done = opreplay("build", source, "--sql", scripts[0], "--sql", scripts[1], "-o", folder / "pack")
    shutil.rmtree(own)
    return Pack.open(folder / "pack"), done


@pytest.fixture(scope="module")
def pack(built):
    return built[0]


@pytest.fixture(scope="module")
def diagnosis(pack, tmp_path_factory):
    calls = [("dial", ["555-1234"]), ("dial", ["044-7700900123"]), ("area", ["call me"])]
    return diagnosed(tmp_path_factory.mktemp("diagnosis"), pack, calls)


def test_what_cannot_be_an_operator_is_skipped_by_name(built):
    pack, done = built
    assert set(pack.operators) == {
        "phone_in",
        "phone_out",
        "length",
        "area",
        "area_phone_int4",
        "dial",
        "misuse",
        "keep",
    }
    reasons = {"areas": "a set", "shortest": "phone[]", "phone_recv": "internal", "is_local": "sql"}
    reasons |= {"type_length": "get_typlen", "careful": "phone.c"}
    assert set(pack.manifest["skipped"]) == set(reasons)
    for name, reason in reasons.items():
        assert any(name in line and reason in line for line in done.stderr.splitlines()), done.stderr


def test_results_errors_and_nulls_are_the_servers(pack):
    functions = declared(SCRIPTS)
    with loaded([SOURCE], SCRIPTS) as server:
        # Otherwise the server could not tell the two overloads apart.
        server.execute("ALTER FUNCTION area(phone) RENAME TO first_area")
        functions["area"].name = "first_area"
        for name, values, expected in CALLS:
            assert server_answer(server, functions[name], pack.operator(name), values) == expected
            assert pack_answer(pack, name, values) == expected


@pytest.mark.parametrize(
    ("how", "fault", "comment"),
    [
        (1, "use-after-free", "use after pfree"),
        (2, "invalid-free", "pfree twice"),
        (3, "invalid-free", "free of palloc"),
        (4, "invalid-free", "pfree of malloc"),
        (5, "null-dereference", "pfree of null"),
        (6, "leak", "leak"),
        (7, "out-of-bounds-read", "before the block"),
        (9, "use-after-free", "freed in a message"),
        (10, "out-of-bounds-read", "no NUL"),
        (12, "out-of-bounds-read", "too long a precision"),
        (13, "uninitialized-memory", "never written"),
    ],
)
def test_a_misuse_of_memory_is_a_fault_at_the_extensions_line(pack, how, fault, comment):
    assert pack_answer(pack, "misuse", [how]) == (fault, line_of(comment))


def test_a_block_that_a_static_variable_leads_to_is_no_leak(pack):
    answers = [pack_answer(pack, "keep", [how]) for how in range(3)]
    assert answers == [("ok", 0), ("error", "XX000"), ("leak", line_of("lost with its stack"))]


def test_calls_are_anonymized_and_run(pack, tmp_path):
    calls = [
        ("area", ["555-1234"]),
        ("length", ["4420-7946"]),
        ("area", ["José's"]),
        ("phone_in", ["5551234"]),
    ]
    made = anonymized(tmp_path, pack, calls)
    assert len(made.args) == len(calls), made.reasons
    assert api.run(made.path, ops=pack.folder).verdicts["as-recorded"] == len(calls)


def test_an_overflow_of_palloc_is_diagnosed_and_an_error_is_no_failure(diagnosis):
    assert symptoms(diagnosis) == [("dial", "out-of-bounds-write", 1, "symptom")]


def test_gdb_starts_in_the_extensions_function_and_stops_at_the_fault(diagnosis):
    start, _, trace, digits = debug(diagnosis.bundle, ["continue", "bt", "print digits"])
    assert "phone_dial" in start
    assert f"phone.c:{line_of('overflow')}" in trace
    assert '"0' in digits


def test_the_sanitizers_see_the_overflow(diagnosis):
    report = opreplay("run", diagnosis.bundle, "--sanitize").stdout
    assert "heap-buffer-overflow" in report and f"phone.c:{line_of('overflow')}" in report
    assert not any(ours in report for ours in ("op_pg_call", "op_sql_dial", "opr_enter", "opreplay-runner"))


def test_the_sanitizers_take_palloc_for_no_leak_even_after_an_error(pack, tmp_path):
    calls = [("area", ["555-1234"]), ("area", ["555 1234"]), ("misuse", [8]), ("misuse", [6])]
    calls += [("keep", [1]), ("misuse", [10])]
    made = anonymized(tmp_path, pack, calls, '[columns]\n"*" = "public"\n')
    rows = opreplay("run", made.path, "--ops", pack.folder, "--sanitize", "--json").stdout.splitlines()
    outcomes = [json.loads(row)["outcome"] for row in rows]
    assert outcomes == ["ok", "invalid-argument", "internal-error", "leak", "internal-error", "crash"]
    assert "heap-buffer-overflow" in rows[-1]


def test_it_runs_in_the_encrypted_database_beside_the_shipped_operators(tmp_path):
    pack = extension_pack([*shipped_sources(), SOURCE], SCRIPTS, tmp_path / "pack")
    number, short, bad = (literal("text", each) for each in ("555-1234", "55", "call me"))
    with running(tmp_path / "cluster", pack) as cluster, connect(cluster, KEY) as owner:
        query = f'SELECT area({number}), area({short}), length({number}), "length of extension"({number})'
        assert select(owner, query) == [("555", None, 8, 7)]
        with pytest.raises(psycopg.errors.InvalidTextRepresentation) as raised:
            select(owner, f"SELECT area({bad})")
        assert "call me" not in str(raised.value)


def test_missing_headers_and_a_script_with_no_function_are_named(tmp_path):
    build = ("build", SOURCE, "-o", tmp_path / "pack", "--sql")
    done = opreplay(*build, SCRIPTS[0], status=2, env=os.environ | {"PG_CONFIG": str(tmp_path / "absent")})
    assert "needs PostgreSQL's server headers" in done.stderr
    (tmp_path / "empty.sql").write_text("SELECT 1;")
    assert "no function in C in" in opreplay(*build, tmp_path / "empty.sql", status=2).stderr


def test_the_commands_on_the_page_work(tmp_path):
    assert run_page("docs/extensions.md", tmp_path) >= 4
