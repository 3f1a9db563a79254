"""The schema of the messages between Python and the native programs.

The native build turns each `NAME.proto` into `NAME_pb2.py` here, and into `NAME.pb.h` for C++. No message
is a stored format: both sides always come from one build.
"""


def to_bytes(text: object) -> bytes:
    """For a `bytes` field that holds a label or a path. Unlike a `string` field, it need not be UTF-8."""
    return str(text).encode("utf-8", "surrogateescape")


def to_text(field: bytes) -> str:
    return field.decode("utf-8", "surrogateescape")
