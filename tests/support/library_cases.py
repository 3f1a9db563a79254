"""Small operators that call the C library, and return all that the call gave them as bytes."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from support.library_inputs import conversion, float_text, integer, integer_text, padded, real, scanned, word

PRELUDE = r"""
#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <wchar.h>
int asprintf(char **, const char *, ...), vasprintf(char **, const char *, va_list);
void qsort_r(void *, size_t, size_t, int (*)(const void *, const void *, void *), void *);
char *strchrnul(const char *, int), *strcasestr(const char *, const char *);
void *mempcpy(void *, const void *, size_t);
wchar_t *wmempcpy(wchar_t *, const wchar_t *, size_t);
#define TEXT(text) ((const char *)(text).data)
static void keep(op_text_buf *r, const void *bytes, size_t size) { memcpy(r->data + r->len, bytes, size); r->len += size; }
#define KEEP(value) do { __auto_type kept = (value); keep(r, &kept, sizeof kept); } while (0)
static long place(const char *found, const char *text) { return found ? found - text : -1; }
static int format_to(char *to, size_t size, const char *format, ...) {
    va_list list; va_start(list, format);
    int length = size ? vsnprintf(to, size, format, list) : vsprintf(to, format, list);
    va_end(list); return length;
}
static int format_new(char **to, const char *format, ...) {
    va_list list; va_start(list, format); int length = vasprintf(to, format, list); va_end(list); return length;
}
static int scan(const char *text, const char *format, ...) {
    va_list list; va_start(list, format); int count = vsscanf(text, format, list); va_end(list); return count;
}
static int by_first(const void *a, const void *b) { return *(const uint8_t *)a - *(const uint8_t *)b; }
static int counting(const void *a, const void *b, void *seen) {
    *(uint64_t *)seen = *(uint64_t *)seen * 31 + *(const uint8_t *)a;
    return by_first(b, a);
}
"""


@dataclass(frozen=True)
class Case:
    parameters: str
    body: str
    sample: Callable[[Random, Random], list]
    """The second Random chooses what an engine pins, such as a format. Several samples share its seed."""
    is_exact: bool = True
    """False if the C library itself computes the result, so that no formula describes it."""


def _printing(parameter, argument, modifiers, letters, value, is_exact=True):
    body = f"char x[48]; memset(x, '~', 48); KEEP(snprintf(x, size, TEXT(format), width, precision, {argument})); keep(r, x, 48);"

    def sample(random, shared):
        format_ = padded(conversion(shared, modifiers, letters), 32)
        size = shared.choice([48, 48, 48, 0, 1, 2, 7, 9])
        return [format_, size, shared.choice([0, 3, -6, 22]), shared.choice([-1, 0, 2, 6, 21]), value(random)]

    return Case(
        f"op_text format, int32_t size, int32_t width, int32_t precision, {parameter}", body, sample, is_exact
    )


def _of_integers(body):
    return Case("int64_t a, int64_t b", body, lambda random, _: [integer(random), integer(random)])


def _of_text(body, text, size, is_exact=True):
    return Case("op_text a", body, lambda random, _: [padded(text(random), size)], is_exact)


def _of_words(body):
    return Case(
        "op_text a, op_text b",
        f"char x[20] = {{0}}, *p; memcpy(x, a.data, 8); const char *y = TEXT(b); {body} keep(r, x, 20);",
        lambda random, _: [padded(word(random), 8), padded(word(random, most=2), 3)],
    )


def _parsing(name):
    return Case(
        "op_text a, int32_t base",
        f"char *end = (char *)a.data; errno = 77; KEEP({name}(TEXT(a), &end, base)); KEEP(end - TEXT(a)); KEEP(errno);",
        lambda random, shared: [
            padded(integer_text(random), 26),
            shared.choice([0, 0, 10, 10, 16, 16, 2, 8, 36, 1, 37, -1]),
        ],
    )


def _parsing_float(name):
    body = f"char *end; errno = 0; KEEP((double){name}(TEXT(a), &end)); KEEP(end - TEXT(a)); KEEP(errno);"
    return _of_text(body, float_text, 32, is_exact=False)


def _scanning_sample(random, shared):
    format_, text = scanned(shared)
    at = random.randint(0, 2 * len(text))
    return [padded(text[:at] + word(random, "07a -", 1) + text[at + 1 :], 32), padded(format_, 48)]


def _date(random):
    return f"{random.randint(0, 99999)}{random.choice('---/')}{random.randint(-1, 13):02}-{word(random, '0123 x', 3)}"


def _bytes(random, _):
    return [{"hex": bytes(random.choices([0, 1, 2, 3, 200], k=10)).hex()}]


CASES = {
    "print_integer": _printing(
        "int64_t a", "a", ["", "", "hh", "h", "l", "ll", "z", "j", "t"], "ddiuoxXb", integer
    ),
    "print_string": _printing("op_text a", "a.data", [""], "s", lambda random: padded(word(random), 8)),
    "print_character": _printing("int64_t a", "(int)a", [""], "c", integer),
    "print_pointer": _printing("int64_t a", "a", [""], "p", integer),
    "print_float": _printing("double a", "a", ["", "l"], "aAeEfFgG", real, is_exact=False),
    "print_long_double": _printing("double a", "(long double)a", ["L"], "efg", real, is_exact=False),
    "print_fields": _of_integers(
        r'r->len = sprintf((char *)r->data, "%d-%02u %%%s%lx", (int)a, (uint8_t)b, "of", b);'
    ),
    "print_oddities": _of_integers(
        'char x[64] = {0}, *none = 0; int n = 0; KEEP(sprintf(x, "%hd%n|%s|%.3s|%ls|%lc|%y", (int)a, &n, none, none, L"wide", (int)b & 127)); KEEP(n); keep(r, x, 64);'
    ),
    "print_in_steps": _of_integers(
        'char x[32] = {0}, *p = x; p += sprintf(p, "%hhd", (int)a); p += format_to(p, 0, ":%hu", (int)b); KEEP(format_to(p, 4, "%ld", a)); keep(r, x, 32);'
    ),
    "print_to_heap": _of_integers(
        'char *x, *y; int n = asprintf(&x, "%d!", (int)a), m = format_new(&y, "%s%hx", x, (int)b); KEEP(n); keep(r, y, m + 1); free(x); free(y);'
    ),
    **{f"parse_{name}": _parsing(name) for name in ("strtol", "strtoul", "strtoll", "strtoumax")},
    "parse_short_names": _of_text(
        "KEEP(atoi(TEXT(a))); KEEP(atol(TEXT(a))); KEEP(atoll(TEXT(a)));", integer_text, 26
    ),
    **{f"parse_{name}": _parsing_float(name) for name in ("strtof", "strtod", "strtold")},
    "parse_atof": _of_text("KEEP(atof(TEXT(a)));", float_text, 32, is_exact=False),
    "scan_anything": Case(
        "op_text a, op_text format",
        "int64_t x[3][4] = {{0}}; KEEP(sscanf(TEXT(a), TEXT(format), x[0], x[1], x[2])); keep(r, x, sizeof x);",
        _scanning_sample,
    ),
    "scan_date": _of_text(
        'int x[4] = {0}; KEEP(scan(TEXT(a), "%4d-%d-%2d%n", x, x + 1, x + 2, x + 3)); keep(r, x, 16);',
        _date,
        14,
    ),
    "scan_to_heap": _of_text(
        'char *x = 0; KEEP(sscanf(TEXT(a), "%ms", &x)); if (x) keep(r, x, strlen(x)); free(x);', word, 8
    ),
    "scan_floats": _of_text(
        'double x = 7; float y = 7; int n = 0; KEEP(sscanf(TEXT(a), "%lf%n,%3f", &x, &n, &y)); KEEP(x); KEEP(y); KEEP(n);',
        lambda random: f"{float_text(random)},{float_text(random)}",
        48,
        is_exact=False,
    ),
    "sort_pairs": Case("op_text a", "keep(r, a.data, 10); qsort(r->data, 5, 2, by_first);", _bytes),
    "sort_with_context": Case(
        "op_text a",
        "uint64_t seen = 0; keep(r, a.data, 7); qsort_r(r->data, 7, 1, counting, &seen); KEEP(seen);",
        _bytes,
    ),
    "search_sorted": Case(
        "op_text a",
        "static const char x[] = {0, 1, 1, 1, 3, 3, 9}; KEEP(place(bsearch(a.data, x, 7 - a.data[1] % 8, 1, by_first), x));",
        _bytes,
    ),
    "allocate_aligned": Case(
        "int32_t alignment, int32_t size",
        "void *x = 0; KEEP(posix_memalign(&x, alignment, size)); if (x) { memset(x, 5, size); keep(r, x, size & 63); KEEP((uintptr_t)x % alignment); } free(x);"
        "x = aligned_alloc(64, size); KEEP((uintptr_t)x % 64); free(x);",
        lambda random, _: [random.choice([0, 1, 4, 8, 16, 24, 64, 4096]), random.choice([0, 1, 33])],
    ),
    "allocate_again": Case(
        "int64_t count, int64_t size",
        "char *x = calloc(1, 1); errno = 0; char *y = reallocarray(x, count, size); KEEP(!y); KEEP(errno); free(errno ? x : y);",
        lambda random, _: [random.choice([0, 1, 3, 2**62]), random.choice([0, 8, 2**62])],
    ),
    "split_strtok": _of_words("for (p = strtok(x, y); p; p = strtok(0, y)) KEEP(p - x);"),
    "split_strtok_r": _of_words(
        "char *rest; for (p = strtok_r(x, y, &rest); p; p = strtok_r(0, y, &rest)) KEEP(p - x);"
    ),
    "split_strsep": _of_words("char *rest = x; while ((p = strsep(&rest, y))) KEEP(p - x);"),
    "find_in_words": _of_words(
        "KEEP(place(strpbrk(x, y), x)); KEEP(strchrnul(x, *y) - x); KEEP(place(strcasestr(x, y), x));"
    ),
    "find_by_old_names": _of_words(
        "KEEP(place(index(x, *y), x)); KEEP(place(rindex(x, *y), x)); KEEP(strcoll(x, y) < 0);"
    ),
    "copy_words": _of_words(
        "KEEP(stpcpy(x + 2, y) - x); KEEP(stpncpy(x + 6, y, 4) - x); KEEP((char *)mempcpy(x + 10, y, 2) - x);"
        "KEEP(strxfrm(x + 12, y, 3)); bcopy(x, x + 16, 4); bzero(x, 1);"
    ),
    "wide_strings": Case(
        "op_text a",
        "wchar_t x[12] = {0}, *p; for (int i = 0; i < 5; i++) x[i] = (int8_t)a.data[i] * 256;"
        "KEEP(wcslen(x)); KEEP(wcsnlen(x, 2)); p = wmemchr(x, 256, 5); KEEP(p ? p - x : -1);"
        "int order = wmemcmp(x, x + 2, 2); KEEP(order < 0); KEEP(order > 0); wmemmove(x + 1, x, 3);"
        "wmemcpy(x + 5, x, 2); KEEP(wmempcpy(x + 7, x, 2) - x); wmemset(x + 9, x[4], 2); keep(r, x, sizeof x);",
        _bytes,
    ),
    "divide_and_swap": _of_integers(
        "KEEP(div((int)a, (uint8_t)b + 1)); KEEP(lldiv(a, 7)); KEEP(htonl(a)); KEEP(ntohs(b)); KEEP((int)toascii(a));"
    ),
    "split_floats": Case(
        "double a",
        "if (isnan(a)) return OP_OK; double x; float y; int n; KEEP(modf(a, &x)); KEEP(x); KEEP(modff(a, &y)); KEEP(y);"
        "KEEP(frexp(a, &n)); KEEP(n); KEEP(frexpf(a, &n)); KEEP(n);",
        lambda random, _: [real(random)],
    ),
    "name_an_error": Case(
        "int32_t a",
        'const char *x = strerror(a); keep(r, x, strlen(x)); errno = a; r->len += sprintf((char *)r->data + r->len, "%9m");',
        lambda random, _: [random.randint(-1, 140)],
        is_exact=False,
    ),
}
SOURCE = PRELUDE + "".join(
    f"op_status {name}({case.parameters}, op_text_buf *r) {{ {case.body} return OP_OK; }}\n"
    for name, case in CASES.items()
)
EXACT = [name for name, case in CASES.items() if case.is_exact]
_SHARING = 4


def samples_for(name, count):
    random = Random(name)
    return [CASES[name].sample(random, Random(f"{name} {i // _SHARING}")) for i in range(count)]
