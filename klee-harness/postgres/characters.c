/* UTF-8: checking it, and counting and cutting by characters. */
#include "server.h"

#include "mb/pg_wchar.h"

enum { LONGEST_CHARACTER = 4 };

bool op_pg_has_ascii_arguments;

/* Each condition looks at four neighbouring bytes at most, which the solver can take one at a time. */
static bool is_utf8(const uint8_t *bytes, size_t size) {
    bool valid = true, must_continue = false;
    uint8_t last = 0, second_last = 0;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = bytes[i];
        valid &= (byte != 0) & (byte != 0xC0) & (byte != 0xC1) & (byte <= 0xF4);
        valid &= continues_character(byte) == must_continue;
        /* These rule out needlessly long forms, surrogates, and all that lies beyond U+10FFFF. */
        valid &= !((last == 0xE0) & (byte < 0xA0)) & !((last == 0xF0) & (byte < 0x90));
        valid &= !((last == 0xED) & (byte > 0x9F)) & !((last == 0xF4) & (byte > 0x8F));
        must_continue = (byte >= 0xC0) | (last >= 0xE0) | (second_last >= 0xF0);
        second_last = last;
        last = byte;
    }
    return valid & !must_continue;
}

/* ASCII is asked for first, since it is a condition on each byte by itself, and those need no SMT.
   The two comparisons are those that strlen and op_pg_is_plain make, so an engine knows their answers. */
void op_pg_check_encoding(op_text value) {
    bool is_ascii = true;
    for (uint32_t i = 0; i < value.len; i++) is_ascii &= (value.data[i] != 0) & (value.data[i] < 0x80);
    if (is_ascii) return;
    op_pg_has_ascii_arguments = false;
    pg_verifymbstr((const char *)value.data, (int)value.len, false);
}

bool pg_verifymbstr(const char *bytes, int size, bool returns_error) {
    if (is_utf8((const uint8_t *)bytes, size)) return true;
    if (!returns_error) op_pg_fail("22021");
    return false;
}

bool op_pg_is_plain(const char *bytes, size_t size) {
    if (!op_pg_has_ascii_arguments) return false;
    bool is_ascii = true;
    for (size_t i = 0; i < size; i++) is_ascii &= (uint8_t)bytes[i] < 0x80;
    return is_ascii;
}

int GetDatabaseEncoding(void) { return PG_UTF8; }
const char *GetDatabaseEncodingName(void) { return "UTF8"; }
int pg_database_encoding_max_length(void) { return LONGEST_CHARACTER; }

/* A byte that starts no character counts as one. */
int pg_mblen(const char *at) {
    if (op_pg_is_plain(at, 1)) return 1;
    uint8_t first = (uint8_t)*at;
    return (int)choose(first >= 0xF8, 1, 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0));
}

int pg_utf_mblen(const unsigned char *at) { return pg_mblen((const char *)at); }
int pg_mblen_unbounded(const char *at) { return pg_mblen(at); }

int pg_mblen_with_len(const char *at, int limit) {
    int size = pg_mblen(at);
    if (size > limit) op_pg_fail("22021");
    return size;
}

int pg_mblen_range(const char *at, const char *end) { return pg_mblen_with_len(at, (int)(end - at)); }

int pg_mblen_cstr(const char *at) {
    int size = pg_mblen(at);
    bool is_cut = false;
    /* The index stays at a NUL, so that nothing is read beyond it. */
    for (int round = 1, i = 0; round < LONGEST_CHARACTER; round++) {
        i += (round < size) & !is_cut;
        is_cut = (i > 0) & (at[i] == 0);
    }
    if (is_cut) op_pg_fail("22021");
    return size;
}

uint32_t op_pg_code_point(const char *at) {
    uint32_t size = (uint32_t)pg_mblen(at);
    uint32_t code = (uint8_t)at[0] & choose(size == 1, 0xFF, 0x7F >> size);
    /* A round beyond the character's end reads its first byte again, and changes nothing. */
    for (uint32_t i = 1; i < LONGEST_CHARACTER; i++)
        code = (uint32_t)choose(i < size, code << 6 | (at[choose(i < size, i, 0)] & 0x3F), code);
    return code;
}

void pg_unicode_to_server(pg_wchar code, unsigned char *out) {
    if ((code == 0) | (code > 0x10FFFF)) op_pg_fail("42601");
    uint32_t following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[0] = (uint8_t)(choose(following > 0, 0xFF80 >> following, 0) | code >> (6 * following));
    for (uint32_t i = 1; i <= following; i++) out[i] = 0x80 | (code >> (6 * (following - i)) & 0x3F);
    out[following + 1] = 0;
}

/* Like the server's, the functions below stop at a NUL as well as at the size. */
static int size_to_nul(const char *bytes, int size) { return (int)strnlen(bytes, larger(size, 0)); }

int pg_mbstrlen_with_len(const char *bytes, int size) {
    size = size_to_nul(bytes, size);
    if (op_pg_is_plain(bytes, size)) return size;
    int characters = 0;
    for (int i = 0; i < size; i++) characters += !continues_character(bytes[i]);
    return characters;
}

int pg_mbstrlen(const char *string) { return pg_mbstrlen_with_len(string, (int)strlen(string)); }

/* The size of the first `limit` characters. */
int pg_mbcharcliplen(const char *bytes, int size, int limit) {
    size = size_to_nul(bytes, size);
    if (op_pg_is_plain(bytes, size)) return (int)smaller(size, larger(limit, 0));
    int characters = 0, kept = 0;
    for (int i = 0; i < size; i++) {
        characters += !continues_character(bytes[i]);
        kept += characters <= limit;
    }
    return kept;
}

/* The size of the whole characters that fit in `limit` bytes. */
int pg_mbcliplen(const char *bytes, int size, int limit) {
    size = size_to_nul(bytes, size);
    if (op_pg_is_plain(bytes, size)) return (int)smaller(size, larger(limit, 0));
    int kept = 0;
    for (int i = 0; i < size; i++) {
        int end = i + pg_mblen(&bytes[i]);
        kept = (int)choose(!continues_character(bytes[i]) & (end <= limit), end, kept);
    }
    return kept;
}
