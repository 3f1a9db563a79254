/* The input and output functions of bytea, "char" and name. */
#include "server.h"

#include <ctype.h>

#include "mb/pg_wchar.h"

static bool is_octal(char c) { return (uint8_t)(c - '0') < 8; }

static char from_octal(const char *digits) {
    return (char)((digits[0] - '0') * 64 + (digits[1] - '0') * 8 + (digits[2] - '0'));
}

static uint8_t from_hex(char digit) {
    if (!isxdigit((uint8_t)digit)) op_pg_fail("22023");
    return (digit & 0xF) + 9 * (digit > '9');
}

static char to_hex(uint8_t value) { return (char)('0' + value + ('a' - '9' - 1) * (value > 9)); }

/* White space may stand between two pairs of digits. */
static size_t read_hex(const char *digits, char *out) {
    size_t size = 0;
    while (*digits != 0) {
        if ((*digits == ' ') | (*digits == '\n') | (*digits == '\t') | (*digits == '\r')) {
            digits++;
            continue;
        }
        uint8_t high = from_hex(*digits++);
        out[size++] = (char)(high << 4 | from_hex(*digits++));
    }
    return size;
}

/* A backslash goes before another one, or before the three octal digits of a byte. */
static size_t read_escaped(const char *at, char *out) {
    size_t size = 0;
    while (*at != 0) {
        if (*at != '\\') {
            out[size++] = *at++;
        } else if (at[1] == '\\') {
            out[size++] = '\\';
            at += 2;
        } else if (((uint8_t)(at[1] - '0') < 4) && is_octal(at[2]) && is_octal(at[3])) {
            out[size++] = from_octal(at + 1);
            at += 4;
        } else {
            op_pg_fail("22P02");
        }
    }
    return size;
}

Datum byteain(PG_FUNCTION_ARGS) {
    const char *spelled = PG_GETARG_CSTRING(0);
    char *bytes = palloc(strlen(spelled));
    size_t size =
        strncmp(spelled, "\\x", 2) == 0 ? read_hex(spelled + 2, bytes) : read_escaped(spelled, bytes);
    PG_RETURN_BYTEA_P(op_pg_varlena(bytes, size));
}

Datum byteaout(PG_FUNCTION_ARGS) {
    const bytea *value = PG_GETARG_BYTEA_PP(0);
    const uint8_t *bytes = (const uint8_t *)VARDATA_ANY(value);
    size_t size = VARSIZE_ANY_EXHDR(value);
    char *spelled = strcpy(palloc0(2 * size + sizeof "\\x"), "\\x");
    for (size_t i = 0; i < size; i++) {
        spelled[2 * i + 2] = to_hex(bytes[i] >> 4);
        spelled[2 * i + 3] = to_hex(bytes[i] & 0xF);
    }
    PG_RETURN_CSTRING(spelled);
}

/* A "char" above 127 is spelled as a backslash and three octal digits. */
Datum charin(PG_FUNCTION_ARGS) {
    const char *at = PG_GETARG_CSTRING(0);
    if (strlen(at) != 4) PG_RETURN_CHAR(at[0]);
    bool is_escaped = (at[0] == '\\') & is_octal(at[1]) & is_octal(at[2]) & is_octal(at[3]);
    PG_RETURN_CHAR((char)choose(is_escaped, from_octal(at + 1), at[0]));
}

Datum charout(PG_FUNCTION_ARGS) {
    uint8_t byte = (uint8_t)PG_GETARG_CHAR(0);
    PG_RETURN_CSTRING(psprintf(byte > 127 ? "\\%03o" : "%c", byte));
}

Datum namein(PG_FUNCTION_ARGS) {
    const char *spelled = PG_GETARG_CSTRING(0);
    int size = pg_mbcliplen(spelled, (int)strlen(spelled), NAMEDATALEN - 1);
    PG_RETURN_POINTER(memcpy(palloc0(NAMEDATALEN), spelled, size));
}

Datum nameout(PG_FUNCTION_ARGS) { PG_RETURN_CSTRING(pstrdup(NameStr(*PG_GETARG_NAME(0)))); }
