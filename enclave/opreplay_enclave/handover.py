"""The start of every conversation with the enclave program."""

from pathlib import Path

from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.program import Program
from opreplay_runtime.wire import Writer

PATIENCE = 5
"""The seconds that a call may block before it counts as a hang."""


def load_pack(enclave: Program, folder: Path, digest: str, patience: int) -> None:
    """Has the enclave load a pack, and checks that it is the expected one. Only then may it get a key."""
    _, loaded = enclave.request("p", bytes(Writer().text(folder).number(patience)))
    if loaded.decode() != digest:
        raise CheckFailed(
            f"the enclave loaded the pack {loaded.decode()[:12]}, not {digest[:12]}, and was given no key",
            "build the pack again",
        )
