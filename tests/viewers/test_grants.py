"""The file of grants. Most of this needs only a cluster's folder."""

import json
import shutil
from pathlib import Path

import pytest

from opreplay_database.backup.rekey import rekey
from opreplay_database.cluster import Cluster
from opreplay_database.connect import connect
from opreplay_database.maintenance.audit import read_trail
from opreplay_database.viewers import granting
from opreplay_database.viewers.grants import Column, Grants, changing, read_grants
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import CheckFailed
from support.cli import opreplay
from support.clusters import running
from support.logs import KEY, key_file
from support.pages import run_page

NAME, PAY = (Column("opreplay", "public", "staff", name) for name in ("name", "pay"))
BOTH = Grants({"clerk": {NAME, PAY}}, {"clerk": "a digest"})


def granted(folder, key=KEY):
    folder.mkdir()
    cluster = Cluster(folder, key.signer.hex(), "", "", "")
    cluster.save()
    with changing(cluster, key, "grant", {}) as grants:
        grants.columns, grants.verifiers = BOTH.columns, BOTH.verifiers
    return cluster


@pytest.fixture
def folder(tmp_path):
    return granted(tmp_path / "db")


def test_an_edited_or_forged_file_is_refused(folder, tmp_path):
    path = folder.folder / "grants.json"
    assert read_grants(folder) == BOTH and path.stat().st_mode & 0o077 == 0
    forged = granted(tmp_path / "other", Key.generate()).folder / "grants.json"
    for content in (path.read_text().replace("clerk", "admin"), forged.read_text(), "", "{}"):
        path.write_text(content)
        with pytest.raises(CheckFailed, match="was changed, or was not signed with the owner's key"):
            read_grants(folder)
        with pytest.raises(CheckFailed), changing(folder, KEY, "accept grants", {}, accept=True):
            pass
    path.unlink()
    with pytest.raises(CheckFailed, match="is missing"):
        read_grants(folder)


def test_a_revocation_cannot_be_undone_with_an_earlier_file(folder):
    path = folder.folder / "grants.json"
    earlier = path.read_bytes()
    assert granting.revoke(folder, KEY, "clerk", ["STAFF.Pay"]) == [PAY]
    assert read_grants(folder).columns == {"clerk": {NAME}}
    path.write_bytes(earlier)
    with pytest.raises(CheckFailed, match="is not the last version"):
        read_grants(folder)
    (folder.folder / "audit.jsonl").unlink()
    with pytest.raises(CheckFailed, match="is not the last version"):
        read_grants(folder)


def test_a_change_that_was_cut_short_leaves_either_version(folder):
    path, trail = folder.folder / "grants.json", folder.folder / "audit.jsonl"
    earlier = path.read_bytes()
    granting.revoke(folder, KEY, "clerk", ["staff.*"])
    trail.write_text("".join(trail.read_text().splitlines(keepends=True)[:-1]))
    assert read_grants(folder).columns == {}
    path.write_bytes(earlier)
    assert read_grants(folder) == BOTH


def test_a_copy_counts_in_another_folder_only_once_the_owner_accepts_it(folder, tmp_path):
    copy = shutil.copytree(folder.folder, tmp_path / "copy")
    assert "was made for the cluster in" in opreplay("db", "grants", copy, status=1).stderr
    listed = opreplay("db", "grants", copy, "--accept", "--key", key_file(tmp_path), "--json").stdout
    assert [json.loads(line)["name"] for line in listed.splitlines()] == ["name", "pay"]


def test_only_the_owners_key_changes_them(folder):
    with pytest.raises(CheckFailed, match="wrong key"):
        granting.revoke(folder, Key.generate(), "clerk", ["staff.pay"])


def test_a_file_of_the_first_format_opens(folder):
    shutil.copy(Path(__file__).parents[1] / "fixtures/grants-1.json", folder.folder / "grants.json")
    with changing(folder, KEY, "accept grants", {}, accept=True) as grants:
        assert grants == BOTH


def test_they_survive_a_new_key(tmp_path, shipped_pack):
    new = Key.generate()
    with running(tmp_path / "db", shipped_pack) as cluster:
        with connect(cluster, KEY) as owner:
            owner.execute("CREATE TABLE staff (id int, name enc_text, pay enc_int4)")
            granting.grant(cluster, KEY, owner, "monitor", ["staff.*"])
        rekey(cluster.folder, KEY, new)
        assert read_grants(Cluster.open(cluster.folder)).columns == {"monitor": {NAME, PAY}}
    assert [entry.event for entry in read_trail(cluster.folder, new.signer).entries] == ["rekey grants"] * 2


@pytest.mark.slow
def test_the_commands_on_the_page_work(tmp_path):
    assert run_page("docs/viewers.md", tmp_path) == 8
