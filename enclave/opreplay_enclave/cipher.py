"""Encrypts and decrypts values. crypto/ciphertext.hpp is the C++ twin, and has the layout."""

import functools
import itertools
import os
import secrets
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from opreplay_enclave.keys import Key, expand_key
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.labels import BadLabel, Label
from opreplay_runtime.types import Type
from opreplay_runtime.wire import Reader, Writer

CIPHERTEXT_FORMAT = 1
_SALT_SIZE, _COUNTER_SIZE, _TAG_SIZE = 12, 4, 16
_LABEL_AT = 3
_NONCE_PADDING = bytes(8)
_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(after_in_child=_count_fork)


class Description(NamedTuple):
    """What a ciphertext says about itself. Only decrypting shows that it is true."""

    type: Type
    label: str
    stream: bytes


class Decrypted(NamedTuple):
    type: Type
    label: str
    value: bytes
    """In the value encoding."""


class _Stream(NamedTuple):
    prefix: bytes
    seal: Callable[[bytes, bytes, bytes], bytes]
    counters: Iterator[int]
    forks: int


def describe(ciphertext: bytes) -> Description:
    reader = Reader(ciphertext, "ciphertext")
    if reader.byte() != CIPHERTEXT_FORMAT:
        reader.fail(f"is not of format {CIPHERTEXT_FORMAT}")
    code, label = reader.byte(), reader.text()
    if not min(Type) <= code <= max(Type):
        reader.fail("names an unknown type")
    reader.raw(_SALT_SIZE)
    rest = len(reader.raw(_COUNTER_SIZE + _TAG_SIZE)) + len(reader.rest())
    return Description(Type(code), label, ciphertext[:-rest])


def _stream_size(ciphertext: bytes) -> int:
    """Nearly every label is so short that its length takes one byte, and nothing else need be parsed."""
    if len(ciphertext) > _LABEL_AT and (label_size := ciphertext[_LABEL_AT - 1]) < 0x80:
        size = _LABEL_AT + label_size + _SALT_SIZE
        if size + _COUNTER_SIZE + _TAG_SIZE <= len(ciphertext):
            return size
    return len(describe(ciphertext).stream)


class Cipher:
    """Safe to share between threads, and to use on both sides of a fork."""

    def __init__(self, key: Key, *, stream_limit: int = 1 << 32) -> None:
        assert 0 < stream_limit <= 1 << 32
        self._key = key
        self._limit = stream_limit
        self._streams: dict[tuple[Type, str], _Stream] = {}
        self._opener = functools.lru_cache(4096)(self._new_opener)

    def encrypt(self, type_: Type, label: str, value: bytes) -> bytes:
        """`value` is in the value encoding."""
        stream = self._streams.get((type_, label))
        while not stream or stream.forks != _forks or (counter := next(stream.counters)) >= self._limit:
            stream = self._streams[type_, label] = self._new_stream(type_, label)
        nonce = counter.to_bytes(12, "little")
        return stream.prefix + nonce[:_COUNTER_SIZE] + stream.seal(nonce, value, stream.prefix)

    def decrypt(self, ciphertext: bytes) -> Decrypted:
        stream = ciphertext[: _stream_size(ciphertext)]
        type_, label, unseal = self._opener(stream)
        sealed_at = len(stream) + _COUNTER_SIZE
        nonce = ciphertext[len(stream) : sealed_at] + _NONCE_PADDING
        try:
            value = unseal(nonce, ciphertext[sealed_at:], stream)
        except InvalidTag:
            raise CheckFailed(f"a value of {label} was changed, or is under another key") from None
        return Decrypted(type_, label, value)

    def _new_opener(self, stream: bytes) -> tuple[Type, str, Callable[[bytes, bytes, bytes], bytes]]:
        type_, label, _ = describe(stream + bytes(_COUNTER_SIZE + _TAG_SIZE))
        return type_, label, self._aead(label, stream[-_SALT_SIZE:]).decrypt

    def _aead(self, label: str, salt: bytes) -> AESGCM:
        return AESGCM(expand_key(self._key.derive("column", label.encode("utf-8", "surrogateescape")), salt))

    def _new_stream(self, type_: Type, label: str) -> _Stream:
        try:
            Label.parse(label)
        except BadLabel as error:
            raise BadInput(f'the label "{label[:100]}" {error}') from None
        salt = secrets.token_bytes(_SALT_SIZE)
        prefix = bytes(Writer().byte(CIPHERTEXT_FORMAT).byte(type_).text(label).raw(salt))
        return _Stream(prefix, self._aead(label, salt).encrypt, itertools.count(), _forks)
