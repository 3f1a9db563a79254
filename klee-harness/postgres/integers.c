/* Integers from and to text. */
#include "server.h"

#include "shipped.h"

#include "operators/cast_text.c"

static op_text text_of(const char *string) { return (op_text){(const uint8_t *)string, strlen(string)}; }

int64 pg_strtoint64(const char *string) {
    int64_t value = 0;
    op_pg_require(text_to_int8(text_of(string), &value));
    return value;
}

int32 pg_strtoint32(const char *string) {
    int32_t value = 0;
    op_pg_require(text_to_int4(text_of(string), &value));
    return value;
}

int16 pg_strtoint16(const char *string) {
    int64_t value = 0;
    op_pg_require(parse(text_of(string), -INT16_MIN, &value));
    return (int16)value;
}

int pg_lltoa(int64 value, char *out) { return sprintf(out, "%lld", (long long)value); }
int pg_ltoa(int32 value, char *out) { return sprintf(out, "%d", value); }
int pg_itoa(int16 value, char *out) { return sprintf(out, "%d", value); }

Datum int2in(PG_FUNCTION_ARGS) { PG_RETURN_INT16(pg_strtoint16(PG_GETARG_CSTRING(0))); }
Datum int4in(PG_FUNCTION_ARGS) { PG_RETURN_INT32(pg_strtoint32(PG_GETARG_CSTRING(0))); }
Datum int8in(PG_FUNCTION_ARGS) { PG_RETURN_INT64(pg_strtoint64(PG_GETARG_CSTRING(0))); }
Datum int2out(PG_FUNCTION_ARGS) { PG_RETURN_CSTRING(psprintf("%d", PG_GETARG_INT16(0))); }
Datum int4out(PG_FUNCTION_ARGS) { PG_RETURN_CSTRING(psprintf("%d", PG_GETARG_INT32(0))); }
Datum int8out(PG_FUNCTION_ARGS) { PG_RETURN_CSTRING(psprintf("%lld", (long long)PG_GETARG_INT64(0))); }
