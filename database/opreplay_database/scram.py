"""SCRAM-SHA-256 (RFC 5802 and 7677) as PostgreSQL uses it, from both sides.

scramp prepares the passwords. Its exchange does not fit: its server refuses the empty user name that libpq
sends, and its client needs the password, where the proxy has only the key that an application has proved.
"""

import hashlib
import hmac
import re
import secrets
from base64 import b64decode, b64encode
from typing import NamedTuple, Self

from cryptography import x509

MECHANISM, BOUND_MECHANISM = b"SCRAM-SHA-256", b"SCRAM-SHA-256-PLUS"
ITERATIONS, SALT_SIZE, KEY_SIZE = 4096, 16, 32

_BOUND_HEADER = b"p=tls-server-end-point,,"
_BASE64 = rb"((?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(?:[A-Za-z0-9+/][A-Za-z0-9+/=]|==))"
_KEY = rb"([A-Za-z0-9+/]{43}=)"
_NONCE = rb"([!-+\--~]+)"
_COUNT = rb"([1-9][0-9]{0,7})"
_EXTENSIONS = rb"(?:,[A-Za-z]=[^,\0]*)*"
_VERIFIER = re.compile(rb"SCRAM-SHA-256\$%s:%s\$%s:%s" % (_COUNT, _BASE64, _KEY, _KEY))
_CLIENT_FIRST = re.compile(rb"([ny],,|%s)(n=[^,\0]*,r=%s%s)" % (_BOUND_HEADER, _NONCE, _EXTENSIONS))
_SERVER_FIRST = re.compile(rb"r=%s,s=%s,i=%s%s" % (_NONCE, _BASE64, _COUNT, _EXTENSIONS))
_CLIENT_FINAL = re.compile(rb"(c=%s,r=%s%s),p=%s" % (_BASE64, _NONCE, _EXTENSIONS, _KEY))


class ScramError(Exception):
    """The other side has broken the protocol. The message quotes nothing of it."""


class Keys(NamedTuple):
    """As good as the password, for as long as the salt stays."""

    client: bytes
    server: bytes

    @classmethod
    def of(cls, password: bytes, salt: bytes, iterations: int) -> Self:
        salted = hashlib.pbkdf2_hmac("sha256", _prepared(password), salt, iterations)
        return cls(_mac(salted, b"Client Key"), _mac(salted, b"Server Key"))

    @property
    def stored(self) -> bytes:
        return hashlib.sha256(self.client).digest()


class Verifier(NamedTuple):
    """What a server keeps of a password."""

    iterations: int
    salt: bytes
    stored_key: bytes
    server_key: bytes

    @classmethod
    def of(cls, password: bytes) -> Self:
        salt = secrets.token_bytes(SALT_SIZE)
        keys = Keys.of(password, salt, ITERATIONS)
        return cls(ITERATIONS, salt, keys.stored, keys.server)

    @classmethod
    def read(cls, text: str) -> Self | None:
        match = _VERIFIER.fullmatch(text.encode())
        return match and cls(int(match[1]), *map(b64decode, match.groups()[1:]))

    def __str__(self) -> str:
        salt, stored_key, server_key = (b64encode(each).decode() for each in self[1:])
        return f"SCRAM-SHA-256${self.iterations}:{salt}${stored_key}:{server_key}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(str(self).encode()).hexdigest()

    def is_of(self, password: bytes) -> bool:
        keys = Keys.of(password, self.salt, self.iterations)
        return (keys.stored, keys.server) == (self.stored_key, self.server_key)


def channel_binding(certificate: bytes) -> bytes | None:
    """Of a server's certificate in DER, by RFC 5929. That defines none for a signature without a hash."""
    algorithm = x509.load_der_x509_certificate(certificate).signature_hash_algorithm
    if algorithm is None:
        return None
    name = "sha256" if algorithm.name in ("md5", "sha1") else algorithm.name
    return hashlib.new(name, certificate).digest()


def mechanisms(binding: bytes | None) -> tuple[bytes, ...]:
    return (BOUND_MECHANISM, MECHANISM) if binding else (MECHANISM,)


class Challenge:
    """The server's side, once the client's first message is in."""

    def __init__(self, verifier: Verifier, binding: bytes | None, mechanism: bytes, first: bytes) -> None:
        header, bare, nonce = _parts(_CLIENT_FIRST, first)
        is_bound = header == _BOUND_HEADER
        if mechanism not in mechanisms(binding) or is_bound != (mechanism == BOUND_MECHANISM):
            raise ScramError("the SCRAM mechanism is not the one that was offered")
        # This client could have bound the channel, so someone in between has hidden our offer.
        if binding and header == b"y,,":
            raise ScramError("the offer of channel binding has not arrived")
        self._verifier, self._nonce = verifier, nonce + _new_nonce()
        self._channel = header + binding if binding and is_bound else header
        self.text = b"r=%s,s=%s,i=%d" % (self._nonce, b64encode(verifier.salt), verifier.iterations)
        self._transcript = bare + b"," + self.text

    def check(self, final: bytes) -> tuple[Keys, bytes] | None:
        """The keys that the client has proved, and the last message for it. None for a wrong password."""
        without_proof, channel, nonce, proof = _parts(_CLIENT_FINAL, final)
        if b64decode(channel) != self._channel:
            raise ScramError("the channel binding is not that of this connection")
        if nonce != self._nonce:
            raise ScramError("the SCRAM nonce is not that of this login")
        verifier, transcript = self._verifier, self._transcript + b"," + without_proof
        keys = Keys(_xor(b64decode(proof), _mac(verifier.stored_key, transcript)), verifier.server_key)
        if not hmac.compare_digest(keys.stored, verifier.stored_key):
            return None
        return keys, _signature(keys, transcript)


class Proof:
    """The client's side."""

    def __init__(self, secret: bytes | Keys, binding: bytes | None, offered: list[bytes]) -> None:
        if binding and BOUND_MECHANISM in offered:
            self.mechanism, header, self._channel = BOUND_MECHANISM, _BOUND_HEADER, _BOUND_HEADER + binding
        elif MECHANISM in offered:
            header = b"y,," if binding else b"n,,"
            self.mechanism, self._channel = MECHANISM, header
        else:
            raise ScramError("no SCRAM mechanism is offered that the proxy knows")
        self._secret, self._nonce = secret, _new_nonce()
        self._bare = b"n=,r=" + self._nonce
        self.first = header + self._bare

    def answer(self, challenge: bytes) -> tuple[bytes, bytes]:
        """The client's last message, and the one with which the server must answer it."""
        nonce, salt, iterations = _parts(_SERVER_FIRST, challenge)
        if not nonce.startswith(self._nonce):
            raise ScramError("the SCRAM nonce is not that of this login")
        keys = self._secret
        if not isinstance(keys, Keys):
            keys = Keys.of(keys, b64decode(salt), int(iterations))
        without_proof = b"c=%s,r=%s" % (b64encode(self._channel), nonce)
        transcript = b",".join((self._bare, challenge, without_proof))
        proof = _xor(keys.client, _mac(keys.stored, transcript))
        return without_proof + b",p=" + b64encode(proof), _signature(keys, transcript)


def _prepared(password: bytes) -> bytes:
    """PostgreSQL takes a password as it is if SASLprep refuses it, or leaves nothing of it."""
    if password.isascii():
        return password
    from scramp.utils import ScramException, saslprep

    try:
        return str(saslprep(password.decode())).encode() or password
    except (UnicodeError, ScramException):
        return password


def _parts(grammar: re.Pattern[bytes], message: bytes) -> tuple[bytes, ...]:
    if not (match := grammar.fullmatch(message)):
        raise ScramError("a SCRAM message is malformed")
    return match.groups()


def _new_nonce() -> bytes:
    return b64encode(secrets.token_bytes(18))


def _signature(keys: Keys, transcript: bytes) -> bytes:
    return b"v=" + b64encode(_mac(keys.server, transcript))


def _mac(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")


def _xor(first: bytes, second: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(first, second, strict=True))
