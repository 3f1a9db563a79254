"""With --signer, no code of a bundle is loaded unless the owner signed every byte of it."""

import hashlib
import json
import subprocess
import zipfile
from types import SimpleNamespace

import pytest

from opreplay import api
from opreplay_enclave.keys import Key
from opreplay_engines.toolchain import clang
from opreplay_replay.bundle import make_bundle
from opreplay_replay.failures import write_failures
from opreplay_replay.workbench.replay import open_replay
from opreplay_runtime.errors import CheckFailed
from support.cli import opreplay
from support.debugger import batch_arguments, debug
from support.failures import failure, write_bundle
from support.logs import KEY, key_file

OTHER_KEY = Key(bytes(32))


@pytest.fixture(scope="module")
def signed(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    failures = [failure(sample.buggy, "larger", [0, 1], "wrong-result", 1)]
    bundle = write_bundle(folder / "bundle", sample.buggy, failures)
    with zipfile.ZipFile(bundle) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return SimpleNamespace(
        bundle=bundle, members=members, failures=failures, signer=f"{key_file(folder)}.pub"
    )


def repacked(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)
    return path


def refusal(bundle):
    with pytest.raises(CheckFailed) as refused, open_replay(bundle, signer=KEY.signer):
        pass
    return refused.value.cause


def test_the_signature_is_of_the_members_and_not_of_their_order(signed, tmp_path):
    bundle = repacked(tmp_path / "b", dict(reversed(signed.members.items())))
    assert api.run(bundle, signer=signed.signer).verdicts["as-recorded"] == 1


def test_no_member_can_be_changed_renamed_or_removed(signed, tmp_path):
    assert {"bundle.json", "calls.anon", "pack/debug.so", "pack/src/ops.c"} < signed.members.keys()
    for name, content in signed.members.items():
        # A space at the end leaves JSON, C and a library as usable as they were.
        changed = content.replace(b'ure": "', b'ure": "00') if name == "signature.json" else content + b" "
        assert "was altered" in refusal(repacked(tmp_path / "b", signed.members | {name: changed})), name
        for changes in ({name: None}, {name: None, f"{name}.old": content}):
            assert "sign" in refusal(repacked(tmp_path / "b", signed.members | changes)), name


def test_no_member_can_be_added(signed, tmp_path):
    reference = {
        name.replace("pack/", "reference/"): content
        for name, content in signed.members.items()
        if name.startswith("pack/")
    }
    for added in (reference, {"pack/debug.so-gdb.py": b""}):
        assert "was altered" in refusal(repacked(tmp_path / "b", signed.members | added))


@pytest.mark.parametrize("content", [b"", b"[]", b'{"signer": 1, "signature": 2}', b"[" * 2000, b"\xff"])
def test_a_damaged_signature_is_called_so(signed, tmp_path, content):
    assert "is damaged" in refusal(repacked(tmp_path / "b", signed.members | {"signature.json": content}))


def test_only_the_owners_signature_counts(sample, signed, tmp_path):
    assert "is not signed" in refusal(sample.bundle) and "is not signed" in refusal(sample.log)
    other = write_bundle(tmp_path / "other", sample.buggy, signed.failures, OTHER_KEY)
    assert "wrong signer" in refusal(other)
    with zipfile.ZipFile(other) as archive:
        claim = json.loads(archive.read("signature.json")) | {"signer": KEY.signer.hex()}
    forged = repacked(tmp_path / "b", signed.members | {"signature.json": json.dumps(claim)})
    assert "was altered" in refusal(forged)
    with pytest.raises(CheckFailed, match="not its signer's"):
        write_failures(tmp_path / "c", sample.buggy, [], seed=0, sign=OTHER_KEY.sign, signer=KEY.signer)


def test_a_plain_bundle_is_still_of_format_1(sample, tmp_path):
    make_bundle(sample.log, sample.buggy, tmp_path / "b")
    with zipfile.ZipFile(tmp_path / "b") as archive:
        assert json.loads(archive.read("bundle.json")) == {"format": 1}
        assert archive.read("calls.anon").startswith(b"OPRANON\n\1\0\0\0")


@pytest.fixture
def swapped(signed, tmp_path):
    """The bundle with libraries that leave a file behind when loaded, and a manifest that fits them."""
    mark, library = tmp_path / "loaded", tmp_path / "marking.so"
    source = f'#include <stdio.h>\n__attribute__((constructor)) void f(void) {{ fopen("{mark}", "w"); }}'
    subprocess.run(
        [clang(), "-shared", "-fPIC", "-xc", "-", "-o", library], input=source.encode(), check=True
    )
    manifest = json.loads(signed.members["pack/manifest.json"])
    changes = {}
    for name in ("operators.so", "debug.so"):
        changes[f"pack/{name}"] = library.read_bytes()
        manifest["files"][name] = hashlib.sha256(library.read_bytes()).hexdigest()
    changes["pack/manifest.json"] = json.dumps(manifest)
    return SimpleNamespace(bundle=repacked(tmp_path / "swapped", signed.members | changes), mark=mark)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "debug", "corpus add"])
def test_the_check_comes_before_any_code_is_loaded(signed, swapped, tmp_path, command):
    words = [*command.split(), swapped.bundle]
    for_gdb = ["--", *batch_arguments([])] if command == "debug" else []
    done = opreplay(*words, "--signer", signed.signer, *for_gdb, status=1, cwd=tmp_path)
    assert "was altered after it was signed" in done.stderr and not swapped.mark.exists()
    opreplay(*words, *for_gdb, status=None, cwd=tmp_path)
    assert swapped.mark.exists()


@pytest.mark.slow
def test_the_other_ways_to_open_a_bundle_check_it_too(signed, swapped, tmp_path):
    check = ("--signer", signed.signer)
    for words in (["show"], ["sources", "-o", tmp_path / "src"], ["run", "--sanitize"]):
        assert "was altered" in opreplay(*words, swapped.bundle, *check, status=1).stderr
    _, opened = debug(signed.bundle, [f"opreplay open {swapped.bundle} --signer {signed.signer}"], *check)
    assert "was altered" in opened
    with pytest.raises(CheckFailed, match="was altered"):
        api.run(swapped.bundle, signer=signed.signer)
    assert not swapped.mark.exists() and not (tmp_path / "src").exists()
