#include "census/crowds.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "rules/numbers.hpp"

namespace opr {
namespace {

constexpr unsigned kBitsOfNumber = 8;

uint64_t numbered(size_t argument, uint64_t hash) {
    return uint64_t{argument} << (64 - kBitsOfNumber) | hash >> kBitsOfNumber;
}

uint32_t min_crowd_of(const RuledColumn &column, const messages::CensusOrder &order) {
    for (const auto &crowd : order.crowds())
        if (crowd.type() == column.type && crowd.label() == column.label) return crowd.min_crowd();
    throw BadInput("the census was not told the min_crowd of " + column.label);
}

} // namespace

MinCrowds min_crowds_of(const SecretCall &call, const messages::CensusOrder &order) {
    std::bitset<OPR_MAX_ARGUMENTS> from_rows = call.from_rows();
    MinCrowds needed{};
    for (size_t at = 0; at < call.arity; at++)
        needed[at] = from_rows[at] ? min_crowd_of(*call.columns[at], order) : 1;
    return needed;
}

CensusHash::CensusHash(const Key &key) {
    while (secret_.size() < XXH3_SECRET_DEFAULT_SIZE)
        secret_ += key.derive("crowds", std::to_string(secret_.size())).view();
}

GroupId CensusHash::of_group(View key) const {
    XXH128_hash_t hash = XXH3_128bits_withSecret(key.data(), key.size(), secret_.data(), secret_.size());
    return {hash.high64, hash.low64};
}

uint64_t CensusHash::of_value(Type type, View value) const {
    Bytes spelled;
    if (is_float(type)) {
        // Adding zero turns -0.0 into 0.0, and all NaNs have one rank.
        spelled = from_rank(type, float_rank(type, float_value(type, rank_of(type, value)) + 0.0));
        value = spelled;
    } else if (is_decimal(type)) {
        spelled = rules::canonical(type, value);
        value = spelled;
    }
    return XXH3_64bits_withSecret(value.data(), value.size(), secret_.data(), secret_.size());
}

size_t Crowd::values_of(size_t argument) const {
    return static_cast<size_t>(std::ranges::lower_bound(hashes_, numbered(argument + 1, 0)) -
                               std::ranges::lower_bound(hashes_, numbered(argument, 0)));
}

void Crowd::add(const SecretCall &call, const MinCrowds &needed, const CensusHash &hash) {
    for (size_t at = 0; at < call.arity; at++) {
        if (needed[at] <= 1 || values_of(at) >= needed[at]) continue;
        uint64_t value = numbered(at, hash.of_value(call.columns[at]->type, call.values[at]));
        auto place = std::ranges::lower_bound(hashes_, value);
        if (place == hashes_.end() || *place != value) hashes_.insert(place, value);
    }
}

std::optional<uint8_t> Crowd::lacking(const MinCrowds &needed) const {
    for (size_t at = 0; at < needed.size(); at++)
        if (needed[at] > 1 && values_of(at) < needed[at]) return static_cast<uint8_t>(at);
    return std::nullopt;
}

} // namespace opr
