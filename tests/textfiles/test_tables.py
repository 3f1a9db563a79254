import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opreplay_runtime.errors import BadInput
from opreplay_runtime.textfiles import CellParser, Column, CsvOptions, read_table, read_text
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue, decode

COLUMNS = [Column("full_name"), Column("pay", Type.DECIMAL), Column("since", Type.DATE)]
CLEAN = "full_name,pay,since\nZoë,1234.50,2024-02-01\nAl,-0.125,2023-12-31\n"
ROWS = [["Zoë", "1234.50", "2024-02-01"], ["Al", "-0.125", "2023-12-31"]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def read(content, columns=COLUMNS, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = read_table(path, columns, CsvOptions(**options))
        return [
            [None if v is None else decode(c.type, v) for c, v in zip(table.columns, values, strict=True)]
            for _, values in table.rows
        ]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,\n", ",\n", "\r\r\n")),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", ", ")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.partition("\n")[2],
        CLEAN.rstrip(),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Pay, 2024 "final"\n\n' + CLEAN,
        "Payroll,,\n,,\n" + CLEAN,
        'SINCE,Full Name,Pay\n01/02/2024,"Zoë","1,234.50"\n31/12/2023,Al,−.125\n',
        "full_name;pay;since\nZoë;1.234,50;1.2.2024\nAl;-0,125;Dec 31st, 2023\n",
    ],
)
def test_saved_forms_read_alike(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), ":2: the line is not valid UTF-8"),
        (CLEAN + "secret,1,01/02/2024\n", ":4: .* day or the month first"),
        (CLEAN + "secret,1,13/02/2024\nx,1,02/13/2024\n", ":5: .* date order"),
        (CLEAN + 'secret,"1,5",2024-01-01\n', ":4: .* decimal mark"),
        ("full_name;pay;since\nsecret;1.234;2024-01-01\n", ":2: .* thousands separator"),
        (CLEAN + "secret,1,5,2024-01-01\n", ":4: expected 3 cells, found 4"),
        (CLEAN + "secret,1\n", ":4: expected 3 cells, found 2"),
        (CLEAN + '"secret,1,2024-01-01\n', ":4: a quote opens"),
        (CLEAN + '"a"secret,1,2024-01-01\n', ":4: cell 1 goes on"),
        (CLEAN + "x,secret,2024-01-01\n", ':4: the value in column "pay" is not a number'),
        (CLEAN + CLEAN, ":4: the header is repeated"),
        (CLEAN.replace("pay", "secret"), ":1: cell 2 of the header"),
        ("full_name,pay\n", ':1: the header has no column "since"'),
        ("x,secret,2024-01-01\n", ":1: found no header"),
        ("\n", "is empty"),
        (b"PK\x03\x04secret", "a workbook"),
    ],
)
def test_errors_name_the_line_and_never_the_value(read, content, message):
    with pytest.raises(BadInput, match=message) as caught:
        read(content)
    assert "secret" not in (caught.value.cause + caught.value.hint).replace("test_errors", "")


def test_options_settle_what_a_file_cannot(read):
    content = "Zoë;1.234;01/02/2024\n".encode("cp1252")
    assert read(content, encoding="cp1252", decimal=",", dates="mdy") == [["Zoë", "1234", "2024-01-02"]]


@pytest.mark.parametrize("marked", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_overrides_a_stated_encoding(read, marked):
    assert read(CLEAN.encode(marked), encoding="cp1252") == ROWS


def test_a_stated_encoding_overrides_a_guess(read):
    # In UTF-16-LE this title begins with a zero byte, as ASCII does in UTF-16-BE.
    assert read(("一\n" + CLEAN).encode("utf-16-le"), encoding="utf-16-le") == ROWS


@pytest.mark.parametrize("encoding", ["utf-16", "idna", "undefined", "hex"])
def test_an_encoding_that_does_not_fit_is_named(read, encoding):
    with pytest.raises(BadInput, match=encoding):
        read(CLEAN, encoding=encoding)


def test_numbers_above_a_header_are_not_dropped_as_a_title(read):
    with pytest.raises(BadInput, match=r":3: .* not a number"):
        read("1\n2\nn\n3\n", [Column("n", Type.INT4)])


def test_texts_alone_need_to_be_told_of_a_header(read):
    columns = [Column("a"), Column("b")]
    with pytest.raises(BadInput, match="no header"):
        read("x,y\na,b\n", columns)
    assert read("x,y\n1,2\n", columns, header=True) == [["1", "2"]]
    assert read("a,b\n", columns, header=False) == [["a", "b"]]


TEXTS = [Column("name"), Column("city", aliases=("town",))]
FIRST, SECOND = "name,city\nAnn,Oslo\n", "name,city\nBo,Rome\n"
BOTH = [["Ann", "Oslo"], ["Bo", "Rome"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("header", ["name,city", '"name","city"', "Name,CITY,"])
def test_joined_files_with_marks_read_as_one(read, encoding, header):
    files = (FIRST, "", SECOND.replace("name,city", header), "name,city\n", "")
    assert read("".join(f"\ufeff{each}" for each in files).encode(encoding), TEXTS) == BOTH


def test_joined_files_with_no_headers_lose_only_their_marks(read):
    assert read('\ufeffAnn,Oslo\n\ufeff"Bo",Rome\n', TEXTS, header=False) == BOTH


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *((FIRST + header, "header is repeated") for header in ("NAME, City", "town,name", '"name","city"')),
        ('"name","city"\nAnn,Oslo\n"name","city"\n', "header is repeated"),
        (FIRST + "\ufeffcity,name\nRome,Bo\n", "not with the same header"),
        (FIRST + "\ufeffBo,Rome\n", "not with the same header"),
        (FIRST + "Al,Bern\ufeff" + SECOND, "begins inside the line"),
        (FIRST.encode("utf-16") + SECOND.encode("utf-8-sig"), "another encoding"),
        (FIRST.encode("utf-16") + f"\ufeff{SECOND}".encode("utf-16-be"), "another encoding"),
        (FIRST.encode() + SECOND.encode("utf-16"), "not valid UTF-8"),
    ],
)
def test_a_doubtful_join_is_refused(read, content, cause):
    with pytest.raises(BadInput, match=f":3: .*{cause}"):
        read(content, TEXTS)


PEOPLE = [
    Column(name, type_, nullable=True, optional=True)
    for name, type_ in (("id", Type.INT4), ("name", Type.TEXT), ("pay", Type.DECIMAL))
]


@pytest.mark.parametrize("gap", ["", "\n", "\ufeff"])
@pytest.mark.parametrize(
    "first", ["name\nAnn\nAl\n", "1,Ann\n", "1,\n", "id;name\n1;Ann\n", "1;Ann\n", "id,nmae\n1,Ann\n"]
)
def test_a_short_first_file_is_not_dropped_as_titles(read, first, gap):
    with pytest.raises(BadInput, match=":1: the line stands above the header"):
        read(f"{first}{gap}id,name,pay\n3,Bo,1\n", PEOPLE)


@pytest.mark.parametrize("titles", ["Staff\nMarch 2024\n", "Pay,,\n", "Staff\nExported:,2024-03-01\n\n"])
def test_titles_are_skipped(read, titles):
    assert read(f"{titles}id,name\n3,Bo\n", PEOPLE) == [[3, "Bo"]]


def test_the_marks_of_excel_and_dos_are_not_rows(read):
    for content in ("name\r\nAnn\r\n\x1a", "name\nAnn\x1a"):
        assert read(content, PEOPLE) == [["Ann"]]
    for content in ("sep=;\nname\nsep=;\nBo\n", "name\nAnn\n\x1aname\nBo\n"):
        with pytest.raises(BadInput, match=r":3: .* another file begins"):
            read(content, PEOPLE)
    assert read('name\n"sep=;"\n"\x1a"', PEOPLE) == [["sep=;"], ["\x1a"]]


def test_a_marked_file_after_one_in_a_stated_encoding_is_refused(read):
    with pytest.raises(BadInput, match=r":3: .* another encoding"):
        read(FIRST.encode() + SECOND.encode("utf-8-sig"), TEXTS, encoding="cp1252")


def test_a_lone_column_is_checked_for_joins_too(read):
    assert read("\ufeffname\nAnn\n\ufeffname\nBo\n", TEXTS[:1]) == [["Ann"], ["Bo"]]
    with pytest.raises(BadInput, match=":2: another file begins"):
        read("name\nAnn\ufeffname\nBo\n", TEXTS[:1])


def test_data_that_looks_like_a_join_is_kept(read):
    rows = '"name",city\n"\ufeffname",city\nname,name\nAl,"x\n\ufeffname,city"\nA\ufeffl,Be\ufeffrn\n'
    assert read("name,city\n" + rows, TEXTS) == list(csv.reader(io.StringIO(rows)))
    assert read("a,b\nb,a\nA,B\n", [Column("a"), Column("b")]) == [["b", "a"], ["A", "B"]]


def test_null_differs_from_an_empty_text(read):
    columns = [Column("a", nullable=True), Column("b", Type.INT4, nullable=True)]
    assert read('a,b\n"",\n,1\n', columns) == [["", None], [None, 1]]
    assert read('a,b\nNA,NA\n"NA",1\n', columns, null="NA") == [[None, None], ["NA", 1]]
    assert read("a,b\n,\nx,1\n", columns, null="") == [[None, None], ["x", 1]]
    all_quoted = '"a","b"\n"x",""\n"","1"\n'
    assert read(all_quoted, columns, null='""') == [["x", None], [None, 1]]
    assert read(all_quoted, columns, null="") == [["x", None], ["", 1]]
    with pytest.raises(BadInput, match=r":3: .* quotes everything"):
        read(all_quoted, columns)
    with pytest.raises(BadInput, match=":2: the empty row"):
        read("a,b\n,\nx,1\n", columns)


@given(st.lists(st.tuples(*[st.text('ab,;"\r\n é')] * 2)), st.sampled_from(",;\t"))
def test_reads_what_the_csv_module_writes(read, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows([("x", "y"), *rows])
    assert read(text.getvalue(), [Column("x"), Column("y")]) == [list(row) for row in rows]


@pytest.mark.parametrize(
    ("type_", "cell", "value"),
    [
        (Type.INT4, "1 234 567", 1234567),
        (Type.INT4, "1'234", 1234),
        (Type.INT4, "+12.0", 12),
        (Type.INT4, "1,000", None),
        (Type.INT4, "1.000", None),
        (Type.INT4, "1_000", None),
        (Type.INT4, "2147483648", None),
        (Type.INT8, "1.2345E+04", 12345),
        (Type.INT8, "1.23457E+11", None),
        (Type.FLOAT8, "-inf", "-Infinity"),
        (Type.FLOAT8, "1,5E-3", 0.0015),
        (Type.FLOAT8, "1e999", None),
        (Type.DECIMAL, "12,34,56", None),
        (Type.DECIMAL, "5%", None),
        (Type.BOOL, "Yes", True),
        (Type.DATE, "20240131", "2024-01-31"),
        (Type.DATE, "2024/1/31 00:00:00", "2024-01-31"),
        (Type.DATE, "31-Jan-2024", "2024-01-31"),
        (Type.DATE, "31/01/24", None),
        (Type.DATE, "45322", None),
        (Type.DATE, "2023-02-29", None),
        (Type.DATE, "2024-01-31 10:00", None),
        (Type.TIMESTAMP, "1/31/2024 12:05 AM", "2024-01-31T00:05:00"),
        (Type.TIMESTAMP, "2024-01-31T23:59:59,5", "2024-01-31T23:59:59.500000"),
        (Type.TIMESTAMP, "2024-01-31T23:59:59Z", None),
    ],
)
def test_cells(type_, cell, value):
    if value is None:
        with pytest.raises(BadValue):
            CellParser().parse(type_, cell)
    else:
        assert decode(type_, CellParser().parse(type_, cell)) == value


@given(st.sampled_from(list(Type)), st.text("0123456789.,-/: eEtTamp'²٣"))
def test_any_cell_is_parsed_or_refused(type_, cell):
    try:
        decode(type_, CellParser().parse(type_, cell))
    except BadValue as error:
        assert len(cell) < 6 or cell not in str(error)


def test_whole_files(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_bytes("a = 'é'\r\nb = 2\r".encode("utf-16"))
    assert read_text(path) == "a = 'é'\nb = 2\n"
    with pytest.raises(BadInput, match="longer than 5"):
        read_text(path, limit=5)
    path.write_bytes(b"x" * (17 << 20))
    with pytest.raises(BadInput, match=":1: the line is longer"):
        read_text(path)


def test_bytes_are_read_as_other_databases_write_them():
    parse = CellParser().parse
    assert {parse(Type.BYTEA, cell) for cell in ("dead", "\\xDEAD", "0xDEAD")} == {b"\xde\xad"}
    with pytest.raises(BadValue, match="is not pairs of hex digits"):
        parse(Type.BYTEA, "123")


def test_a_named_zone_is_told_to_become_an_offset():
    with pytest.raises(BadValue, match=r"write it as 2024-01-31 23:59:59\+01:00"):
        CellParser().parse(Type.TIMESTAMPTZ, "2024-03-25 10:11:12 CET")
    assert CellParser().parse(Type.TIMESTAMPTZ, "2000-01-01 01:00:00+01:00") == bytes(8)
