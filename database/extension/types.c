/* The encrypted types. A value is a ciphertext (crypto/ciphertext.hpp); its text form is that in hex. */
#include "extension/types.h"

#include "extension/calls.h"
#include "extension/misuse.h"
#include "extension/modifiers.h"

#include "libpq/pqformat.h"
#include "utils/builtins.h"

#include "operator.h"
#include "runtime/abi.h"

PG_FUNCTION_INFO_V1(opr_in);
PG_FUNCTION_INFO_V1(opr_out);
PG_FUNCTION_INFO_V1(opr_recv);
PG_FUNCTION_INFO_V1(opr_send);
PG_FUNCTION_INFO_V1(opr_to_text);

#define CIPHERTEXT_FORMAT 1
#define SALT_COUNTER_AND_TAG 32

int64 opr_plaintext_size(OprValue value) {
    const uint8 *bytes = (const uint8 *)value.data;
    int64 label = bytes[2] < 0x80 ? 1 + bytes[2] : 2 + (bytes[2] & 0x7F) + (bytes[3] << 7);
    return (int64)value.size - 2 - label - SALT_COUNTER_AND_TAG;
}

/* Only the enclave can tell whether it is authentic. */
static bool has_shape(const char *type, OprValue value) {
    const uint8 *bytes = (const uint8 *)value.data;
    if (value.size < 4 || bytes[0] != CIPHERTEXT_FORMAT) return false;
    uint8 code = bytes[1];
    if (code == 0 || code > OPR_LAST_TYPE || strcmp(opr_row_of(code)->name, type) != 0) return false;
    int64 size = opr_plaintext_size(value);
    return opr_varies_in_length(code) ? size >= 0 && size <= OP_TEXT_MAX : size == opr_row_of(code)->size;
}

/* The function's name is "input TYPE" or "receive TYPE". What was given is not quoted: it may be a plaintext.
 */
static Datum checked(FunctionCallInfo fcinfo, bytea *value, int sqlstate) {
    const char *type = opr_named_operators(fcinfo)[1].name;
    if (!value || !has_shape(type, opr_value(value)))
        ereport(ERROR, errcode(sqlstate),
                errmsg("invalid input for type enc_%s: not a ciphertext of that type", type),
                errhint("`opreplay sql` encrypts constants before they reach the server."));
    /* PostgreSQL gives every input function the type's modifier, whether or not it is declared with one. */
    PG_RETURN_BYTEA_P(PG_NARGS() > 2 ? opr_modified_input(value, PG_GETARG_INT32(2)) : value);
}

Datum opr_in(PG_FUNCTION_ARGS) {
    const char *hex = PG_GETARG_CSTRING(0);
    size_t digits = strspn(hex, "0123456789abcdefABCDEF");
    bytea *value = NULL;
    if (hex[digits] == '\0' && digits % 2 == 0) {
        value = palloc(VARHDRSZ + digits / 2);
        SET_VARSIZE(value, VARHDRSZ + hex_decode(hex, digits, VARDATA(value)));
    }
    return checked(fcinfo, value, ERRCODE_INVALID_TEXT_REPRESENTATION);
}

Datum opr_out(PG_FUNCTION_ARGS) {
    OprValue value = opr_value(PG_GETARG_VARLENA_PP(0));
    char *hex = palloc(2 * (size_t)value.size + 1);
    hex[hex_encode(value.data, value.size, hex)] = '\0';
    PG_RETURN_CSTRING(hex);
}

Datum opr_recv(PG_FUNCTION_ARGS) {
    StringInfo message = (StringInfo)PG_GETARG_POINTER(0);
    int size = message->len - message->cursor;
    return checked(fcinfo, opr_varlena((OprValue){pq_getmsgbytes(message, size), size}),
                   ERRCODE_INVALID_BINARY_REPRESENTATION);
}

Datum opr_send(PG_FUNCTION_ARGS) { PG_RETURN_BYTEA_P(PG_GETARG_BYTEA_P_COPY(0)); }

/* The casts to text, whose third argument says whether the cast is explicit. Without them, PL/pgSQL would
   convert by the output function, and no analyzed tree would show that. */
Datum opr_to_text(PG_FUNCTION_ARGS) {
    if (!PG_GETARG_BOOL(2)) opr_refuse_hex("an assignment to text");
    PG_RETURN_TEXT_P(cstring_to_text(DatumGetCString(opr_out(fcinfo))));
}
