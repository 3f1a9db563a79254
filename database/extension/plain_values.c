#include "extension/plain_values.h"

#include "extension/calls.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "operator.h"

static bool encode_decimal(Datum number, OprRoom *room) {
    const char *text = DatumGetCString(DirectFunctionCall1(numeric_out, number));
    bool is_negative = *text == '-';
    const char *point = strchr(text, '.');
    size_t scale = point ? strlen(point + 1) : 0;
    int digits = 0;
    __int128 coefficient = 0;
    for (const char *at = text + is_negative; *at; at++) {
        if (at == point) continue;
        if (coefficient != 0 || *at != '0') digits++;
        /* NaN and Infinity are spelled in letters. */
        if (*at < '0' || *at > '9' || digits > OP_DECIMAL_DIGITS) return false;
        coefficient = coefficient * 10 + (*at - '0');
    }
    if (is_negative) coefficient = -coefficient;
    memcpy(room->bytes, &coefficient, sizeof coefficient);
    room->bytes[sizeof coefficient] = (char)scale;
    return scale <= OP_DECIMAL_DIGITS;
}

static OprValue in_utf8(OprValue text) {
    const char *converted = pg_server_to_any(text.data, (int)text.size, PG_UTF8);
    return converted == text.data ? text : (OprValue){converted, strlen(converted)};
}

bool opr_encode(uint8 type, Datum datum, OprRoom *room, OprValue *encoded) {
    const opr_type_row *row = opr_row_of(type);
    if (opr_varies_in_length(type)) {
        *encoded = opr_value(PG_DETOAST_DATUM_PACKED(datum));
        if (row->meaning == OPR_MEANING_TEXT) *encoded = in_utf8(*encoded);
        return encoded->size <= OP_TEXT_MAX;
    }
    *encoded = (OprValue){room->bytes, row->size};
    if (row->encoding == OPR_ENCODING_DECIMAL) return encode_decimal(datum, room);
    /* A value that fits is in the datum's low bytes, and a longer one is where the datum points. */
    memcpy(room->bytes, row->size <= sizeof datum ? (const char *)&datum : DatumGetPointer(datum), row->size);
    return true;
}

void opr_refuse_unfit(uint8 type) {
    if (opr_varies_in_length(type))
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a plain value is longer than the 1 MiB of enc_%s", opr_row_of(type)->name));
    ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("a plain value is out of range for enc_%s", opr_row_of(type)->name),
            errhint("That holds %d digits, and no NaN or infinity.", OP_DECIMAL_DIGITS));
}
