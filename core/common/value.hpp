// Types and encoded values (runtime/abi.h). opreplay_runtime/values.py is the Python twin.
#pragma once

#include "common/wire.hpp"
#include "runtime/abi.h"

namespace opr {

using Type = opr_type;
using Wide = __int128;

constexpr size_t kLargestText = 1 << 20;

#define OPR_TYPE_SIZE(constant, code, name, size) (size),
inline constexpr uint8_t kEncodedSizes[] = {0, OPR_TYPES(OPR_TYPE_SIZE)};
#undef OPR_TYPE_SIZE

inline Type read_type(Reader &reader) {
    uint8_t code = reader.byte();
    if (code == 0 || code >= std::size(kEncodedSizes)) reader.fail("names an unknown type");
    return static_cast<Type>(code);
}
const char *type_name(Type type);
const char *fault_name(uint8_t fault);
// The size of the encoding; 0 for text.
inline size_t encoded_size(Type type) { return kEncodedSizes[type]; }
bool is_valid(Type type, View encoded);

inline bool is_float(Type type) { return type == OPR_FLOAT4 || type == OPR_FLOAT8; }
inline bool is_unsigned(Type type) { return type == OPR_BOOL || (type >= OPR_UINT1 && type <= OPR_UINT8); }
// Results of these types are not encrypted.
inline bool is_plain_result(Type type) { return type == OPR_BOOL || type == OPR_ORDER; }

// Every type but text has ranks: consecutive integers in the order of its values. An integer, date or
// timestamp is its own rank, and a decimal's is its coefficient. Floats run from -Infinity through -0.0
// (rank -1) and 0.0 (rank 0) to Infinity, and all NaNs share the one rank above that.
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
