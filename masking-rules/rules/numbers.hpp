// Arithmetic on ranks for the rules.
#pragma once

#include "rules/level.hpp"

namespace opr::rules {

using RankDistance = unsigned __int128;

inline RankDistance distance(Wide low, Wide high) {
    return static_cast<RankDistance>(high) - static_cast<RankDistance>(low);
}

inline Wide floor_divide(Wide dividend, Wide divisor) {
    // A 128-bit division costs several times as much.
    bool narrow = dividend == static_cast<int64_t>(dividend) && divisor == static_cast<int64_t>(divisor);
    Wide quotient =
        narrow ? static_cast<int64_t>(dividend) / static_cast<int64_t>(divisor) : dividend / divisor;
    return quotient - (dividend < 0 && quotient * divisor != dividend);
}

// The rank of a value at another scale, rounded down or up. It is one past the type's limit if it overflows.
Wide rank_at(Type type, View encoded, uint8_t scale, bool round_up = false);
// The ranks from one value to another, at this scale. An empty view stands for the type's limit.
RankInterval ranks_between(Type type, View low, View high, uint8_t scale);
// The same value at this scale, if it has one there.
std::optional<Bytes> exactly_at(Type type, View encoded, uint8_t scale);
// One spelling for equal values: no trailing zeros in a decimal, and one NaN.
Bytes canonical(Type type, View encoded);

// The first rank for which `holds`, which must then hold for all higher ones; high + 1 if there is none.
template <class Predicate> Wide first_rank(RankInterval ranks, Predicate holds) {
    Wide low = ranks.low, end = ranks.high + 1;
    while (low < end) {
        Wide middle = low + static_cast<Wide>(distance(low, end) / 2);
        if (holds(middle))
            end = middle;
        else
            low = middle + 1;
    }
    return low;
}

inline Domain between(Domain like, RankInterval ranks) {
    like.low = ranks.low;
    like.high = ranks.high;
    return like;
}

} // namespace opr::rules
