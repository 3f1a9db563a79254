/* numeric. The server keeps its layout private, so here it is a varlena that holds an op_decimal. It thus has
   at most 38 digits, and is never NaN or infinite. */
#include "server.h"

#include "utils/numeric.h"

#include "shipped.h"

#include "operators/cast_decimal.c"
#include "operators/decimal.c"

/* The coefficient and the scale, without the padding after them. */
enum { STORED_SIZE = offsetof(op_decimal, scale) + sizeof(int32_t) };

Datum op_pg_numeric_argument(op_decimal value) { return PointerGetDatum(op_pg_varlena(&value, STORED_SIZE)); }

void op_pg_numeric_result(Datum value, op_decimal *out) {
    memcpy(out, VARDATA_ANY(DatumGetPointer(value)), STORED_SIZE);
}

static op_decimal unpacked(Datum value) {
    op_decimal decimal = {0};
    op_pg_numeric_result(value, &decimal);
    return decimal;
}

#define ARGUMENT(n) unpacked(PG_GETARG_DATUM(n))

bool numeric_is_nan(Numeric value) { return false; }
bool numeric_is_inf(Numeric value) { return false; }
Numeric int64_to_numeric(int64 value) {
    return DatumGetNumeric(op_pg_numeric_argument((op_decimal){value, 0}));
}

/* A caller that passes `failed` is told of an error there, and gets no result. */
static Numeric calculated(decimal_binary *operation, Datum a, Datum b, bool *failed) {
    op_decimal result = {0};
    op_status status = operation(unpacked(a), unpacked(b), &result);
    /* The server would not overflow at 38 digits, so that error must not pass for the server's own. */
    if (failed != NULL) *failed = status == OP_DIVISION_BY_ZERO;
    if (failed != NULL && *failed) return NULL;
    op_pg_require(status);
    return DatumGetNumeric(op_pg_numeric_argument(result));
}

#define ARITHMETIC(name)                                                                                     \
    Numeric numeric_##name##_opt_error(Numeric a, Numeric b, bool *failed) {                                 \
        return calculated(decimal_##name, NumericGetDatum(a), NumericGetDatum(b), failed);                   \
    }                                                                                                        \
    Datum numeric_##name(PG_FUNCTION_ARGS) {                                                                 \
        PG_RETURN_NUMERIC(calculated(decimal_##name, PG_GETARG_DATUM(0), PG_GETARG_DATUM(1), NULL));         \
    }

ARITHMETIC(add)
ARITHMETIC(sub)
ARITHMETIC(mul)
ARITHMETIC(div)
ARITHMETIC(mod)

Datum numeric_cmp(PG_FUNCTION_ARGS) { PG_RETURN_INT32(compare(ARGUMENT(0), ARGUMENT(1))); }
Datum numeric_eq(PG_FUNCTION_ARGS) { return compare(ARGUMENT(0), ARGUMENT(1)) == 0; }
Datum numeric_ne(PG_FUNCTION_ARGS) { return compare(ARGUMENT(0), ARGUMENT(1)) != 0; }
Datum numeric_lt(PG_FUNCTION_ARGS) { return compare(ARGUMENT(0), ARGUMENT(1)) < 0; }
Datum numeric_le(PG_FUNCTION_ARGS) { return compare(ARGUMENT(0), ARGUMENT(1)) <= 0; }
Datum numeric_gt(PG_FUNCTION_ARGS) { return compare(ARGUMENT(0), ARGUMENT(1)) > 0; }
Datum numeric_ge(PG_FUNCTION_ARGS) { return compare(ARGUMENT(0), ARGUMENT(1)) >= 0; }

/* A server function that is a shipped operator, given the arguments after its name. */
#define TO_NUMERIC(name, operation, ...)                                                                     \
    Datum name(PG_FUNCTION_ARGS) {                                                                           \
        op_decimal result = {0};                                                                             \
        op_pg_require(operation(__VA_ARGS__, &result));                                                      \
        return op_pg_numeric_argument(result);                                                               \
    }

TO_NUMERIC(numeric_uminus, decimal_neg, ARGUMENT(0))
TO_NUMERIC(numeric_abs, decimal_abs, ARGUMENT(0))
TO_NUMERIC(numeric_round, decimal_round, ARGUMENT(0), PG_GETARG_INT32(1))
TO_NUMERIC(int2_numeric, int4_to_decimal, PG_GETARG_INT16(0))
TO_NUMERIC(int4_numeric, int4_to_decimal, PG_GETARG_INT32(0))
TO_NUMERIC(int8_numeric, int8_to_decimal, PG_GETARG_INT64(0))
TO_NUMERIC(float4_numeric, float4_to_decimal, PG_GETARG_FLOAT4(0))
TO_NUMERIC(float8_numeric, float8_to_decimal, PG_GETARG_FLOAT8(0))

#define FROM_NUMERIC(name, type)                                                                             \
    Datum numeric_##name(PG_FUNCTION_ARGS) {                                                                 \
        type result = 0;                                                                                     \
        op_pg_require(decimal_to_##name(ARGUMENT(0), &result));                                              \
        return op_pg_##name##_argument(result);                                                              \
    }

FROM_NUMERIC(int4, int32_t)
FROM_NUMERIC(int8, int64_t)
FROM_NUMERIC(float4, float)
FROM_NUMERIC(float8, double)

#include "numeric_text.h"
