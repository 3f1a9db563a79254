/* LIKE, with backslash as the escape.

   The pattern is runs of fixed length between percent signs, and the leftmost match of a run is always
   as good as any other. So only the latest run is ever retried, and the time is at most the product of
   the lengths. Each decision looks at one byte or compares two, which the solver handles without Z3. */
#include "utf8.h"

static bool is_wildcard(uint8_t byte) { return (byte == '%') | (byte == '_'); }

static bool is_literal(uint8_t byte) { return !is_wildcard(byte) & (byte != '\\'); }

static uint32_t next_character(const uint8_t *text, uint32_t len, uint32_t at) {
    do at++;
    while (at < len && continues_character(text[at]));
    return at;
}

/* The first position from `at` on that holds the byte, or `len`. */
static uint32_t find(const uint8_t *text, uint32_t len, uint32_t at, uint8_t byte) {
    while (at < len && text[at] != byte) at++;
    return at;
}

op_status text_like(op_text a, op_text pattern, bool *out) {
    const uint8_t *text = a.data;
    const uint8_t *wanted = pattern.data;
    uint32_t t = 0;
    uint32_t p = 0;
    uint32_t run = 0;   /* where the latest run's first byte is in the pattern; 0 before any % */
    uint32_t retry = 0; /* where in the text to look for that byte next */

    while (t < a.len) {
        if (p < pattern.len) {
            bool literal = is_literal(wanted[p]);
            if (!literal && wanted[p] == '_') {
                t = next_character(text, a.len, t);
                p++;
                continue;
            }
            if (!literal && wanted[p] == '%') {
                for (p++; p < pattern.len && is_wildcard(wanted[p]); p++) {
                    if (wanted[p] == '%') continue;
                    if (t == a.len) return answer(false, out);
                    t = next_character(text, a.len, t);
                }
                if (p == pattern.len) return answer(true, out);
                if (wanted[p] == '\\' && ++p == pattern.len) return OP_INVALID_ESCAPE;
                run = p;
                retry = t;
            } else {
                if (!literal && ++p == pattern.len) return OP_INVALID_ESCAPE;
                if (text[t] == wanted[p]) {
                    t++;
                    p++;
                    continue;
                }
            }
        }
        if (run == 0) return answer(false, out);
        t = find(text, a.len, retry, wanted[run]);
        if (t == a.len) return answer(false, out);
        retry = ++t;
        p = run + 1;
    }
    while (p < pattern.len && wanted[p] == '%') p++;
    return answer(p == pattern.len, out);
}

op_status text_not_like(op_text a, op_text pattern, bool *out) {
    op_status status = text_like(a, pattern, out);
    *out = !*out;
    return status;
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
