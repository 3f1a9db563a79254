"""Operators with the two faults that do not stop a call, and correct ones that come near them."""

PRELUDE = (
    "#include <stdio.h>\n#include <wchar.h>\n"
    "typedef struct { char tag; int value; } padded;"
    "typedef struct { char tag; long value; int rest[5]; } large;"
    "typedef struct { unsigned a : 3; int b : 5; unsigned c : 20; } packed;"
    "static int same(int x) { return x; }"
    "static int ignore(int x) { return 1; }"
    "static void fill(int *p, int a) { if (a > 0) *p = a; }"
    "static padded small_of(int a) { padded s; s.tag = 1; if (a > 0) s.value = a; return s; }"
    "static large large_of(int a) { large s; s.tag = 1; if (a > 0) s.value = a; return s; }"
    "static int value_of(padded s) { return s.value; }"
    "static long long_of(large s) { return s.value; }"
    "static int global;"
    "static int order(const void *a, const void *b) { return value_of(*(padded *)a) - value_of(*(padded *)b); }"
)
NUMBER = "op_status {name}(int32_t a, int32_t *out) {{ {body} return OP_OK; }}"
TEXT = "op_status {name}(int32_t a, op_text_buf *out) {{ {body} return OP_OK; }}"

# Each is correct for a = 1, where it gives the result that is listed, and has the fault for a = 0.
UNINITIALIZED = {
    "branch": (NUMBER, "int x; if (a > 0) x = a; if (x << 1 > 1) *out = 7;", 7),
    "arm": (NUMBER, "int x; if (a > 0) x = a; switch (x) { case 1: *out = 7; }", 7),
    "index_": (NUMBER, "static const int t[] = {3, 7}; int x; if (a > 0) x = a; *out = t[x];", 7),
    "result": (NUMBER, "int x; if (a > 0) x = a; *out = x + 6;", 7),
    "status": (NUMBER, "op_status s; if (a > 0) s = OP_OK; return s;", 0),
    "floating": (NUMBER, "double x; if (a > 0) x = a; *out = x * 7 > 3;", 1),
    "wide": (NUMBER, "__int128 x; if (a > 0) x = a; *out = x * 7 > 3;", 1),
    "library": (NUMBER, "int x; if (a > 0) x = 'a'; *out = toupper(x);", 65),
    "passed": (NUMBER, "int x; if (a > 0) x = a; *out = same(x);", 1),
    "pointed": (NUMBER, "int x; fill(&x, a); *out = x;", 1),
    "in_registers": (NUMBER, "*out = value_of(small_of(a));", 1),
    "in_memory": (NUMBER, "*out = long_of(large_of(a));", 1),
    "element": (NUMBER, "int t[2]; t[1] = 7; *out = t[a & 1];", 7),
    "stored": (NUMBER, "int t[2]; t[a & 1] = 7; *out = t[1];", 7),
    "bit_field": (NUMBER, "packed p; p.a = 1; if (a > 0) p.b = -7; *out = p.b;", -7),
    "bitmap": (NUMBER, "uint8_t bits; bits |= 2; *out = bits >> (a & 7) & 1;", 1),
    "block": (NUMBER, "int *p = malloc(8); p[1] = 7; *out = p[a & 1]; free(p);", 7),
    "grown": (NUMBER, "char *p = calloc(1, 1); p = realloc(p, 2); *out = p[~a & 1]; free(p);", 0),
    "moved": (NUMBER, "char *p = malloc(2); p[1] = 7; p = realloc(p, 9); *out = p[a & 1]; free(p);", 7),
    "into_zeros": (NUMBER, "int x, *p = calloc(1, 4); if (a > 0) x = 7; *p = x; *out = *p; free(p);", 7),
    "array": (NUMBER, "int n = 2, t[n]; t[1] = 7; *out = t[a & 1];", 7),
    "copied": (NUMBER, "char b[2], c[2]; b[1] = 7; memcpy(c, b, 2); *out = c[a & 1];", 7),
    "shifted": (NUMBER, "char b[3]; b[2] = 7; memmove(b, b + 1, 2); *out = b[a & 1];", 7),
    "length": (NUMBER, "char b[4]; b[0] = 'x'; b[2 - (a & 1)] = 0; *out = strlen(b);", 1),
    "span": (NUMBER, "char b[4]; b[0] = 'x'; b[2 - (a & 1)] = 0; *out = strspn(b, \"x\");", 1),
    "compared": (NUMBER, "char b[2]; b[0] = a; *out = memcmp(b, \"\\0\", 2);", 1),
    "collated": (NUMBER, "char b[4]; b[0] = 'x' + (a & 1); *out = strcmp(b, \"xx\");", 1),
    "searched": (NUMBER, "char b[2]; b[0] = a; *out = memchr(b, 1, 2) != NULL;", 1),
    "wide_length": (NUMBER, "wchar_t w[4]; w[0] = 'x'; w[2 - (a & 1)] = 0; *out = wcslen(w);", 1),
    "parsed": (NUMBER, "char b[4]; b[0] = '7'; b[2 - (a & 1)] = 0; *out = atoi(b);", 7),
    "printed": (NUMBER, "char b[16]; int x; if (a > 0) x = 7; *out = sprintf(b, \"%d\", x);", 1),
    "past_print": (NUMBER, "char b[16]; sprintf(b, \"%d\", 10 * (a & 1)); *out = b[2];", 0),
    "not_scanned": (NUMBER, "int x; sscanf(a > 0 ? \"7\" : \"x\", \"%d\", &x); *out = x;", 7),
    "text": (TEXT, "char b[4]; b[0] = 'x'; memcpy(out->data, b, 4); out->len = 2 - (a & 1);", "x"),
    "text_length": (TEXT, "uint32_t n; if (a > 0) n = 1; out->data[0] = 'x'; out->len = n;", "x"),
}  # fmt: skip

_ABC = 'char b[16] = "abc";'
OVERLAPPING = {
    "memcpy_": (NUMBER, _ABC + "memcpy(b, b + 1 + (a & 1), 2); *out = b[0];", 99),
    "forwards": (NUMBER, _ABC + "memcpy(b + 1 + (a & 1), b, 2); *out = b[2];", 97),
    "constant": (NUMBER, _ABC + "if (a <= 0) memcpy(b, b + 1, 2); else memcpy(b, b + 2, 2); *out = b[0];", 99),
    "strcpy_": (NUMBER, _ABC + "strcpy(b, b + 1 + (a & 1)); *out = b[0];", 99),
    "strncpy_": (NUMBER, _ABC + "strncpy(b, b + 2, 3 - (a & 1)); *out = b[0];", 99),
    "strcat_": (NUMBER, _ABC + "strcat(b, b + 8 * (a & 1)); *out = b[0];", 97),
    "strncat_": (NUMBER, _ABC + "strncat(b, b, 4 - (a & 1)); *out = b[3];", 97),
    "stpcpy_": (NUMBER, _ABC + "stpcpy(b, b + 1 + (a & 1)); *out = b[0];", 99),
    "memccpy_": (NUMBER, _ABC + "memccpy(b + 2, b, 'c' - (a & 1), 9); *out = b[2];", 97),
    "sprintf_": (NUMBER, _ABC + 'sprintf(b + 3 + (a & 1), "x%s", b); *out = b[5];', 97),
    "snprintf_": (NUMBER, _ABC + 'snprintf(b, 3 - (a & 1), "%s-", b + 2); *out = b[0];', 99),
    "appended": (NUMBER, _ABC + 'sprintf(b + 4 * (a & 1), "%s-", b); *out = b[7];', 45),
    "written_later": (NUMBER, _ABC + 'sprintf(b, "%.1s%.0d", b + 2, ~a & 1); *out = b[0];', 99),
    "own_format": (NUMBER, _ABC + "sprintf(b + 3 + (a & 1), b); *out = b[4];", 97),
    "sscanf_": (NUMBER, _ABC + 'sscanf(b, "%*c%s", b + 4 * (a & 1)); *out = b[4];', 98),
    "scanned_number": (NUMBER, 'char b[8] = "7"; sscanf(b, "%hhd", b + 1 + (a & 1)); *out = b[2];', 7),
    "scanned_format": (NUMBER, 'char b[8] = "%c"; sscanf("a", b, b + 2 + (a & 1)); *out = b[3];', 97),
    "wmemcpy_": (NUMBER, 'wchar_t w[] = L"abc"; wmemcpy(w, w + 1 + (a & 1), 2); *out = w[0];', 99),
}  # fmt: skip

# Each gives the result that is listed for a = 0.
CORRECT = {
    "unused": (NUMBER, "int x, y = x; *out = ignore(y);", 1),
    "padding": (NUMBER, "padded s = small_of(1), *p = malloc(sizeof s); *p = s; *out = value_of(*p); free(p);", 1),
    "unset_member": (NUMBER, "large s = large_of(a), t; t = s; *out = t.tag;", 1),
    "bit_fields": (NUMBER, "packed *p = malloc(4); p->b = -3; p->a = a; *out = p->a + p->b; free(p);", -3),
    "masked": (NUMBER, "int x, all = -(a == 0); *out = (7 & all) | (x & ~all);", 7),
    "overwritten": (NUMBER, "int x; *out = x; *out = 7;", 7),
    "own_zeros": (NUMBER, "int *p = calloc(1, 4); *out += *p + global + 1; free(p);", 1),
    "unmodelled": (NUMBER, "int e; frexp(8, &e); *out = e;", 4),
    "through_pointer": (NUMBER, "void (*f)(int *, int) = fill; int x; f(&x, 7); *out = x;", 7),
    "sorted": (NUMBER, "padded s[2] = {small_of(9), small_of(7)}; qsort(s, 2, sizeof *s, order); *out = s->value;", 7),
    "duplicate": (NUMBER, "char *p = strndup(\"abc\", 2); *out = strlen(p); free(p);", 2),
    "padded_copy": (NUMBER, "char b[4]; strncpy(b, \"a\", 4); *out = b[3] + 1;", 1),
    "onto_itself": (NUMBER, "large s = large_of(1), *p = &s; *p = s; *out = s.value;", 1),
    "nothing_copied": (NUMBER, "char b[4] = {7}; memcpy(b, b + 1, a); *out = b[0];", 7),
    "rest_of_array": (TEXT, "char b[8]; strcpy(b, \"ab\"); memcpy(out->data, b, 8); out->len = 2;", "ab"),
    "rest_filled": (TEXT, "char b[8]; b[0] = 'a'; memcpy(out->data, b, 8); out->data[1] = 'b'; out->len = 2;", "ab"),
}  # fmt: skip

CASES = UNINITIALIZED | OVERLAPPING | CORRECT
FAULT_OF = dict.fromkeys(UNINITIALIZED, "uninitialized-memory") | dict.fromkeys(
    OVERLAPPING, "overlapping-copy"
)
SOURCE = "\n".join([PRELUDE, *(form.format(name=name, body=body) for name, (form, body, _) in CASES.items())])
