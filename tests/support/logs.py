"""Recording calls from a test."""

from opreplay.calls import Call
from opreplay.record import record
from opreplay_enclave.cipher import Cipher
from opreplay_enclave.keys import Key
from opreplay_runtime.labels import CONSTANT
from opreplay_runtime.values import decode, encode

KEY = Key(bytes(range(32)))


def key_file(folder, key=KEY):
    """The path of the key, with its .pub beside it."""
    path = folder / "owner.key"
    if not path.exists():
        key.save(path)
    return path


def make_call(pack, op, args, columns=None):
    """Without `columns`, the argument `a` is labelled t.a."""
    operator = pack.operator(op)
    values = tuple(encode(each.type, value) for each, value in zip(operator.arguments, args, strict=True))
    labels = [f"t.{each.name}" for each in operator.arguments] if columns is None else columns
    return Call(operator, values, tuple(label or CONSTANT for label in labels), 0)


def record_calls(pack, calls, out, key=KEY, **options):
    """Each call is (op, args) or (op, args, columns). Returns the Log. `chunk_calls=N` makes small chunks."""
    return record((make_call(pack, *call) for call in calls), pack, key, out, **options)


def plain(ciphertext, key=KEY):
    """A ciphertext's value, as JSON spells it."""
    type_, _, value = Cipher(key).decrypt(ciphertext)
    return decode(type_, value)
