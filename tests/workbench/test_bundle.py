import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from opreplay_replay import bundle
from opreplay_replay.bundle import make_bundle, unpack_bundle
from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError
from opreplay_runtime.pack import Pack
from support.cli import ROOT, opreplay


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def unpack_changed(sample, tmp_path, changes, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(tmp_path / "changed", "w", method) as archive:
        for name, content in (members(sample.bundle) | changes).items():
            if content is not None:
                archive.writestr(name, content)
    (tmp_path / "deep/inside").mkdir(parents=True)
    return unpack_bundle(tmp_path / "changed", tmp_path / "deep/inside")


def test_equal_inputs_give_equal_bytes_and_nothing_else_gets_in(sample, tmp_path):
    shutil.copytree(sample.buggy.folder, tmp_path / "pack", copy_function=shutil.copyfile)
    (tmp_path / "pack/owner.key").write_text("secret")
    os.utime(tmp_path / "pack/debug.so", (0, 0))
    again = tmp_path / "again"
    opreplay(
        "bundle", sample.log, "--ops", tmp_path / "pack", "--reference", sample.fixed.folder, "-o", again
    )
    assert again.read_bytes() == sample.bundle.read_bytes()
    content = members(again)
    assert sample.source.encode() in content["pack/src/ops.c"]
    for local in (sample.buggy.folder.parent, ROOT):
        assert [name for name, data in content.items() if os.fsencode(local) in data] == []


def test_only_the_recorded_packs_and_a_whole_log_are_bundled(sample, tmp_path):
    with pytest.raises(BadInput, match="is not the pack that"):
        make_bundle(sample.log, sample.fixed, tmp_path / "b")
    with pytest.raises(BadInput, match="is not the reference that"):
        make_bundle(sample.log, sample.buggy, tmp_path / "b", sample.buggy)
    with pytest.raises(BadInput, match="would replace"):
        make_bundle(sample.log, sample.buggy, sample.log)
    damaged = bytearray(sample.log.read_bytes())
    damaged[400] ^= 1
    (tmp_path / "log").write_bytes(damaged)
    with pytest.raises(CheckFailed, match="checksum"):
        make_bundle(tmp_path / "log", sample.buggy, tmp_path / "b")
    assert not (tmp_path / "b").exists()


def test_a_bundle_runs_without_a_solver_a_cipher_or_a_trace_left(sample, tmp_path):
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["z3", "bitwuzla", "cryptography", "opreplay_solver", "opreplay_enclave"]))
        from opreplay.cli import main
        import opreplay.commands._gdb_helper, opreplay.commands.debug, opreplay.commands.show
        main()"""
    command = [sys.executable, "-c", script, "run", sample.bundle]
    done = subprocess.run(command, capture_output=True, text=True, env={"TMPDIR": str(tmp_path)}, check=True)
    assert "11 as recorded" in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "name", ["../out", "pack/../../out", "pack/src/..", "/out", "pack//out", "pack/a\\b", "out"]
)
def test_no_name_leads_out_of_the_folder(sample, tmp_path, name):
    name = f"{tmp_path}{name}" if name.startswith("/") else name
    with pytest.raises(BadInput, match="name is not allowed"):
        unpack_changed(sample, tmp_path, {name: b"x"})
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["changed"]


@pytest.mark.parametrize(
    "name", ["pack/" + "ÿ" * 200, "pack" + ("/" + "a" * 250) * 20], ids=["part", "whole"]
)
def test_a_name_too_long_for_the_file_system_is_refused(sample, tmp_path, name):
    with pytest.raises(BadInput, match="name is not allowed"):
        unpack_changed(sample, tmp_path, {name: b"x"})


def test_a_link_is_unpacked_as_a_plain_file(sample, tmp_path):
    link = zipfile.ZipInfo("pack/link")
    link.external_attr = 0o120777 << 16
    with pytest.raises(BadInput, match="two files of one name"):
        unpack_changed(sample, tmp_path, {link: os.fsencode(tmp_path), "pack/link/out": b"x"})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bundle.json": None}, "not a bundle"),
        ({"bundle.json": b'{"format": 3}'}, "is format 3; this build reads up to 2"),
        ({"bundle.json": b'{"format": 1}' + b" " * 5000}, "damaged"),
        ({"bundle.json": b"[" * 4000}, "damaged"),
        ({"calls.anon": None}, "lacks its log"),
        ({"pack/src/ops.c": b"changed"}, "pack/src/ops.c is missing or was changed"),
        ({"pack/debug.so": None}, "does not describe its files"),
        ({"pack/manifest.json": b'{"files": {"../../../changed": ""}}'}, "does not describe its files"),
        ({"pack/manifest.json": b"7"}, "does not describe its files"),
    ],
)
def test_a_changed_bundle_is_refused(sample, tmp_path, changes, message):
    with pytest.raises(OpreplayError, match=message):
        unpack_changed(sample, tmp_path, changes)


def test_a_swapped_pack_is_refused(sample, tmp_path):
    swapped = {
        name.replace("reference/", "pack/"): data
        for name, data in members(sample.bundle).items()
        if name.startswith("reference/")
    }
    assert json.loads(swapped["pack/manifest.json"])["digest"] == Pack.open(sample.fixed.folder).digest
    with pytest.raises(CheckFailed, match="its pack is not its log's"):
        unpack_changed(sample, tmp_path, swapped)


def test_sizes_are_refused_before_anything_is_written(sample, tmp_path, monkeypatch):
    with pytest.raises(BadInput, match="repacked"):
        unpack_changed(sample, tmp_path, {}, zipfile.ZIP_DEFLATED)
    monkeypatch.setattr(bundle, "LARGEST_PACKS", 1000)
    with pytest.raises(BadInput, match="larger than"):
        unpack_bundle(sample.bundle, tmp_path / "deep/inside")
    assert list((tmp_path / "deep/inside").iterdir()) == []


def test_a_cut_bundle_is_called_so(sample, tmp_path):
    (tmp_path / "cut").write_bytes(sample.bundle.read_bytes()[:-100])
    assert "is cut short or damaged" in opreplay("show", tmp_path / "cut", status=1).stderr
