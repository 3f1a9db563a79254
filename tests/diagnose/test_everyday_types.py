"""A failure that depends on a bool, an int2, a bytea, a timestamptz or a uuid goes from the log to gdb."""

import re
from uuid import UUID

import pytest

from opreplay import api
from support.anonymizing import anonymized
from support.cli import opreplay
from support.debugger import debug
from support.diagnosing import diagnosed, stand_ins, symptoms, verdicts, write_oracle

pytestmark = pytest.mark.slow

SOURCE = """
op_status admit(bool active, int16_t floor, op_bytea photo, op_timestamptz seen, op_uuid id, int32_t *out) {
    if (active & (floor > 9) & (photo.len > 1) & (seen > 0))
        *out = 100 / ((id.bytes[6] >> 4 ^ 7) | (photo.data[0] ^ 0xFF));
    return OP_OK;
}
op_status reversed(op_uuid id, op_uuid *out) {
    for (int i = 0; i < 16; i++) out->bytes[i] = id.bytes[15 - i];
    if (id.bytes[0] > 0xE0) out->bytes[15] = 0;
    return OP_OK;
}
op_status hour_of(op_timestamptz seen, int16_t *out) {
    *out = (int16_t)(seen / 3600000000 % 24);
    return OP_OK;
}
op_status inverted(op_bytea a, op_bytea_buf *out) {
    for (; out->len < a.len; out->len++) out->data[out->len] = ~a.data[out->len];
    return OP_OK;
}
"""
ID = "f18f2c3a-9b1d-7e44-8a55-0123456789ab"
SECRET = [True, 1234, {"hex": "ffd8e0104a464946"}, "2024-03-31T01:30:00+00:00", ID]
LABELS = ["t.active", "t.floor", "t.photo", "t.seen", "t.id"]


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


def test_a_fault_gets_a_stand_in_that_gdb_prints(pack, tmp_path):
    found = diagnosed(tmp_path, pack, [("admit", SECRET, LABELS)])
    assert symptoms(found) == [("admit", "integer-divide-by-zero", 1, "symptom")]
    assert verdicts(found.bundle) == {"as-recorded": 1}
    _, _, photo, seen, id_ = stand_ins(found)[0]
    assert (photo["hex"][:2], id_[14]) == ("ff", "7")
    assert id_ != ID and photo != SECRET[2] and seen != SECRET[3]
    printed = debug(found.bundle, ["output photo", "output seen", "output id"])[1:]
    assert [each.split()[0] for each in printed] == [f"\\x{photo['hex']}", seen, id_]
    assert re.search(r"photo\[0\] +\S*0xff", debug(found.bundle, ["opreplay why"])[1])
    assert id_ in opreplay("show", found.bundle).stdout
    assert "division by zero" in opreplay("run", found.bundle, "--sanitize", status=None).stdout


@pytest.mark.parametrize("kind", ["python", "sql"])
def test_oracles_take_and_give_them(pack, tmp_path, kind):
    python = """
        from datetime import UTC
        from uuid import UUID
        def reversed(id): return UUID(bytes=id.bytes[::-1])
        def hour_of(seen): return seen.astimezone(UTC).hour
        def inverted(a): return bytes(255 - byte for byte in a)
    """
    sql = """
        BYTES = "string_agg(substr(uuid_send($1), i, 1), '' ORDER BY i DESC) FROM generate_series(1, 16) i"
        SQL = {
            "reversed": f"encode((SELECT {BYTES}), 'hex')::uuid",
            "hour_of": "extract(hour FROM $1 AT TIME ZONE 'UTC')::int2",
        }
    """
    calls = [
        *(("reversed", [id_], ["t.id"]) for id_ in (ID, str(UUID(int=77)))),
        *(("hour_of", [seen], ["t.seen"]) for seen in ("1987-06-05T04:03:02+02:00", SECRET[3])),
        ("inverted", [SECRET[2]], ["t.photo"]),
    ]
    found = diagnosed(tmp_path, pack, calls, write_oracle(tmp_path, python if kind == "python" else sql))
    assert sorted((each.op, each.calls) for each in found.symptoms) == [("hour_of", 1), ("reversed", 1)]
    assert verdicts(found.bundle) == {"as-recorded": 2}


def test_stand_ins_obey_their_rules(pack, tmp_path):
    rules = """
        [columns]
        "t.active" = { rule = "public" }
        "t.floor" = { rule = "bucket", size = 1000 }
        "t.seen" = { rule = "truncate", unit = "year", min = 1900-01-01, max = 2099-12-31T00:00:00+01:00 }
        "t.id" = { rule = "pseudonym" }
    """
    other = [True, 1500, {"hex": "0102030405060708"}, "2024-07-01T00:00:00+02:00", ID]
    done = anonymized(
        tmp_path, pack, [("admit", other, LABELS)] * 2 + [("inverted", other[2:3], ["t.photo"])], rules
    )
    assert done.reasons == {}
    active, floor, photo, seen, id_ = done.args[0]
    assert (active, floor // 1000, seen) == (True, 1, "2024-01-01T00:00:00+00:00")
    assert len(photo["hex"]) == 16 and photo != other[2]
    assert UUID(id_) != UUID(ID) and done.args[1][4] == id_
    assert api.run(done.path, ops=pack.folder).verdicts["as-recorded"] == 3


def test_sorted_uuids_are_released_with_none_of_their_values(shipped_pack, tmp_path):
    ids = [str(UUID(int=7**power % 2**128)) for power in range(60, 66)]
    calls = [
        (op, [a, b], ["t.id", "t.id"]) for op in ("uuid_cmp", "uuid_eq") for a in ids for b in ids if a != b
    ]
    done = anonymized(tmp_path, shipped_pack, [*calls, ("uuid_to_text", [ID], ["t.id"])])
    assert done.reasons == {}
    assert not {ID, *ids} & {each for arguments in done.args.values() for each in arguments}
