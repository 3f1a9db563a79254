#include "common/value.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "operator.h"

namespace opr {
namespace {

#define OPR_OUTCOME_NAME(constant, code, name, ...) name,
constexpr const char *kStatuses[] = {OPR_STATUSES(OPR_OUTCOME_NAME)};
constexpr const char *kFaults[] = {OPR_FAULTS(OPR_OUTCOME_NAME)};

// operator.h is written by hand. These hold its op_status to the table: each row is a constant with the same
// code, and the compiler objects to a switch that misses a constant.
#define OPR_CHECK_STATUS(constant, code) static_assert((constant) == (code));
OPR_STATUS_CONSTANTS(OPR_CHECK_STATUS)
#pragma clang diagnostic error "-Wswitch"
#define OPR_STATUS_CASE(constant, ...) case constant:
constexpr bool has_row(op_status status) {
    switch (status) {
    OPR_STATUS_CONSTANTS(OPR_STATUS_CASE) case OP_STATUS_LIMIT:
        return true;
    }
    return false;
}
static_assert(has_row(OP_OK));

static_assert(kLargestText == OP_TEXT_MAX);
static_assert(std::endian::native == std::endian::little);

unsigned bit_width(Type type) { return is_decimal(type) ? 128 : 8 * encoded_size(type); }
Wide infinity_bits(Type type) { return type == OPR_FLOAT4 ? 0x7F800000 : Wide{0x7FF} << 52; }
Wide sign_bit(Type type) { return Wide{1} << (bit_width(type) - 1); }

} // namespace

const char *status_name(uint8_t status) { return status <= OPR_LAST_STATUS ? kStatuses[status] : "unknown"; }
const char *fault_name(uint8_t fault) { return fault <= OPR_LAST_FAULT ? kFaults[fault] : "unknown"; }

bool is_valid(Type type, View encoded) {
    if (varies_in_length(type)) return encoded.size() <= kLargestText;
    if (encoded.size() != encoded_size(type)) return false;
    if (is_decimal(type)) {
        Wide coefficient = Reader(encoded).fixed<Wide>(), limit = power_of_ten(OP_DECIMAL_DIGITS);
        return coefficient > -limit && coefficient < limit && scale_of(type, encoded) <= OP_DECIMAL_DIGITS;
    }
    if (!is_truth(type) && !is_order(type)) return true;
    Wide rank = rank_of(type, encoded);
    return rank >= lowest_rank(type) && rank <= highest_rank(type);
}

Wide rank_of(Type type, View encoded) {
    unsigned width = bit_width(type);
    unsigned __int128 bits = 0;
    std::memcpy(&bits, encoded.data(), width / 8);
    if (is_unsigned(type)) return static_cast<Wide>(bits);
    if (!is_float(type)) return static_cast<Wide>(bits << (128 - width)) >> (128 - width);
    Wide magnitude = static_cast<Wide>(bits) & ~sign_bit(type);
    if (magnitude > infinity_bits(type)) return highest_rank(type);
    return bits & sign_bit(type) ? -magnitude - 1 : magnitude;
}

Bytes from_rank(Type type, Wide rank, uint8_t scale) {
    if (is_float(type) && rank == highest_rank(type))
        rank = infinity_bits(type) | infinity_bits(type) >> 1; // The usual quiet NaN.
    else if (is_float(type) && rank < 0)
        rank = (-rank - 1) | sign_bit(type);
    Bytes encoded(reinterpret_cast<const char *>(&rank), bit_width(type) / 8);
    if (is_decimal(type)) encoded.push_back(static_cast<char>(scale));
    return encoded;
}

Wide highest_rank(Type type) {
    if (is_truth(type) || is_order(type)) return 1;
    if (is_decimal(type)) return power_of_ten(OP_DECIMAL_DIGITS) - 1;
    if (is_float(type)) return infinity_bits(type) + 1;
    return (Wide{1} << (bit_width(type) - !is_unsigned(type))) - 1;
}

Wide lowest_rank(Type type) {
    if (is_unsigned(type)) return 0;
    bool symmetric = is_order(type) || is_decimal(type) || is_float(type);
    return -highest_rank(type) - !symmetric;
}

Wide float_rank(Type type, double value) {
    auto narrow = static_cast<float>(value);
    if (type == OPR_FLOAT4) return rank_of(type, {reinterpret_cast<const char *>(&narrow), sizeof narrow});
    return rank_of(type, {reinterpret_cast<const char *>(&value), sizeof value});
}

double float_value(Type type, Wide rank) {
    Bytes encoded = from_rank(type, rank);
    return type == OPR_FLOAT4 ? Reader(encoded).fixed<float>() : Reader(encoded).fixed<double>();
}

uint8_t scale_of(Type type, View encoded) { return is_decimal(type) ? static_cast<uint8_t>(encoded[16]) : 0; }

Wide power_of_ten(unsigned exponent) {
    static constexpr auto powers = [] {
        std::array<Wide, OP_DECIMAL_DIGITS + 1> table{1};
        for (size_t i = 1; i < table.size(); i++) table[i] = table[i - 1] * 10;
        return table;
    }();
    return powers.at(exponent);
}

} // namespace opr
