"""What the summary and the report say of an output of calls as a whole."""

import csv
import json
import random
from collections import Counter, defaultdict

import psutil
import pytest

from opreplay import api
from opreplay.anonymize import Settings, anonymize
from opreplay.report import Alone, verdict, wording
from opreplay_rules import load_rules
from opreplay_runtime.errors import BadInput
from opreplay_solver.pool import LocalPool
from support import native
from support.anonymizing import anonymized
from support.cli import opreplay
from support.logs import KEY, key_file, record_calls
from support.readers import warned

AGE_AND_CONSTANT = ["t.age", "t.age:constant"]
PUBLIC_CONSTANTS = '[columns]\n"*:*" = "public"'


def test_every_form_of_the_report_has_the_verdict_and_the_warnings(tmp_path, shipped_pack):
    calls = [("int4_eq", [age, 40], AGE_AND_CONSTANT) for age in (17, 30, 40)]
    calls.append(("int4_cmp", [17, 30], ["t.age", "t.age"]))
    record_calls(shipped_pack, calls, tmp_path / "ages.log")
    (tmp_path / "r.toml").write_text(PUBLIC_CONSTANTS)
    command = [
        "anonymize",
        "ages.log",
        "--ops",
        shipped_pack.folder,
        "--key",
        key_file(tmp_path),
        "-o",
        "out",
    ]
    for ending in ("html", "json", "csv"):
        summary = opreplay(*command, "--rules", "r.toml", "--report", f"r.{ending}", cwd=tmp_path).stderr

    data, page = json.loads((tmp_path / "r.json").read_text()), (tmp_path / "r.html").read_text()
    headline = summary.splitlines()[0]
    assert headline.startswith("Not anonymous") and headline == data["verdict"] and headline in page
    assert all(name in headline for name in ("ages.log", "r.toml", shipped_pack.digest[:12], "3 of 3"))
    kinds = ["tied-to-rows", "order", "answers-to-public"]
    assert [(each["kind"], each["columns"]) for each in data["warnings"]] == [
        (kind, ["t.age"]) for kind in kinds
    ]
    for each in data["warnings"]:
        assert f"warning: {each['text']}\n" in summary
        assert each["text"].replace("`", "").replace("'", "&#39;") in page
    assert "opreplay diagnose" in summary and "--unlinked" in summary and "left 1 gap" in summary
    assert "candidates in one call" in summary and "candidates in one call" in page
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert {(row["label"], row["alone"], row["warnings"], row["verdict"]) for row in rows} == {
        ("t.age", "3", " ".join(kinds), headline),
        ("t.age:constant", "", "", headline),
    }


@pytest.mark.parametrize(
    ("op", "columns", "rules", "kinds"),
    [
        ("int4_add", ["t.a", "t.a"], "", []),
        ("int4_add", ["t.a", "t.a:constant"], PUBLIC_CONSTANTS, []),
        ("int4_lt", ["t.a", "t.a"], "", ["order"]),
        ("int4_ne", ["t.a", "t.a"], "", ["equality"]),
        ("int4_lt", ["t.a:constant", "t.a"], PUBLIC_CONSTANTS, ["answers-to-public"]),
        ("int4_lt", ["t.a", "constant"], "", ["answers-to-hidden"]),
        ("int4_lt", ["t.a", "t.a"], '[columns]\n"t.a" = "public"', ["public-values"]),
    ],
)
def test_each_kind_of_call_gets_its_own_warning(tmp_path, shipped_pack, op, columns, rules, kinds):
    result = anonymized(tmp_path, shipped_pack, [(op, [a, 50], columns) for a in (1, 99)], rules)
    assert warned(result.report) == {kind: {"t.a"} for kind in ["tied-to-rows", *kinds]}


@pytest.mark.parametrize(("op", "kind"), [("int4_lt", "order"), ("int4_eq", "equality")])
def test_comparing_two_columns_gets_a_warning_for_both(tmp_path, shipped_pack, op, kind):
    result = anonymized(tmp_path, shipped_pack, [(op, [a, 50], ["t.a", "u.b"]) for a in (1, 99)])
    assert warned(result.report) == {"tied-to-rows": {"t.a", "u.b"}, kind: {"t.a", "u.b"}}


@pytest.mark.parametrize(
    ("other", "entry", "begins"),
    [
        ("T.AGE", "", "Not anonymous"),
        ("t.years", '"t.years" = { formerly = ["t.age"] }', "Not anonymous"),
        ("u.age", '"u.*" = { formerly = ["t.*"] }', "Not anonymous"),
        ("t.years", '"t.*" = "hide"', "Single calls"),
    ],
)
def test_two_labels_of_one_column_are_not_single_calls(tmp_path, shipped_pack, other, entry, begins):
    calls = [("int4_abs", [39], [label]) for label in ("t.age", other)]
    report = anonymized(tmp_path, shipped_pack, calls, f"[columns]\n{entry}").report
    assert verdict.headline(report).startswith(begins)


def test_values_without_labels_are_taken_for_rows(tmp_path, shipped_pack):
    result = anonymized(tmp_path, shipped_pack, [("int4_abs", [a], [None]) for a in (1, 99)])
    assert warned(result.report) == {"tied-to-rows": {"constant"}}


def test_one_call_or_an_empty_output_gets_no_warning(tmp_path, shipped_pack):
    one = anonymized(tmp_path, shipped_pack, [("int4_lt", [1, 2], ["t.a", "t.a"])]).report
    none = anonymized(
        tmp_path, shipped_pack, [("int4_eq", [7, 7], AGE_AND_CONSTANT)] * 2, PUBLIC_CONSTANTS
    ).report
    assert not warned(one) and verdict.headline(one).startswith("Single calls")
    assert not warned(none) and verdict.headline(none).startswith("Nothing is released")


@pytest.mark.parametrize(("op", "equal"), [("lt", 0), ("ge", 0), ("eq", 1), ("ne", 1), ("cmp", 1)])
def test_only_a_test_for_equality_compares_equal(tmp_path, shipped_pack, op, equal):
    calls = [(f"int4_{op}", [age, 40], AGE_AND_CONSTANT) for age in (30, 40)]
    report = anonymized(tmp_path, shipped_pack, calls, PUBLIC_CONSTANTS).report
    assert sum(row.equal_to_public for row in report.arguments) == equal
    assert sum("compared equal" in remark for remark in wording.remarks(report)) == equal


class Saved(dict):
    def load(self, chunk):
        return self.get(chunk.number)

    def save(self, chunk, finished):
        self[chunk.number] = finished


class CountingPool(LocalPool):
    batches = 0

    def solve(self, batches):
        CountingPool.batches += len(batches)
        return super().solve(batches)


@pytest.fixture(scope="module")
def words(tmp_path_factory, shipped_pack):
    """A log of many chunks, and the count that the definition gives."""
    generator = random.Random(3)
    texts = ["".join(generator.choices("abcde", k=5)) for _ in range(150)]
    calls = [("text_like", [text, f"%{letter}%"]) for letter in "abc" for text in texts]
    generator.shuffle(calls)
    footprints = defaultdict(set)
    for op, (text, pattern) in calls:
        footprints[text].add((pattern, native.call(shipped_pack, op, text, pattern).path))
    crowds = Counter(map(frozenset, footprints.values()))
    expected = Alone(sum(size == 1 for size in crowds.values()), len(footprints))
    assert 0 < expected.alone < expected.values
    labelled = [(*call, ["t.word", "t.word:pattern"]) for call in calls]
    return record_calls(
        shipped_pack, labelled, tmp_path_factory.mktemp("words") / "log", chunk_calls=40
    ).path, expected


@pytest.mark.parametrize("jobs", [1, 3])
def test_alone_follows_its_definition_with_withheld_calls_and_any_jobs(tmp_path, shipped_pack, words, jobs):
    log, expected = words
    report = anonymized(
        tmp_path, shipped_pack, log, f"{PUBLIC_CONSTANTS}\n[defaults]\nmax_pinned = 0", jobs=jobs
    ).report
    assert report.totals.withheld and [column.alone for column in report.exposures] == [expected]


def test_a_resumed_run_counts_the_same_and_solves_nothing(tmp_path, shipped_pack, words):
    (log, expected), saved = words, Saved()
    (tmp_path / "rules.toml").write_text(PUBLIC_CONSTANTS)
    settings = Settings(rules=load_rules(tmp_path / "rules.toml"), jobs=2, cache=None)
    first = anonymize(log, shipped_pack, KEY, tmp_path / "out", settings, checkpoints=saved)
    again = anonymize(
        log, shipped_pack, KEY, tmp_path / "out", settings, checkpoints=saved, make_pool=CountingPool
    )
    assert again.exposures == first.exposures and again.exposures[0].alone == expected
    assert CountingPool.batches == 0


def test_a_value_that_allow_releases_is_alone_also_after_resuming(tmp_path, pack_of):
    pack = pack_of("op_status small(uint32_t a, bool *out) { *out = a < 4; return OP_OK; }")
    log = record_calls(pack, [("small", [a]) for a in (1, 2, 3, 50, 60)], tmp_path / "log").path
    (tmp_path / "rules.toml").write_text("[defaults]\nallow = [1]")
    settings, saved = Settings(rules=load_rules(tmp_path / "rules.toml"), jobs=1, cache=None), Saved()
    for _ in range(2):
        report = anonymize(log, pack, KEY, tmp_path / "out", settings, checkpoints=saved)
        assert report.exposures[0].alone == Alone(1, 5)


def test_saved_chunks_hold_nothing_of_the_values(tmp_path, shipped_pack):
    """Two logs with the same footprints but other values, and other counts of them, save the same bytes."""
    saved = [Saved(), Saved()]
    for ages, checkpoints in zip([(1, 2, 3), (7, 7, 7)], saved, strict=True):
        log = record_calls(shipped_pack, [("int4_lt", [age, 50]) for age in ages], tmp_path / "log").path
        anonymize(
            log, shipped_pack, KEY, tmp_path / "out", Settings(jobs=1, cache=None), checkpoints=checkpoints
        )
    assert saved[0] and saved[0] == saved[1]


@pytest.mark.parametrize("fatal_chunk", [3, 12])
def test_a_tracer_that_dies_takes_no_values_with_it(tmp_path, shipped_pack, words, fatal_chunk):
    log, expected = words
    (tmp_path / "rules.toml").write_text(PUBLIC_CONSTANTS)
    settings = Settings(rules=load_rules(tmp_path / "rules.toml"), jobs=1, cache=None)
    others, killed = set(psutil.Process().children()), []

    class Killing(Saved):
        def save(self, chunk, finished):
            super().save(chunk, finished)
            for child in set(psutil.Process().children()) - others if len(self) == fatal_chunk else ():
                if child.name() == "opreplay-tracer":
                    child.kill()
                    killed.append(child)

    report = anonymize(log, shipped_pack, KEY, tmp_path / "out", settings, checkpoints=Killing())
    assert killed and report.exposures[0].alone == expected


@pytest.mark.parametrize(
    ("outer", "inner", "place"),
    [
        ('forbid = ["calls"]\ninclude = ["inner.toml"]', "forbid = []", "outer.toml:1"),
        ('forbid = []\ninclude = ["inner.toml", "tpch"]', '\nforbid = "Calls"', "inner.toml:2"),
    ],
)
def test_no_other_rule_file_lifts_a_ban_on_calls(tmp_path, shipped_pack, outer, inner, place):
    (tmp_path / "outer.toml").write_text(outer)
    (tmp_path / "inner.toml").write_text(inner)
    log = record_calls(shipped_pack, [("int4_abs", [5])], tmp_path / "log").path
    with pytest.raises(BadInput, match=f"{place}: the rules forbid") as refusal:
        api.anonymize(
            log,
            tmp_path / "out",
            ops=shipped_pack.folder,
            key=key_file(tmp_path),
            rules=tmp_path / "outer.toml",
        )
    assert "--unlinked" in refusal.value.hint and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text",
    [
        'forbid = ["call"]',
        "forbid = true",
        '[defaults]\nforbid = ["calls"]',
        '[columns]\nforbid = "calls"',
        '[columns]\nforbid = ["calls"]',
    ],
)
def test_a_misspelt_or_misplaced_ban_is_an_error(tmp_path, text):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(BadInput, match=r"rules\.toml:\d: "):
        load_rules(tmp_path / "rules.toml")
