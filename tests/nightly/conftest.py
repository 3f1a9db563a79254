import json
import random

import pytest

from support.cli import opreplay
from support.logs import key_file, record_calls

CONFIG = 'logs = "logs"\nkey = "owner.key"\npacks = {packs}\nrules = "rules.toml"\nbundles = "bundles"\nreports = "reports"\n'


class Site:
    """A folder with logs and a configuration."""

    def __init__(self, folder, *packs):
        self.folder, self.config = folder, folder / "nightly.toml"
        (folder / "logs").mkdir(parents=True)
        (folder / "rules.toml").write_text("")
        key_file(folder)
        self.config.write_text(CONFIG.format(packs=json.dumps([str(pack.folder) for pack in packs])))

    def configure(self, text):
        self.config.write_text(self.config.read_text() + text + "\n")

    def run(self, *flags, status=0):
        """What became of each log."""
        self.summary = json.loads(opreplay("nightly", self.config, "--json", *flags, status=status).stdout)
        return {entry["log"]: entry["status"] for entry in self.summary["logs"]}

    def bundles(self):
        return {path.name: path.read_bytes() for path in (self.folder / "bundles").iterdir()}


@pytest.fixture(scope="session")
def make_site():
    return Site


@pytest.fixture(scope="session")
def matching_pack(pack_of):
    return pack_of("""op_status spaces(op_text t, int32_t *out) {
        for (uint32_t i = 0; i < t.len; i++) if (t.data[i] == ' ') ++*out;
        return OP_OK;
    }""")


@pytest.fixture(scope="session")
def busy_logs(tmp_path_factory, matching_pack):
    """Two logs of many chunks in which nearly every path is new, and the bundles of an undisturbed run."""
    site, generator = Site(tmp_path_factory.mktemp("busy"), matching_pack), random.Random(8)
    for name in ("a.log", "b.log"):
        calls = [("spaces", ["".join(generator.choices("abcd ", k=40))]) for _ in range(5000)]
        record_calls(matching_pack, calls, site.folder / "logs" / name, chunk_calls=250)
    site.run()
    return site.folder / "logs", site.bundles()
