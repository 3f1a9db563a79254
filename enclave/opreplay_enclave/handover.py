"""The start of every conversation with the enclave program."""

import os
from pathlib import Path

from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.messages.enclave_pb2 import LoadPack, PackLoaded
from opreplay_runtime.program import Program

PATIENCE = 5
"""The seconds that a call may block before it counts as a hang."""


def load_pack(enclave: Program, folder: Path, digest: str, patience: int) -> None:
    """Has the enclave load a pack, and checks that it is the expected one. Only then may it get a key."""
    loaded = enclave.exchange(LoadPack(folder=os.fsencode(folder), patience=patience), PackLoaded).digest
    if loaded != digest:
        raise CheckFailed(
            f"the enclave loaded the pack {loaded[:12]}, not {digest[:12]}, and was given no key",
            "build the pack again",
        )
