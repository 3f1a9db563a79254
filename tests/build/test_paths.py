"""What is a decision, and what is not."""

import ctypes
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.native import call

CTYPE = [
    "isalnum",
    "isalpha",
    "isblank",
    "iscntrl",
    "isdigit",
    "isgraph",
    "islower",
    "isprint",
    "ispunct",
    "isspace",
    "isupper",
    "isxdigit",
]
SOURCE = r"""
#include <strings.h>
#define S(t) ((const char *)(t).data)
op_status larger(int32_t a, int32_t b, int32_t *out) { if (a > b) *out = a; else *out = b; return OP_OK; }
op_status vowel(uint8_t c, int32_t *out) {
    switch (c) { case 'a': case 'e': *out = 1; break; case 'y': *out = 2; break; default: *out = 0; }
    return OP_OK;
}
op_status order(op_text a, op_text b, int32_t *out) { *out = memcmp(a.data, b.data, a.len < b.len ? a.len : b.len); return OP_OK; }
op_status less(int32_t a, int32_t b, bool *out) { *out = a < b; return OP_OK; }
op_status find(op_text t, uint8_t c, int32_t *out) { const uint8_t *p = memchr(t.data, c, t.len); *out = p ? p - t.data : -1; return OP_OK; }
op_status find_c(op_text t, uint8_t c, int32_t *out) { const char *p = strchr(S(t), c); *out = p ? p - S(t) : -1; return OP_OK; }
void *memrchr(const void *, int, size_t), *memmem(const void *, size_t, const void *, size_t);
op_status rfind(op_text t, uint8_t c, int32_t *out) { const uint8_t *p = memrchr(t.data, c, t.len); *out = p ? p - t.data : -1; return OP_OK; }
op_status within(op_text t, op_text n, int32_t *out) { const uint8_t *p = memmem(t.data, t.len, n.data, n.len); *out = p ? p - t.data : -1; return OP_OK; }
op_status compare(op_text a, op_text b, int32_t *out) { *out = strcmp(S(a), S(b)); return OP_OK; }
op_status compare2(op_text a, op_text b, int32_t *out) { *out = strncasecmp(S(a), S(b), 2); return OP_OK; }
op_status rfind_c(op_text t, uint8_t c, int32_t *out) { const char *p = strrchr(S(t), c); *out = p ? p - S(t) : -1; return OP_OK; }
op_status within_c(op_text t, op_text n, int32_t *out) { const char *p = strstr(S(t), S(n)); *out = p ? p - S(t) : -1; return OP_OK; }
op_status spans(op_text t, int32_t *out) { char *s = strdup(S(t)); *out = 100 * strspn(s, "ab") + strcspn(s, "ab"); free(s); return OP_OK; }
op_status lower(int32_t c, int32_t *out) { *out = tolower(c); return OP_OK; }
op_status upper(int32_t c, int32_t *out) { *out = toupper(c); return OP_OK; }
""" + "".join(f"op_status c_{f}(int32_t c, bool *out) {{ *out = {f}(c); return OP_OK; }}\n" for f in CTYPE)

texts = st.text("abAé", max_size=5)


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


def sign(a, b):
    return (a > b) - (a < b)


def test_a_branch_that_an_optimizer_would_remove_is_a_decision(pack):
    assert (
        call(pack, "larger", 1, 2).path == call(pack, "larger", 5, 9).path != call(pack, "larger", 2, 1).path
    )


def test_a_switch_reveals_its_arm_and_not_its_value(pack):
    a, e, y, x, z = (call(pack, "vowel", ord(letter)).path for letter in "aeyxz")
    assert (a, x) == (e, z)
    assert len({a, y, x}) == 3


def test_a_plaintext_result_is_on_the_path(pack):
    assert call(pack, "less", 1, 2).path != call(pack, "less", 2, 1).path


def test_models_do_not_reveal_where_texts_differ_or_match(pack):
    assert call(pack, "order", "abc", "xbc").path == call(pack, "order", "abc", "abc").path
    assert call(pack, "find", "abc", ord("a")).path == call(pack, "find", "abc", ord("c")).path
    assert call(pack, "compare", "ab\0", "xb\0").path == call(pack, "compare", "ab\0", "ab\0").path


@given(texts, texts)
def test_string_models_compute_what_libc_does(pack, a, b):
    x, y = a.encode(), b.encode()
    assert call(pack, "order", a, b).result == sign(x[: len(y)], y[: len(x)])
    assert call(pack, "compare", a + "\0", b + "\0").result == sign(x, y)
    assert call(pack, "compare2", a + "\0", b + "\0").result == sign(x[:2].lower(), y[:2].lower())
    assert call(pack, "within", a, b).result == x.find(y)
    assert call(pack, "find", a, 97).result == call(pack, "find_c", a + "\0a", 97).result == x.find(97)
    assert call(pack, "rfind", a, 97).result == call(pack, "rfind_c", a + "\0a", 97).result == x.rfind(97)
    assert call(pack, "within_c", a + "\0", b + "\0").result == x.find(y)
    inside, outside = re.match(b"[ab]*", x).end(), re.match(b"[^ab]*", x).end()
    assert call(pack, "spans", a + "\0").result == 100 * inside + outside


def test_ctype_models_compute_what_libc_does(pack):
    libc = ctypes.CDLL(None)
    for c in range(-1, 256):
        assert [call(pack, f"c_{name}", c).result for name in CTYPE] == [
            bool(getattr(libc, name)(c)) for name in CTYPE
        ]
        assert (call(pack, "lower", c).result, call(pack, "upper", c).result) == (
            libc.tolower(c),
            libc.toupper(c),
        )
