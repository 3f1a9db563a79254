"""The table in docs/viewers.md: what each rule shows."""

import contextlib
from random import Random

import pytest

from opreplay_database.sql_types import SQL_TYPES
from opreplay_database.viewers.masks import Masks
from opreplay_enclave.cipher import Decrypted
from opreplay_rules.files import load_rules
from opreplay_rules.kinds import KINDS
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode, encode
from support.logs import KEY
from support.samples import sample


@pytest.fixture
def shown(tmp_path):
    def show(rule, type_name, *values, label="t.c"):
        (tmp_path / "rules.toml").write_text(f'[columns]\n"t.c" = {{ {rule} }}\n"*:*" = "public"\n')
        type_ = Type.named(type_name)
        with contextlib.closing(Masks(KEY, load_rules(tmp_path / "rules.toml"))) as masks:
            results = [masks.shown(Decrypted(type_, label, encode(type_, value)), "t.c") for value in values]
        return [None if each is None else decode(type_, each) for each in results]

    return show


@pytest.mark.parametrize(
    ("rule", "type_name", "values", "expected"),
    [
        ('rule = "hide", fallback = ["public"]', "int4", [1, 2], None),
        ('rule = "public"', "text", ["Zoë"], "Zoë"),
        ('rule = "constant", value = "n/a", pad = " "', "text", ["a", "a long text"], "n/a"),
        ('rule = "range", low = 18, high = 65', "int4", [3, 40, 99], 18),
        ('rule = "bucket", size = 1000', "int4", [12000, 12345, 12999], 12000),
        ('rule = "bucket", size = 10', "int8", [-1, -10], -10),
        ('rule = "bucket", size = 10', "float8", [10.0, 19.5], 10.0),
        ('rule = "bucket", size = 10', "decimal", ["10.00", "19.99"], "10.00"),
        ('rule = "bucket", size = 10, min = 0, max = 120', "int4", [121, -1], None),
        ('rule = "truncate", unit = "year"', "date", ["1985-01-01", "1985-12-10"], "1985-01-01"),
        (
            'rule = "substitute", table = { Boston = "USA", Reno = "USA" }, default = "?"',
            "text",
            ["Boston", "Reno"],
            "USA",
        ),
        ('rule = "partial", keep_last = 4', "text", ["555-010-9999", "44 20 7 9999"], "XXXXXXXX9999"),
        ('rule = "partial", keep_last = 4', "text", ["1234"], "XXXX"),
        ('rule = "partial", keep_first = 1, mask_first = 2, mask = "*"', "text", ["abcde", "azzzz"], "a**XX"),
        ('rule = "format"', "text", ["Ab-12", "Qz-97"], "Xx-00"),
        ('rule = "phone", keep_last = 2', "text", ["+1 (555) 0142"], "+0 (000) 0042"),
        ('rule = "card"', "text", ["4111 1111 1111 1234", "5500 0000 0000 1234"], "0000 0000 0000 1234"),
        ('rule = "email"', "text", ["ann@clinic.org", "b.o@travel.com"], "xxx@xxxxxx.xxx"),
        ('rule = "email", keep_domain = true', "text", ["ann@clinic.org"], "xxx@clinic.org"),
        ('rule = "partial", keep_last = 4', "int4", [123456], None),
        ('rule = "truncate", unit = "year"', "date", [2**31 - 1, -2_451_545], None),
        ('rule = "truncate", unit = "month"', "timestamptz", [2**63 - 1], None),
        ('rule = "truncate", unit = "hour"', "timestamp", [2**63 - 1], None),
        ('rule = "public"', "date", [2**31 - 1], 2**31 - 1),
    ],
)
def test_values_of_which_a_rule_keeps_the_same_look_alike(shown, rule, type_name, values, expected):
    assert list(map(str, shown(rule, type_name, *values))) == [str(expected)] * len(values)


def test_noise_and_pseudonyms_are_the_same_every_time(shown):
    values = range(1000, 1020)
    moved = shown('rule = "noise", interval = 50', "int4", *values)
    assert moved == shown('rule = "noise", interval = 50', "int4", *values)
    offsets = {after - before for before, after in zip(values, moved, strict=True)}
    assert len(offsets) > 10 and max(map(abs, offsets)) <= 50
    ann, bob, again = shown('rule = "pseudonym"', "text", "Annabel", "Roberto", "Annabel")
    assert ann == again and len({ann, bob, "Annabel", "Roberto"}) == 4 and len(ann) == len("Annabel")


@pytest.mark.parametrize("type_", SQL_TYPES, ids=str)
def test_every_mask_is_a_value_of_its_type(shown, type_):
    random = Random(str(type_))
    values = [sample(random, type_) for _ in range(50)]
    public = shown('rule = "public"', str(type_), *values)
    assert [encode(type_, each) for each in public] == [encode(type_, each) for each in values]
    keys = {
        "pseudonym": "",
        "bucket": ", size = 100",
        "truncate": ', unit = "month"',
        "noise": ', interval = "9 days"' if type_.is_moment else ", ratio = 0.1",
        "partial": ", keep_first = 1",
        "format": "",
    }
    for rule in (rule for rule in keys if type_ in KINDS[rule].types):
        masks = shown(f'rule = "{rule}"{keys[rule]}', str(type_), *values)
        assert any(mask not in (None, value) for mask, value in zip(masks, public, strict=True))


@pytest.mark.parametrize("label", ["t.other", "=t.c", "t.c:value", "constant:value"])
def test_what_is_not_a_columns_own_value_is_hidden(shown, label):
    assert shown('rule = "public"', "int4", 1, label=label) == [None]
