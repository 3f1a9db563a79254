import csv
import json
import math
from html.parser import HTMLParser

import pytest

from opreplay.report import (
    Accuracy,
    Alone,
    Answers,
    ArgumentRow,
    Bits,
    Exposure,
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
    exposure = Exposure(HOSTILE, Type.TEXT, False, 10, 4, public_answers=Answers(14, 4), alone=Alone(3, 9, 4))
    totals = Totals(14, 14, 10, 4, 2, 0, 0.1)
    return Report(totals, operators, [first, second], {"log": HOSTILE}, exposures=[exposure])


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


def test_a_sample_is_marked_in_every_form(report, tmp_path, capsys):
    print_summary(report)
    for ending in ("html", "json", "csv"):
        write_report(report, tmp_path / f"r.{ending}")
    assert "3 of 9 sampled from ~36" in capsys.readouterr().err
    assert "3 of 9 sampled from ~36" in (tmp_path / "r.html").read_text()
    (column,) = json.loads((tmp_path / "r.json").read_text())["whole_log"]
    assert column["alone"] == {"alone": 3, "values": 9, "one_in": 4, "accuracy": "estimate"}
    row = next(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert (row["alone"], row["values_one_in"], row["alone_accuracy"]) == ("3", "4", "estimate")


@pytest.mark.parametrize(
    ("fewest", "accuracy", "shown"),
    [
        (10, Accuracy.BOUND, "at least 10"),
        (16, Accuracy.BOUND, "at least 16"),
        (10, Accuracy.EXACT, "at least 10"),
        (10.3, Accuracy.ESTIMATE, "at least 10"),
        (40, Accuracy.ESTIMATE, "~40"),
    ],
)
def test_a_proven_floor_is_not_shown_as_an_estimate(fewest, accuracy, shown):
    low, high = (
        ArgumentRow("op", 0, "t.a", Type.INT4, "hide", fewest_candidates=figure, min_candidates=10)
        for figure in (Figure(math.log2(fewest), accuracy), Figure(30, Accuracy.ESTIMATE))
    )
    assert {wording.candidates(row.fewest_candidates) for row in (low + high, high + low)} == {shown}


def test_rounding_never_flatters():
    assert wording.bits(2.01, Accuracy.BOUND) == "≤2.1"
    assert wording.candidates(Figure(3.9, Accuracy.BOUND)) == "at least 14"
    assert (wording.share(999_999, 10**6), wording.share(1, 10**6)) == ("99.99%", "0.01%")
