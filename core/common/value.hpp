// Types and encoded values. The table of types is in opreplay_runtime/types.py.
#pragma once

#include "common/wire.hpp"
#include "runtime/abi.h"

namespace opr {

using Type = opr_type;
using Wide = __int128;

constexpr size_t kLargestText = 1 << 20;

inline Type read_type(Reader &reader) {
    uint8_t code = reader.byte();
    if (code == 0 || code > OPR_LAST_TYPE) reader.fail("names an unknown type");
    return static_cast<Type>(code);
}
inline const char *type_name(Type type) { return opr_row_of(type)->name; }
const char *status_name(uint8_t status);
const char *fault_name(uint8_t fault);

// How a value is stored. The size is 0 for a type that varies in length.
inline size_t encoded_size(Type type) { return opr_row_of(type)->size; }
inline bool varies_in_length(Type type) { return opr_varies_in_length(type); }
// A string of bytes, of any length or of a fixed one. Every other type has ranks.
inline bool is_bytes(Type type) { return opr_is_bytes(type); }
inline bool is_unsigned(Type type) { return opr_row_of(type)->encoding == OPR_ENCODING_UNSIGNED; }
inline bool is_float(Type type) { return opr_row_of(type)->encoding == OPR_ENCODING_FLOAT; }
inline bool is_decimal(Type type) { return opr_row_of(type)->encoding == OPR_ENCODING_DECIMAL; }
bool is_valid(Type type, View encoded);

// What a value stands for. A text is UTF-8, which not every string of bytes need be.
inline bool is_text(Type type) { return opr_row_of(type)->meaning == OPR_MEANING_TEXT; }
inline bool is_truth(Type type) { return opr_row_of(type)->meaning == OPR_MEANING_TRUTH; }
inline bool is_order(Type type) { return opr_row_of(type)->meaning == OPR_MEANING_ORDER; }
inline bool is_date(Type type) { return opr_row_of(type)->meaning == OPR_MEANING_DATE; }
inline bool is_uuid(Type type) { return opr_row_of(type)->meaning == OPR_MEANING_UUID; }
inline bool is_instant(Type type) { return opr_row_of(type)->meaning == OPR_MEANING_INSTANT; }
// With or without a time zone.
inline bool is_timestamp(Type type) {
    return opr_row_of(type)->meaning == OPR_MEANING_TIMESTAMP || is_instant(type);
}
inline bool is_moment(Type type) { return is_date(type) || is_timestamp(type); }

// Results of these types are not encrypted.
inline bool is_plain_result(Type type) { return opr_row_of(type)->is_plain_result; }

// A type that is no string of bytes has ranks: consecutive integers in the order of its values. An integer,
// date or timestamp is its own rank, and a decimal's is its coefficient. Floats run from -Infinity through
// -0.0 (rank -1) and 0.0 (rank 0) to Infinity, and all NaNs share the one rank above that.
Wide rank_of(Type type, View encoded);
Bytes from_rank(Type type, Wide rank, uint8_t scale = 0);
Wide lowest_rank(Type type);
Wide highest_rank(Type type);
Wide float_rank(Type type, double value);
double float_value(Type type, Wide rank);
// A decimal's scale; 0 for every other type.
uint8_t scale_of(Type type, View encoded);
Wide power_of_ten(unsigned exponent);

} // namespace opr
