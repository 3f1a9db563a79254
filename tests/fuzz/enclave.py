"""Fuzzes the enclave's parsers under libFuzzer, ASan and UBSan. Inputs that crash one are saved in build/fuzz.

PYTHONPATH=tests .venv/bin/python -P tests/fuzz/enclave.py log|ciphertext|requests SECONDS
"""

import os
import struct
import subprocess
import sys
from hashlib import sha256
from random import Random

import zstandard

from fuzz.workbench import BUILD, ROOT
from opreplay.build import build_pack
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.keys import Key
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode
from opreplay_runtime.wire import Writer
from support.logs import record_calls
from support.samples import sample, sample_arguments

KEY = Key(b"k" * 32)
HEADER_SIZE, SIGNED_SIZE, HEAD_SIZE = 244, 149, 214


def ciphertext(type_, random):
    label = random.choice(["t.a", "t.a:pattern", "=t.a+t.b"])
    return Cipher(KEY).encrypt(type_, label, encode(type_, sample(random, type_)))


def ciphertext_seeds(pack, work, random):
    return [ciphertext(type_, random) for type_ in (Type.INT4, Type.DECIMAL, Type.TEXT, Type.DATE)]


def log_seeds(pack, work, random):
    operators = random.sample(list(pack.operators.values()), 9)
    calls = [(each.name, sample_arguments(random, each)) for each in operators]
    log = record_calls(pack, calls, work / "log", KEY, chunk_calls=3)
    log.prune([0], KEY, "someone")
    data = log.path.read_bytes()
    yield b"\0" + data
    unsigned, at = Writer().byte(2), HEADER_SIZE
    while at < len(data):
        head, erased = data[at : at + HEAD_SIZE], data[at + HEAD_SIZE - 1] == ord("x")
        calls, body_size, summary_size = struct.unpack_from("<17xI56xI32xI", head)
        at += HEAD_SIZE
        payload = b"" if erased else data[at : at + body_size + summary_size]
        at += len(payload)
        body, summary = payload[:body_size], payload[body_size:]
        unsigned.raw(head[:SIGNED_SIZE]).raw(head[-1:]).blob(body).blob(summary)
        if body:
            sealed = int.from_bytes(body[-4:], "little")
            tables, records = zstandard.decompress(summary), zstandard.decompress(body[sealed:-4])
            yield bytes(Writer().byte(1).number(calls).blob(tables).blob(records).raw(body[:sealed]))
    yield bytes(unsigned)


def requests_seeds(pack, work, random):
    def values(*types):
        return b"".join(
            struct.pack("<I", len(each)) + each for each in (ciphertext(t, random) for t in types)
        )

    def number(name):
        return struct.pack("<I", pack.operators[name].index if name else len(pack.operators))

    requests = [b"h" + bytes(32), b"p" + bytes(32), b"t" + bytes(36), b"oint4_add", b"qSELECT 1"]
    requests += [
        b"f" + number("int4_max") + values(*[Type.INT4] * 4),
        b"c" + number("") + values(Type.DECIMAL),
        b"b" + number("int4_div") + values(*[Type.INT4] * 6),
        b"b" + number("text_like") + values(*[Type.TEXT] * 2) * 3,
    ]
    requests += [b"n" + bytes(8) + values(Type.INT8)]
    requests += [b"e" + struct.pack("<qIII", -1, 1, Type.INT4, 9) + b"t.a:plain" + bytes(4)]
    for name in ("int4_div", "text_concat", "text_like", "decimal_mul", "text_substring"):
        requests.append(b"c" + number(name) + values(*(each.type for each in pack.operators[name].arguments)))
    for authenticated in (0, 1, 1, 1, 1, 1, 1, 1, 1, 1):
        seed = Writer().byte(authenticated)
        for request in random.sample(requests, 5):
            seed.blob(request)
        yield bytes(seed)


SEEDS = {"log": log_seeds, "ciphertext": ciphertext_seeds, "requests": requests_seeds}


def main(target, seconds):
    work = BUILD / f"enclave-{target}"
    (work / "corpus").mkdir(parents=True, exist_ok=True)
    pack = build_pack([], work / "pack")
    for seed in SEEDS[target](pack, work, Random(0)):
        (work / "corpus" / sha256(seed).hexdigest()).write_bytes(seed)
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "-DOPREPLAY_FUZZ=ON"], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", "fuzz-enclave"], check=True)
    options = [
        f"-max_total_time={int(seconds)}",
        "-timeout=60",
        "-detect_leaks=0",  # After each input, that is; the check at the end remains.
        "-print_final_stats=1",
        f"-artifact_prefix={work}-",
    ]
    chosen = {"OPREPLAY_FUZZ_TARGET": target, "OPREPLAY_FUZZ_PACK": str(pack.folder)}
    program = BUILD / "enclave/server/fuzz-enclave"
    sys.exit(subprocess.run([program, *options, work / "corpus"], env=os.environ | chosen).returncode)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in SEEDS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
