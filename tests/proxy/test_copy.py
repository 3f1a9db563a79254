"""The same COPY goes to the proxy and to a plain PostgreSQL, and must get the same answers."""

import contextlib
import itertools
import random
import re
import struct
import subprocess

import psycopg
import pytest

from opreplay_database.client.refusal import Refused
from opreplay_database.installation import program
from opreplay_database.proxy import messages
from opreplay_database.proxy.copying.options import Options
from opreplay_database.proxy.copying.splitting import BINARY_END, BINARY_HEADER, Lines
from opreplay_database.proxy.messages import SYNC, Bind, Execute, Parse, message
from opreplay_database.sql_types import TWINS
from opreplay_enclave.cipher import Cipher
from support.logs import KEY
from support.proxies import Wire
from support.seeded_values import seeded_values
from support.twin_connections import for_plain

DONE = message(b"c")
TABLE = "create table c (id int primary key, name enc_text, note text, pay enc_int4 check (pay <> 13))"
ALL = "copy (select * from c order by id) to stdout"
DIALECTS = [
    "",
    "(format binary)",
    "csv header",
    "(delimiter '|', null 'nil', header, encoding 'iso-8859-1')",
    "(format csv, delimiter ';', quote '''', escape '\\', null 'NULL')",
    "(format csv, delimiter 'a', quote '0')",
]


def comparable(answer):
    if answer.kind not in b"EN":
        return answer
    fields = messages.read_fields(answer.body)
    return fields[b"C"], re.findall(rb"COPY c, line \d+", fields.get(b"W", b""))


class Both:
    def __init__(self, ours, theirs):
        self.ours, self.theirs = ours, theirs

    def send(self, sql, *rest, extended=False):
        """Returns the answers, with errors as their SQLSTATE and line."""
        answers = []
        for wire, text in ((self.theirs, for_plain(sql)), (self.ours, sql)):
            requests = [messages.query(text.encode()), *rest]
            if extended:
                start = (
                    Parse(b"", text.encode()).write() + Bind(b"", b"", (), ()).write() + Execute(b"").write()
                )
                # Like libpq, this sends a Sync before it knows that the statement is a COPY FROM.
                requests = [start, SYNC, *rest, *[SYNC] * bool(rest)]
            answers.append([comparable(each) for each in wire.exchange(*requests)])
        assert answers[1] == answers[0], (sql, rest)
        return answers[0]

    def copy_in(self, sql, data, *, seed=0, end=DONE, **options):
        cuts = sorted(random.Random(seed).choices(range(len(data) + 1), k=len(data) // 3))
        pieces = (data[start:stop] for start, stop in itertools.pairwise([0, *cuts, len(data)]))
        return self.send(sql, *(message(b"d", piece) for piece in pieces), end, **options)

    def copy_out(self, sql, **options):
        return b"".join(body for kind, body in self.send(sql, **options) if kind == b"d")


def failed(answers):
    return any(len(kind) == 5 for kind, _ in answers)


@pytest.fixture
def both(address, plain_address):
    with contextlib.closing(Wire(address)) as ours, contextlib.closing(Wire(plain_address)) as theirs:
        both = Both(ours, theirs)
        assert not failed(both.send(f"set client_min_messages = error; drop table if exists c, w; {TABLE}"))
        yield both


@pytest.mark.parametrize("extended", [False, True], ids=["simple", "extended"])
def test_every_type_goes_out_and_in_again(both, extended):
    columns = ", ".join(f"{name}_ enc_{type_}" for name, type_ in TWINS.items())
    both.send(f"create table w (id int, note text, {columns}, twice int generated always as (2 * id) stored)")
    texts = [seeded_values(name, 25)[:25] for name in ("text", *TWINS)]
    rows = [[str(at), *row] for at, row in enumerate(zip(*texts, strict=True))]
    data = "".join(",".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in rows)
    data += "99" + "," * len(texts)
    assert (b"C", b"COPY 26\0") in both.copy_in("copy w from stdin csv", data.encode(), extended=extended)
    for dialect in DIALECTS:
        data = both.copy_out(f"copy w to stdout {dialect}", extended=extended)
        both.send("truncate w")
        assert (b"C", b"COPY 26\0") in both.copy_in(f"copy w from stdin {dialect}", data, extended=extended)
        query = "select id, row(text_, id), array[text_, null], date_ from w where int4_ > 0 order by id"
        assert both.copy_out(f"copy ({query}) to stdout {dialect}", extended=extended)
    assert both.copy_out("copy w (text_) to stdout csv") != both.copy_out(
        "copy w (text_) to stdout csv force quote *"
    )
    assert (
        both.copy_out("copy (select text_ from w where false) to stdout binary") == BINARY_HEADER + BINARY_END
    )


def binary(*rows):
    return BINARY_HEADER + b"".join(map(messages.values, rows))


ONE = struct.pack("!i", 1)
FILES = [
    ("", b"1\tzzA\ta\t7\r\n2\tzz\\\nB\\t\\101\\x41\\q\t\\N\t\\N\r\n\\.\r\nzzIgnored"),
    ("", b"1\tzzA\ta\t7\r2\tzzB\tb\t8"),
    ("", b"1\tzzA\ta\t7\n2\tzzB\tb\t8\r\n"),
    ("", b"1\tzzA\ta\t7\n2\tzzB\tzzC\tb\t8\n"),
    ("", b"1\tzzA\ta\t7\n2\tzzB\n"),
    ("", b"1\tzzA\ta\t7\nzzB\t2\tb\t8\n"),
    ("", b"1\tzzA\ta\tzzSeven\n"),
    ("", b"1\tzzA\ta\t7\n2\tzz\\0\tb\t8\n"),
    ("", b"1\tzzA\\.b\ta\t7\n"),
    ("", b""),
    ("csv", b'1,"zz,""A""\nB",a,7\n2,zz"C,"D,"",\n3,,,"8"\n'),
    ("csv", b'1,zzA,a,7\n2,"zzB,b,8'),
    ("csv", b"id,zzName,note,zzPay\n1,zzA,a,7\n"),
    ("csv header", b'zz1,zz2\r\n1,zzA,a,7\r\n2,"zz\r\n\r\nB",b,8\r\n3,zzC,c,13\r\n4,zzD,d,9\r\n'),
    ("csv header", b"id\n1,zzA,a,7\n1,zzB,b,8\n"),
    ("(format csv, header match)", b'id,"name",note,pay\n1,zzA,a,7\n'),
    ("(format csv, header match)", b"1,zzA,a,7\n"),
    ("(format csv, force_null (name, pay), force_not_null (name, note))", b'1,"",,""\n2,,"",\n'),
    ("(format csv, escape '\\')", b'1,"zz\\"\\\\\\A",a\\,7\n2,"zz""B",b,8\n'),
    ("(encoding win1252)", b"1\tzz\x80\\303\\251\t\xe9\t7\n"),
    ("csv where pay > 7 and name <> 'zzC'", b"1,zzA,a,7\n2,zzB,b,8\n3,zzC,c,9\n"),
    ("binary", binary([ONE, b"zzA", b"a", ONE])),
    ("binary", binary([ONE, b"zzA", b"a", ONE], [ONE, b"zzB", b"zzC"])),
    ("binary", binary([ONE, b"zzA", b"a", b"zzSeven"])),
    ("binary", binary([ONE, b"zzA", b"a", ONE])[:-2]),
]


@pytest.mark.parametrize("extended", [False, True], ids=["simple", "extended"])
def test_odd_and_bad_files(both, server_log, extended):
    for seed, (options, data) in enumerate(FILES):
        both.send("begin")
        both.copy_in(f"copy c from stdin {options}", data, seed=seed, extended=extended)
        both.send(ALL)
        both.send("rollback")
    assert "zz" not in server_log()


@pytest.mark.parametrize("options", ["", "csv", "(format csv, escape '\\')"])
def test_seeded_lines_are_split_as_the_server_splits_them(both, options):
    rng = random.Random(options)
    parts = [b"a", b"n", b"N", b"1", b"\\", b'"', b'""', b",", b"\t", b"\n", b"\n", b"\r"]
    both.send(f"create table w (a enc_text, b {'enc_text' if options else 'text'})")
    for seed in range(150):
        data = b"".join(rng.choices(parts, k=rng.randrange(6))).join((b"x", b"," if options else b"\t"))
        data += b"".join(rng.choices(parts, k=rng.randrange(6)))
        both.copy_in(f"copy w from stdin {options}", data, seed=seed)
    assert both.copy_out("copy w to stdout").count(b"\n") > 20


def test_a_copy_in_a_script_and_one_that_the_application_ends(both, server_log):
    script = "truncate c; copy c (pay, id) from stdin (freeze); copy c to stdout"
    assert (b"d", b"1\t\\N\t\\N\t7\n") in both.copy_in(script, b"7\t1\n")
    assert failed(both.copy_in(script, b"8\t2\n13\t3\n"))
    for extended in (False, True):
        assert failed(
            both.copy_in("copy c (id) from stdin", b"", end=message(b"f", b"zz\0"), extended=extended)
        )
        assert failed(both.copy_in("copy c from stdin", b"", end=message(b"f", b"zz\0"), extended=extended))
    assert both.copy_out(ALL) == b"1\t\\N\t\\N\t7\n"
    assert "zz" not in server_log()


def test_type_modifiers(both, owner):
    both.send("create table w (fee enc_decimal(5, 2), code enc_text(3))")
    for data, fits in ((b"1.005\tab   \n", True), (b"999.995\ta\n", False), (b"1\tabcd\n", False)):
        assert failed(both.copy_in("copy w from stdin", data)) != fits
    assert failed(both.copy_in("copy w (code) from stdin binary", binary([b"abcd"])))
    assert both.copy_out("copy w to stdout") == b"1.01\tab \n"
    stored = owner.raw.execute("select fee from w", binary=True).pgresult.get_value(0, 0)
    assert Cipher(KEY).decrypt(stored).label == "w.fee"


def test_an_end_mark_in_csv_means_what_it_does_to_the_server(both):
    """From PostgreSQL 18 on, it is a value."""
    both.send("create table w (name enc_text)")
    assert not failed(both.copy_in("copy w from stdin csv", b"zzA\n\\.\nzzB\n"))
    assert both.copy_out("copy w to stdout") in (b"zzA\n", b"zzA\n\\\\.\nzzB\n")


def test_wrong_statements(both, plain_address):
    # The proxy gives the SQLSTATE of PostgreSQL 15 for this one, and 18 has another.
    with psycopg.connect(plain_address) as plain:
        as_of_15 = ["csv null ','"] if plain.info.server_version < 160_000 else []
    for rest in (
        *(
            "(format json)",
            "(nonsense)",
            "(null '', null '')",
            "(delimiter 'ab')",
            "(delimiter 'a')",
            "(quote 'q')",
        ),
        *("(format binary, header)", "(format binary, null '')", "(header 2)", "(encoding 'none')", "(null)"),
        *("csv quote ','", *as_of_15, "csv force quote name"),
    ):
        assert failed(both.copy_in(f"copy c from stdin {rest}", b""))
    assert failed(both.copy_in("copy c (pay) from stdin (format csv, force_null (name))", b""))
    for statement in ("nowhere to stdout", "c (nobody) to stdout", "c to stdout (header match)"):
        assert failed(both.send(f"copy {statement}"))


def test_refusals(address, both, server_log, tmp_path):
    both.send("create table w (list enc_int4[])")
    with psycopg.connect(address, autocommit=True) as connection:
        for statement in (f"copy c to '{tmp_path}/rows'", "copy c from program 'true'"):
            with pytest.raises(psycopg.NotSupportedError, match="file or a program"):
                connection.execute(statement)
        for table, data, cause in (("w", '"{7}"', "array"), ("c", '1,A,5" disk,7\n2,zzB,3" disk,8', "stray")):
            copying = connection.cursor().copy(f"copy {table} from stdin csv")
            with pytest.raises(psycopg.Error, match=cause), copying as copy:
                copy.write(data)
    assert "zz" not in server_log()


def test_a_row_that_never_ends_is_refused():
    lines = Lines(Options.of({"format": "csv"}, (), is_from=True), 15)
    with pytest.raises(Refused, match="longer than 64 MiB"):
        for piece in (b'"', *[b"x\n" * (1 << 19)] * 65):
            assert not list(lines.rows(piece, is_last=False))


def test_psql_sends_a_spreadsheets_file(address, both, tmp_path):
    rows = "".join(f'{at},"zz{at}, é",{"n" * 900},{-at}\r\n' for at in range(3000))
    (tmp_path / "in.csv").write_bytes(rows.encode("utf-8-sig"))
    commands = ["-c", "\\copy c from in.csv csv", "-c", "\\copy (select * from c order by id) to out.csv csv"]
    subprocess.run(
        [program("psql"), "-X", address + "&client_encoding=UTF8", *commands], cwd=tmp_path, check=True
    )
    assert (tmp_path / "out.csv").read_bytes() == rows.replace("\r", "").encode()
