"""Sends calls through the enclave into an authenticated log."""

import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

from opreplay.calls import Call
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.handover import PATIENCE, load_pack
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Log, name_of, open_log
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.files import atomic_file
from opreplay_runtime.installed import installed
from opreplay_runtime.messages.enclave_pb2 import Handover, RecordingFinished, RecordingStep
from opreplay_runtime.pack import Pack
from opreplay_runtime.program import Program

CHUNK_CALLS = 1 << 15
_BATCH_BYTES = 16 << 20
_WORD = struct.Struct("<I").pack


def record(
    calls: Iterable[Call],
    pack: Pack,
    key: Key,
    out: Path,
    *,
    chunk_calls: int = CHUNK_CALLS,
    patience: int = PATIENCE,
) -> Log:
    """The log appears only if every call is in it. A call that crashes or hangs is in it as such."""
    with (
        atomic_file(out, is_log=True) as file,
        Program([installed("bin/opreplay-enclave")], "the enclave") as enclave,
    ):
        load_pack(enclave, pack.folder, pack.digest, patience)
        draft = name_of(file)
        enclave.send_message(Handover(key=key.secret, record=Handover.RecordBatches(log=os.fsencode(draft))))
        # The enclave runs one batch while the next is read and encrypted.
        for batch in _batches(calls, Cipher(key), chunk_calls):
            enclave.send_message(RecordingStep(calls=batch))
            if enclave.process.poll() is not None:
                break
        try:
            enclave.exchange(RecordingStep(finish=True), RecordingFinished)
        except CheckFailed as error:
            raise CheckFailed(error.cause.replace(draft, str(out)), error.hint) from None
    return open_log(out)


def _batches(calls: Iterable[Call], cipher: Cipher, most: int) -> Iterator[bytes]:
    encrypt = cipher.encrypt
    batch, count = bytearray(), 0
    for operator, values, labels, line in calls:
        batch += _WORD(operator.index)
        for argument, value, label in zip(operator.arguments, values, labels, strict=True):
            try:
                ciphertext = encrypt(argument.type, label, value)
            except BadInput as error:
                raise BadInput(f"line {line}: {error.cause}") from None
            batch += _WORD(len(ciphertext))
            batch += ciphertext
        count += 1
        if count == most or len(batch) >= _BATCH_BYTES:
            yield bytes(batch)
            batch, count = bytearray(), 0
    if count:
        yield bytes(batch)
