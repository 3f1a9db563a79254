/* From an operator's arguments to datums, and from a datum to its result. An argument that the server would
   not have accepted ends the call with the server's error, so that no search finds a failure that cannot
   happen there. */
#include "server.h"

#include "utils/date.h"
#include "utils/timestamp.h"

#define BY_VALUE(name, type, Name)                                                                           \
    Datum op_pg_##name##_argument(type value) { return Name##GetDatum(value); }                              \
    void op_pg_##name##_result(Datum value, type *out) { *out = DatumGet##Name(value); }

BY_VALUE(int2, int16_t, Int16)
BY_VALUE(int4, int32_t, Int32)
BY_VALUE(int8, int64_t, Int64)
BY_VALUE(oid, uint32_t, ObjectId)
BY_VALUE(float4, float, Float4)
BY_VALUE(float8, double, Float8)

/* BoolGetDatum has a `?:`. */
Datum op_pg_bool_argument(bool value) { return value; }
void op_pg_bool_result(Datum value, bool *out) { *out = DatumGetBool(value); }

Datum op_pg_date_argument(op_date value) {
    bool is_in_range = (value >= DATETIME_MIN_JULIAN - POSTGRES_EPOCH_JDATE) &
                       (value < DATE_END_JULIAN - POSTGRES_EPOCH_JDATE);
    if (!(is_in_range | DATE_IS_NOBEGIN(value) | DATE_IS_NOEND(value))) op_pg_fail("22008");
    return DateADTGetDatum(value);
}

void op_pg_date_result(Datum value, op_date *out) { *out = DatumGetDateADT(value); }

Datum op_pg_timestamp_argument(op_timestamp value) {
    bool is_in_range = (value >= MIN_TIMESTAMP) & (value < END_TIMESTAMP);
    if (!(is_in_range | TIMESTAMP_IS_NOBEGIN(value) | TIMESTAMP_IS_NOEND(value))) op_pg_fail("22008");
    return TimestampGetDatum(value);
}

void op_pg_timestamp_result(Datum value, op_timestamp *out) { *out = DatumGetTimestamp(value); }

Datum op_pg_uuid_argument(op_uuid value) {
    return PointerGetDatum(memcpy(palloc(sizeof value), &value, sizeof value));
}

void op_pg_uuid_result(Datum value, op_uuid *out) { memcpy(out, DatumGetPointer(value), sizeof *out); }

static void copy_out(const char *bytes, size_t size, op_text_buf *out) {
    if (size > out->cap) {
        /* A size that is merely wrong should be a bad read, as a smaller one is. */
        (void)*(const volatile char *)&bytes[size - 1];
        op_pg_require(OP_RESULT_TOO_LONG);
    }
    memcpy(out->data, bytes, size);
    out->len = (uint32_t)size;
}

Datum op_pg_bytea_argument(op_text value) { return PointerGetDatum(op_pg_varlena(value.data, value.len)); }

void op_pg_bytea_result(Datum value, op_text_buf *out) {
    const char *result = DatumGetPointer(value);
    copy_out(VARDATA_ANY(result), VARSIZE_ANY_EXHDR(result), out);
}

Datum op_pg_text_argument(op_text value) {
    op_pg_check_encoding(value);
    return op_pg_bytea_argument(value);
}

void op_pg_text_result(Datum value, op_text_buf *out) { op_pg_bytea_result(value, out); }

Datum op_pg_cstring_argument(op_text value) {
    op_pg_check_encoding(value);
    return PointerGetDatum(memcpy(palloc0(value.len + 1), value.data, value.len));
}

void op_pg_cstring_result(Datum value, op_text_buf *out) {
    copy_out(DatumGetCString(value), strlen(DatumGetCString(value)), out);
}
