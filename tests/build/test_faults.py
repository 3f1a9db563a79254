"""Every implicit check stops the call at its line, in both libraries, and lets correct code through."""

import pytest

from support.native import call

SOURCE = r"""
op_status add(int32_t a, int32_t b, int32_t *out) { *out = a + b; return OP_OK; }
op_status divide(int32_t a, int32_t b, int32_t *out) { *out = a / b; return OP_OK; }
op_status umod(uint64_t a, uint64_t b, uint64_t *out) { *out = a % b; return OP_OK; }
op_status shift(int32_t a, int32_t b, int32_t *out) { *out = a >> b; return OP_OK; }
op_status to_int(double a, int32_t *out) { *out = (int32_t)a; return OP_OK; }
op_status table(int32_t i, int32_t *out) { static const int t[3] = {7, 8, 9}; *out = t[i]; return OP_OK; }
op_status byte_at(op_text t, int32_t i, int32_t *out) { *out = t.data[i]; return OP_OK; }
op_status scribble(op_text t, bool *out) { ((uint8_t *)t.data)[0] = 1; *out = true; return OP_OK; }
op_status local(int32_t i, int32_t *out) { int a[4] = {0}; int *p = a; p[i] = 5; *out = a[0] + a[3]; return OP_OK; }
op_status heap(int32_t i, int32_t *out) { char *p = calloc(4, 1); *out = p[i]; free(p); return OP_OK; }
op_status stale(bool use, int32_t *out) { int *p = malloc(4); free(p); if (use) *out = *p; return OP_OK; }
op_status twice(bool again, bool *out) { int *p = malloc(4); free(p); if (again) free(p); return OP_OK; }
op_status leak(bool keep, int32_t *out) { void *p = calloc(3, 8); if (!keep) free(p); *out = 1; return OP_OK; }
op_status null(bool none, int32_t *out) { int x = 4; int *p = none ? NULL : &x; *out = *p; return OP_OK; }
op_status spin(int32_t a, bool *out) { if (a) for (;;) {} return OP_OK; }
static int depth(int n) { return n ? depth(n - 1) + 1 : 0; }
op_status recurse(int32_t n, int32_t *out) { *out = depth(n); return OP_OK; }
op_status insist(int32_t a, bool *out) { OP_ASSERT(a > 0); *out = true; return OP_OK; }
op_status quit(int32_t a, bool *out) { if (a) abort(); return OP_OK; }
op_status copy(op_text t, uint32_t n, op_text_buf *out) { memcpy(out->data, t.data, n); out->len = n; return OP_OK; }
op_status length(op_text t, int32_t *out) { *out = (int32_t)strlen((const char *)t.data); return OP_OK; }
op_status unwritten(uint32_t n, op_text_buf *out) { out->len = n; return OP_OK; }
op_status vla(int32_t n, int32_t i, int32_t *out) { int a[n]; *out = a[i] = 0; return OP_OK; }
static int first(const uint8_t *p) { return p[-1]; }
op_status pass(op_text t, int32_t i, int32_t *out) { *out = first(t.data + i); return OP_OK; }
op_status backwards(op_text t, int32_t *out) { for (const uint8_t *p = t.data + t.len - 1; p >= t.data; p--) *out += *p; return OP_OK; }
op_status counter(int32_t a, int32_t *out) { static int calls = 10; *out = calls += a; return OP_OK; }
op_status month(int32_t i, int32_t *out) { static const char *n[] = {"May", "June"}; *out = n[i & 1][i / 2]; return OP_OK; }
op_status status(int32_t a, bool *out) { return (op_status)a; }
op_status absolute(int32_t a, int32_t *out) { *out = abs(a); return OP_OK; }
static op_decimal square(op_decimal a) { a.coefficient *= a.coefficient; a.scale *= 2; return a; }
op_status squared(op_decimal a, op_decimal *out) { *out = square(a); return OP_OK; }
op_status ncopy(op_text t, op_text_buf *out) { char b[4] = ""; strncpy(b, (const char *)t.data, t.len); out->len = 4; memcpy(out->data, b, 4); return OP_OK; }
op_status cat(op_text t, int32_t *out) { char b[4] = "a"; *out = strlen(strncat(b, (const char *)t.data, t.len)); return OP_OK; }
op_status field(op_text t, int32_t *out) { *out = (uint8_t *)memccpy((char[9]){0}, t.data, ';', 8) != NULL; return OP_OK; }
op_status dup(op_text t, int32_t i, int32_t *out) { char *p = strndup((const char *)t.data, t.len); *out = p[i]; free(p); return OP_OK; }
int sprintf(char *, const char *, ...), *__errno_location(void);
op_status print(int32_t n, int32_t *out) { char b[4]; *out = sprintf(b, "%d", n) + b[0]; return OP_OK; }
static struct { void *(*get)(size_t); void (*put)(void *); } hooks = {malloc, free};
op_status hooked(int32_t i, int32_t *out) { char *p = hooks.get(2); *out = p[i] = 5; hooks.put(p); return OP_OK; }
op_status thread(int32_t i, int32_t *out) { static _Thread_local int t[2]; int *p = t; *out = ++p[i]; return OP_OK; }
op_status parse(op_text t, bool *out) { char b[32] = {0}; memcpy(b, t.data, t.len); *out = strtol(b, 0, 10) && *__errno_location(); return OP_OK; }
op_status padding(double a, op_text_buf *out) { long double x = a; memcpy(out->data, (char *)&x + 10, out->len = sizeof x - 10); return OP_OK; }
op_status grow(int32_t i, int32_t *out) { char *p = malloc(1); *p = 3; p = realloc(p, 9); *out = p[i]; free(p); return OP_OK; }
"""

INT_MIN, INT_MAX = -(2**31), 2**31 - 1
# operator, a harmless call and its result, a failing call and its outcome
CASES = [
    ("add", (1, 2), 3, (INT_MAX, 1), "signed-integer-overflow"),
    ("divide", (7, 2), 3, (7, 0), "integer-divide-by-zero"),
    ("divide", (INT_MIN, 1), INT_MIN, (INT_MIN, -1), "division-overflow"),
    ("umod", (7, 2), 1, (7, 0), "integer-divide-by-zero"),
    ("shift", (8, 31), 0, (8, 32), "invalid-shift"),
    ("to_int", (2.9,), 2, (3e9,), "float-cast-overflow"),
    ("to_int", (-2.9,), -2, ("NaN",), "float-cast-overflow"),
    ("table", (2,), 9, (3,), "index-out-of-bounds"),
    ("byte_at", ("ab", 1), 98, ("ab", 2), "out-of-bounds-read"),
    ("byte_at", ("ab", 0), 97, ("ab", -1), "out-of-bounds-read"),
    ("scribble", None, None, ("ab",), "out-of-bounds-write"),
    ("local", (3,), 5, (4,), "out-of-bounds-write"),
    ("heap", (3,), 0, (4,), "out-of-bounds-read"),
    ("stale", (False,), 0, (True,), "use-after-free"),
    ("twice", (False,), False, (True,), "invalid-free"),
    ("leak", (False,), 1, (True,), "leak"),
    ("null", (False,), 4, (True,), "null-dereference"),
    ("spin", (0,), False, (1,), "hang"),
    ("insist", (1,), True, (0,), "assertion-failed"),
    ("quit", (0,), False, (1,), "crash"),
    ("copy", ("abc", 2), "ab", ("abc", 4), "out-of-bounds-read"),
    ("length", ("a\0c",), 1, ("abc",), "out-of-bounds-read"),
    ("unwritten", (2,), "\0\0", (2**20 + 1,), "invalid-result"),
    ("vla", (3, 2), 0, (3, 3), "index-out-of-bounds"),
    ("vla", (1, 0), 0, (2**30, 0), "stack-overflow"),
    ("pass", ("ab", 2), 98, ("ab", 3), "pointer-out-of-bounds"),
    ("month", (7,), 101, (8,), "out-of-bounds-read"),
    ("status", (0,), False, (99,), "invalid-result"),
    ("absolute", (-4,), 4, (INT_MIN,), "signed-integer-overflow"),
    ("squared", ("-1.5",), "2.25", ("9" * 30,), None),
    ("ncopy", ("ab",), "ab\0\0", ("abcde",), "out-of-bounds-write"),
    ("cat", ("bc",), 3, ("bcd",), "out-of-bounds-write"),
    ("field", ("a;",), 1, ("ab",), "out-of-bounds-read"),
    ("dup", ("ab", 1), 98, ("ab", 3), "out-of-bounds-read"),
    ("print", (123,), 3 + 49, (1234,), "out-of-bounds-write"),
    ("hooked", (1,), 5, (2,), "out-of-bounds-write"),
    ("thread", (1,), 1, (2,), "out-of-bounds-read"),
    ("grow", (0,), 3, (9,), "out-of-bounds-read"),
]
LIBRARIES = pytest.mark.parametrize("library", ["operators.so", "debug.so"])


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@LIBRARIES
@pytest.mark.parametrize(("name", "harmless", "result", "failing", "outcome"), CASES)
def test_check(pack, library, name, harmless, result, failing, outcome):
    failed = call(pack, name, *failing, library=library)
    assert failed.outcome == (outcome or "signed-integer-overflow")
    # The one case without an outcome of its own fails in the helper on the line above.
    assert failed.line == pack.operator(name).line - (outcome is None)
    if harmless:
        passed = call(pack, name, *harmless, library=library)
        assert (passed.outcome, passed.result) == ("ok", result)


@pytest.mark.parametrize(
    ("name", "failing"), [(case[0], case[3]) for case in CASES] + [("recurse", (10**6,))]
)
def test_both_libraries_take_one_path(pack, name, failing):
    assert call(pack, name, *failing) == call(pack, name, *failing, library="debug.so")


@LIBRARIES
def test_deep_recursion_is_an_outcome(pack, library):
    assert call(pack, "recurse", 1000, library=library).result == 1000
    assert call(pack, "recurse", 10**6, library=library).outcome == "stack-overflow"


def test_a_leak_keeps_its_result_and_counts_its_bytes(pack):
    leaked = call(pack, "leak", True)
    assert (leaked.result, leaked.leaked) == (1, 24)


def test_a_local_pointer_may_stray_if_it_is_not_used(pack):
    assert call(pack, "backwards", "ab").result == 97 + 98


def test_no_call_sees_what_an_earlier_one_left(pack):
    assert [call(pack, "counter", 1).result for _ in range(2)] == [11, 11]
    call(pack, "copy", "secret", 6)
    assert call(pack, "unwritten", 6).result == "\0" * 6
    assert [call(pack, "parse", digits).result for digits in ("9" * 25, "12")] == [True, False]
    assert call(pack, "padding", 1.5, library="debug.so").result == "\0" * 6


@LIBRARIES
def test_a_pack_can_set_its_step_budget(pack_of, library):
    counting = "op_status count(int32_t n, int32_t *out) { while (n--) ++*out; return OP_OK; }"
    assert call(pack_of(counting), "count", 10**6, library=library).outcome == "hang"
    assert (
        call(pack_of("OP_STEP_BUDGET(1 << 24);" + counting), "count", 10**6, library=library).result == 10**6
    )
