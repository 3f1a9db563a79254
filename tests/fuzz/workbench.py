"""Fuzzes the readers of anonymized logs and bundles. Inputs that crash one are saved in build/fuzz.

PYTHONPATH=tests .venv/bin/python tests/fuzz/workbench.py TARGET SECONDS

native-log   the C++ reader and the JSON writer, under libFuzzer, ASan and UBSan
bundle       opening a bundle, under atheris (`pip install atheris`)
"""

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import zstandard

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/fuzz"
# The first byte of an input, as in anonymized_log.cpp.
WHOLE_FILE, HEADER, INDEX, CHUNK, CONTENT, CONTENT_OF_FAILURES = (bytes([part]) for part in range(6))
MANIFEST, NAME = b"\1", b"\2"


def log_seeds(work):
    from opreplay_runtime.types import Type
    from opreplay_runtime.values import encode
    from support.stand_ins import RETURNED_TRUE, argument, chunk, diagnosis, serialize, write_stand_ins

    values = {
        Type.BOOL: True,
        Type.TEXT: "aé😀\n",
        Type.BYTEA: b"\0\xff",
        Type.UUID: "ab" * 16,
        Type.DECIMAL: "-1.50",
        Type.FLOAT4: 0.1,
        Type.FLOAT8: 1e30,
    }
    for type_ in Type:
        arguments = [argument(type_, encode(type_, values.get(type_, 1)))]
        entries = [
            serialize("f", arguments, replace(RETURNED_TRUE, path=n), reference=RETURNED_TRUE)
            for n in range(3)
        ]
        finished = chunk(list(enumerate(entries)))
        yield CHUNK + finished
        yield CONTENT + finished[:3] + zstandard.decompress(finished[3:])
    finished = chunk([(0, entries[0] + diagnosis(expected=(0, b"\0"), statements=["SELECT $1"]))])
    yield CONTENT_OF_FAILURES + finished[:3] + zstandard.decompress(finished[3:])
    yield WHOLE_FILE + write_stand_ins(work / "seed", entries, chunk_size=2).read_bytes()
    yield HEADER + b"\1a\1b\1\1c\1d\7\0"
    yield INDEX + bytes([26, 0, 0, 1])


def bundle_of(work, manifest=None, name="pack/src/a.c"):
    from support.stand_ins import write_stand_ins

    if not (work / "log").exists():
        write_stand_ins(work / "log", [])
    operator = {
        "name": "f",
        "arguments": [{"name": "a", "type": "int4"}],
        "result": "bool",
        "file": "a.c",
        "line": 1,
    }
    manifest = manifest or json.dumps(
        {"format": 1, "digest": "0" * 64, "build": "0" * 64, "files": {"src/a.c": sha256().hexdigest()}}
        | {"operators": [operator], "sites": [["branch", "a.c", 1, 1, "f"]]}
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("bundle.json", '{"format": 1}')
        archive.writestr("calls.anon", (work / "log").read_bytes())
        archive.writestr("pack/manifest.json", manifest, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(name), b"")
    return file.getvalue()


def bundle_seeds(work):
    whole = bundle_of(work)
    return [
        WHOLE_FILE + whole,
        MANIFEST + zipfile.ZipFile(io.BytesIO(whole)).read("pack/manifest.json"),
        NAME + b"pack/a/../b",
    ]


def open_bundle(data, work):
    from opreplay_replay.bundle import unpack_bundle
    from opreplay_runtime.terminal import printable

    part, file = data[:1], data[1:]
    if part in (MANIFEST, NAME):
        file = bundle_of(work, file) if part == MANIFEST else bundle_of(work, name=file.decode("latin-1"))
    (work / "bundle").write_bytes(file)
    with tempfile.TemporaryDirectory(dir=work) as outside:
        (folder := Path(outside, "a/b")).mkdir(parents=True)
        try:
            for site in unpack_bundle(work / "bundle", folder).pack.sites:
                printable(str(site)).encode()
        finally:
            assert [*Path(outside).iterdir(), *folder.parent.iterdir()] == [folder.parent, folder]


def fuzz_natively(options):
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "-DOPREPLAY_FUZZ=ON"], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", "fuzz-anonymized-log"], check=True)
    sys.exit(subprocess.run([BUILD / "replay-runner/runner/fuzz-anonymized-log", *options]).returncode)


def fuzz_in_python(attempt, work, options):
    import atheris

    from opreplay_runtime.errors import OpreplayError

    def one(data):
        with contextlib.suppress(OpreplayError):
            attempt(data, work)

    atheris.instrument_all()
    atheris.Setup([sys.argv[0], *options], one)
    atheris.Fuzz()


def main(target, seconds):
    work, corpus = BUILD / target, BUILD / target / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    import opreplay_replay.bundle  # noqa: F401 (only what is loaded gets instrumented)

    for seed in (bundle_seeds if target == "bundle" else log_seeds)(work):
        (corpus / sha256(seed).hexdigest()).write_bytes(seed)
    options = [
        f"-max_total_time={int(seconds)}",
        "-timeout=10",
        "-print_final_stats=1",
        f"-artifact_prefix={work}-",
    ]
    options.append(os.fspath(corpus))
    if target == "native-log":
        fuzz_natively(options)
    fuzz_in_python(open_bundle, work, options)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("native-log", "bundle"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
