/* What the wrappers of an extension's functions call. adapters/sql/wrappers.py writes those, and shows one.

   No header of the server is included here, so that an argument may have any name, such as `text`. */
#ifndef OP_PG_WRAPPERS_H
#define OP_PG_WRAPPERS_H

#include "operator.h"

struct FunctionCallInfoBaseData;
typedef uintptr_t op_pg_datum;
typedef op_pg_datum op_pg_function(struct FunctionCallInfoBaseData *call);

void op_pg_begin(void);
/* Ends the operator's call with OP_NULL if that is what the function returns. */
op_pg_datum op_pg_call(op_pg_function *function, uint32_t collation, int count, const op_pg_datum *arguments);
void op_pg_end(void);

/* For each of the server's types, the way from an argument to a datum, and from a datum to the result. */
#define OP_PG_TYPE(name, argument_type, result_type)                                                         \
    op_pg_datum op_pg_##name##_argument(argument_type value);                                                \
    void op_pg_##name##_result(op_pg_datum value, result_type *out)

OP_PG_TYPE(bool, bool, bool);
OP_PG_TYPE(int2, int16_t, int16_t);
OP_PG_TYPE(int4, int32_t, int32_t);
OP_PG_TYPE(int8, int64_t, int64_t);
OP_PG_TYPE(oid, uint32_t, uint32_t);
OP_PG_TYPE(float4, float, float);
OP_PG_TYPE(float8, double, double);
OP_PG_TYPE(numeric, op_decimal, op_decimal);
OP_PG_TYPE(date, op_date, op_date);
OP_PG_TYPE(timestamp, op_timestamp, op_timestamp);
OP_PG_TYPE(uuid, op_uuid, op_uuid);
OP_PG_TYPE(text, op_text, op_text_buf);
OP_PG_TYPE(bytea, op_text, op_text_buf);
OP_PG_TYPE(cstring, op_text, op_text_buf);

/* Any other type travels as text, through its input and output functions. */
op_pg_datum op_pg_spelled_argument(op_pg_function *input, op_text value);
void op_pg_spelled_result(op_pg_function *output, op_pg_datum value, op_text_buf *out);

#endif
