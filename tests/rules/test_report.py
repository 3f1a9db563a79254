import csv
import json
from html.parser import HTMLParser

import pytest

from opreplay.report import (
    Accuracy,
    ArgumentRow,
    Bits,
    Figure,
    OperatorRow,
    Positions,
    Reason,
    Report,
    Totals,
    Withheld,
    print_summary,
    wording,
    write_report,
)
from opreplay_runtime.errors import BadInput
from opreplay_runtime.types import Type

HOSTILE = '=<script>"x"</script>\x1b[31m[bold]{{7*7}}'


@pytest.fixture
def report():
    conflict = Withheld(Reason.MASK_CONFLICT, 2, True, HOSTILE, HOSTILE)
    first = ArgumentRow(
        *("like", 0, HOSTILE, Type.TEXT, "pseudonym"),
        name=HOSTILE,
        released=8,
        withheld=(conflict,),
        not_preferred=3,
        boundary_would_release=1,
        path_bits=Bits(16, 4),
        fewest_candidates=Figure(10),
        positions=Positions((8, 8), (8, 0), (0, 0), (0, 1)),
    )
    second = ArgumentRow(
        *("eq", 1, HOSTILE, Type.TEXT, "pseudonym"),
        released=2,
        withheld=(conflict,),
        path_bits=Bits(4, 2.01, Accuracy.BOUND),
        fewest_candidates=Figure(12, Accuracy.ESTIMATE),
        positions=Positions((2, 2, 2), (0, 0, 0), (2, 2, 2), (0, 0, 0)),
    )
    operators = [
        OperatorRow(name, "embedded", released, {Reason.MASK_CONFLICT: 2}, {"search": 1})
        for name, released in (("like", 8), (HOSTILE, 2))
    ]
    return Report(Totals(14, 14, 10, 4, 2, 0, 0.1), operators, [first, second], {"log": HOSTILE})


def test_json_merges_a_column_s_arguments_and_keeps_the_weakest_accuracy(report, tmp_path):
    write_report(report, tmp_path / "r.json")
    data = json.loads((tmp_path / "r.json").read_text())
    (column,) = data["columns"]
    assert (data["withheld"], column["label"], column["released"]) == ({"mask-conflict": 4}, HOSTILE, 10)
    assert [each["calls"] for each in column["withheld"]] == [4]
    assert column["path_bits"] == {"total": 20, "most": 4, "accuracy": "bound"}
    assert column["fewest_candidates_log2"] == {"value": 10, "accuracy": "estimate"}
    assert column["positions"]["present"] == [10, 10, 2]


def test_the_page_holds_users_text_as_text_and_fetches_nothing(report, tmp_path):
    write_report(report, tmp_path / "r.HTML")
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "r.HTML").read_text())
    assert not [tag for tag, attributes in tags if tag == "script" or {"src", "href"} & set(attributes)]
    assert HOSTILE.replace("\x1b", "\\x1b") in texts and "\x1b" not in "".join(texts)
    assert ("i", {"class": "pinned", "style": "height:10.0%"}) in tags


def test_no_csv_cell_is_a_formula(report, tmp_path):
    write_report(report, tmp_path / "r.csv")
    first, second = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert first["label"].startswith("'=<script>") and first["mask-conflict"] == "2"
    assert (first["type"], second["path_bits_accuracy"]) == ("text", "bound")


def test_the_summary_spells_out_control_characters(report, capsys):
    print_summary(report)
    out, err = capsys.readouterr()
    assert not out and "\x1b" not in err and "\\x1b[31m[bold]" in err
    assert "10 released (71.43%), 4 withheld" in err and "3 exceptions" in err and '["boundary"]' in err


def test_a_report_is_private_and_its_ending_must_be_known(report, tmp_path):
    write_report(report, tmp_path / "r.json")
    assert (tmp_path / "r.json").stat().st_mode & 0o777 == 0o600
    with pytest.raises(BadInput, match="which kind"):
        write_report(report, tmp_path / "r.txt")


def test_rounding_never_flatters():
    assert wording.bits(2.01, Accuracy.BOUND) == "≤2.1"
    assert wording.candidates(Figure(3.9, Accuracy.BOUND)) == "≥14"
    assert (wording.share(999_999, 10**6), wording.share(1, 10**6)) == ("99.99%", "0.01%")
