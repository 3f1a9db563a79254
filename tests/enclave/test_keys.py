import os

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF, HKDFExpand
from hypothesis import given
from hypothesis import strategies as st

from opreplay_enclave.cipher import Cipher, describe
from opreplay_enclave.keys import Key, load_signer
from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError
from opreplay_runtime.labels import BadLabel, Label, column_label
from opreplay_runtime.types import Type
from support.cli import opreplay
from support.logs import KEY, key_file


def nonce_of(ciphertext):
    return ciphertext[: len(describe(ciphertext).stream) + 4]


def test_keygen_writes_a_private_key_and_never_replaces_one(tmp_path):
    path = tmp_path / "k"
    opreplay("keygen", "-o", path)
    key = Key.load(path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert load_signer(tmp_path / "k.pub") == key.signer
    assert "exists already" in opreplay("keygen", "-o", path, status=2).stderr
    assert Key.load(path) == key
    assert sorted(each.name for each in tmp_path.iterdir()) == ["k", "k.pub"]
    assert key.secret.hex() not in repr(key)


def test_a_key_file_of_the_wrong_kind_is_named(tmp_path):
    path = key_file(tmp_path)
    with pytest.raises(BadInput, match="is a public key"):
        Key.load(tmp_path / "owner.key.pub")
    with pytest.raises(BadInput, match="is a secret key"):
        load_signer(path)
    text = path.read_text()
    for content, cause in ((text[:-9], "damaged"), (text.replace("key-1", "key-7"), "format 7")):
        path.write_text(content)
        with pytest.raises(BadInput, match=cause) as raised:
            Key.load(path)
        assert KEY.secret.hex()[:16] not in str(raised.value)
    path.write_text("\ufeff" + text.replace("\n", "\r\n"))
    assert Key.load(path) == KEY


def test_a_ciphertext_is_what_the_format_says():
    ciphertext = Cipher(KEY).encrypt(Type.TEXT, "t.a", b"hello")
    stream, counter, sealed = ciphertext[:18], ciphertext[18:22], ciphertext[22:]
    assert stream[:6] == b"\x01\x0d\x03t.a"
    column = HKDF(hashes.SHA256(), 32, b"opreplay 1", b"column\0t.a").derive(KEY.secret)
    key = HKDFExpand(hashes.SHA256(), 32, stream[6:]).derive(column)
    assert AESGCM(key).decrypt(counter + bytes(8), sealed, stream) == b"hello"


def test_every_bit_of_a_ciphertext_is_authenticated():
    cipher = Cipher(KEY)
    ciphertext = cipher.encrypt(Type.INT4, "t.a:constant", b"1234")
    assert cipher.decrypt(ciphertext) == (Type.INT4, "t.a:constant", b"1234")
    for bit in range(8 * len(ciphertext)):
        changed = bytearray(ciphertext)
        changed[bit // 8] ^= 1 << bit % 8
        with pytest.raises(OpreplayError):
            cipher.decrypt(bytes(changed))
    with pytest.raises(CheckFailed, match="another key"):
        Cipher(Key.generate()).decrypt(ciphertext)


def test_no_key_serves_more_values_than_its_limit():
    cipher = Cipher(KEY, stream_limit=3)
    ciphertexts = [cipher.encrypt(Type.TEXT, "t.a", b"") for _ in range(9)]
    assert len({describe(each).stream for each in ciphertexts}) == 3
    assert len(set(map(nonce_of, ciphertexts))) == 9


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_no_nonce_repeats_after_a_fork_or_a_restart():
    cipher = Cipher(KEY)
    before = cipher.encrypt(Type.TEXT, "t.a", b"")
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os.write(writing, cipher.encrypt(Type.TEXT, "t.a", b""))
        os._exit(0)
    os.waitpid(child, 0)
    after = [os.read(reading, 100), *(each.encrypt(Type.TEXT, "t.a", b"") for each in (cipher, Cipher(KEY)))]
    assert len(set(map(nonce_of, [before, *after]))) == 4


@pytest.mark.parametrize("text", ["", "t.a:", ":role", "=", "=a+", "a+b", "t.a:Role", "t\na", "x" * 4097])
def test_bad_labels_are_refused(text):
    with pytest.raises(BadLabel):
        Label.parse(text)


@given(st.text(max_size=20), st.text(max_size=20))
def test_any_sql_names_make_a_label(table, column):
    label = Label.parse(column_label(table, column, "pattern"))
    assert (label.role, label.computed, label.columns[0].count(".")) == ("pattern", False, 1)
