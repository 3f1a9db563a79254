/* Making, cutting and comparing texts. Under the C collation bytes order texts, and only ASCII letters have
   a case. */
#include "server.h"

#include <ctype.h>
#include <limits.h>

#include "mb/pg_wchar.h"
#include "utils/formatting.h"
#include "utils/varlena.h"

static text *blank_varlena(size_t size) {
    text *made = palloc(VARHDRSZ + size);
    SET_VARSIZE(made, VARHDRSZ + size);
    return made;
}

text *op_pg_varlena(const void *bytes, size_t size) {
    text *made = blank_varlena(size);
    memcpy(VARDATA(made), bytes, size);
    return made;
}

static int size_of(const text *value) { return (int)VARSIZE_ANY_EXHDR(value); }

text *cstring_to_text_with_len(const char *bytes, int size) { return op_pg_varlena(bytes, size); }
text *cstring_to_text(const char *string) { return op_pg_varlena(string, strlen(string)); }

char *text_to_cstring(const text *value) {
    return memcpy(palloc0(size_of(value) + 1), VARDATA_ANY(value), size_of(value));
}

void text_to_cstring_buffer(const text *value, char *buffer, size_t room) {
    if (room == 0) return;
    int size = pg_mbcliplen(VARDATA_ANY(value), size_of(value), (int)smaller(room - 1, INT_MAX));
    memcpy(buffer, VARDATA_ANY(value), size);
    buffer[size] = 0;
}

Datum textin(PG_FUNCTION_ARGS) { PG_RETURN_TEXT_P(cstring_to_text(PG_GETARG_CSTRING(0))); }
Datum textout(PG_FUNCTION_ARGS) { PG_RETURN_CSTRING(text_to_cstring(PG_GETARG_TEXT_PP(0))); }

Datum textlen(PG_FUNCTION_ARGS) {
    const text *value = PG_GETARG_TEXT_PP(0);
    PG_RETURN_INT32(pg_mbstrlen_with_len(VARDATA_ANY(value), size_of(value)));
}

Datum textcat(PG_FUNCTION_ARGS) {
    const text *left = PG_GETARG_TEXT_PP(0), *right = PG_GETARG_TEXT_PP(1);
    text *joined = blank_varlena(size_of(left) + size_of(right));
    memcpy(VARDATA(joined), VARDATA_ANY(left), size_of(left));
    memcpy(VARDATA(joined) + size_of(left), VARDATA_ANY(right), size_of(right));
    PG_RETURN_TEXT_P(joined);
}

/* Where the character or byte at a position starts. Positions count from 1, and may lie outside the value. */
static int offset_of(const text *value, int64_t position, bool counts_characters) {
    int before = (int)smaller(larger(position - 1, 0), size_of(value));
    return counts_characters ? pg_mbcharcliplen(VARDATA_ANY(value), size_of(value), before) : before;
}

static Datum substring(FunctionCallInfo fcinfo, bool counts_characters, bool has_length) {
    const text *value = PG_GETARG_TEXT_PP(0);
    int64_t first = PG_GETARG_INT32(1);
    int start = offset_of(value, first, counts_characters), end = size_of(value);
    if (has_length) {
        if (PG_GETARG_INT32(2) < 0) op_pg_fail("22011");
        end = offset_of(value, first + PG_GETARG_INT32(2), counts_characters);
    }
    PG_RETURN_TEXT_P(op_pg_varlena(VARDATA_ANY(value) + start, end - start));
}

Datum text_substr(PG_FUNCTION_ARGS) { return substring(fcinfo, true, true); }
Datum text_substr_no_len(PG_FUNCTION_ARGS) { return substring(fcinfo, true, false); }
Datum bytea_substr(PG_FUNCTION_ARGS) { return substring(fcinfo, false, true); }
Datum bytea_substr_no_len(PG_FUNCTION_ARGS) { return substring(fcinfo, false, false); }

/* The difference of the first bytes that differ, as from glibc's memcmp: some functions return it to SQL. */
int varstr_cmp(const char *left, int left_size, const char *right, int right_size, Oid collation) {
    if (!OidIsValid(collation)) op_pg_fail("42P22");
    int order = order_of(left_size < right_size, right_size < left_size);
    for (int i = (int)smaller(left_size, right_size) - 1; i >= 0; i--)
        order = (int)choose(left[i] == right[i], order, (uint8_t)left[i] - (uint8_t)right[i]);
    return order;
}

static int compare_arguments(FunctionCallInfo fcinfo) {
    const text *left = PG_GETARG_TEXT_PP(0), *right = PG_GETARG_TEXT_PP(1);
    return varstr_cmp(VARDATA_ANY(left), size_of(left), VARDATA_ANY(right), size_of(right),
                      PG_GET_COLLATION());
}

Datum bttextcmp(PG_FUNCTION_ARGS) { PG_RETURN_INT32(compare_arguments(fcinfo)); }
Datum texteq(PG_FUNCTION_ARGS) { return compare_arguments(fcinfo) == 0; }
Datum textne(PG_FUNCTION_ARGS) { return compare_arguments(fcinfo) != 0; }

unsigned char pg_tolower(unsigned char c) { return (unsigned char)tolower(c); }
unsigned char pg_toupper(unsigned char c) { return (unsigned char)toupper(c); }
unsigned char pg_ascii_tolower(unsigned char c) { return pg_tolower(c); }
unsigned char pg_ascii_toupper(unsigned char c) { return pg_toupper(c); }
int pg_strcasecmp(const char *a, const char *b) { return strcasecmp(a, b); }
int pg_strncasecmp(const char *a, const char *b, size_t limit) { return strncasecmp(a, b, limit); }

static char *recased(const char *bytes, size_t size, Oid collation, bool to_upper) {
    if (bytes == NULL) return NULL;
    if (!OidIsValid(collation)) op_pg_fail("42P22");
    char *copy = palloc0(size + 1);
    for (size_t i = 0; i < size; i++)
        copy[i] = (char)(to_upper ? toupper((uint8_t)bytes[i]) : tolower((uint8_t)bytes[i]));
    return copy;
}

char *str_tolower(const char *bytes, size_t size, Oid collation) {
    return recased(bytes, size, collation, false);
}

char *str_toupper(const char *bytes, size_t size, Oid collation) {
    return recased(bytes, size, collation, true);
}

static Datum recased_argument(FunctionCallInfo fcinfo, bool to_upper) {
    const text *value = PG_GETARG_TEXT_PP(0);
    char *bytes = recased(VARDATA_ANY(value), size_of(value), PG_GET_COLLATION(), to_upper);
    PG_RETURN_TEXT_P(op_pg_varlena(bytes, size_of(value)));
}

Datum lower(PG_FUNCTION_ARGS) { return recased_argument(fcinfo, false); }
Datum upper(PG_FUNCTION_ARGS) { return recased_argument(fcinfo, true); }
