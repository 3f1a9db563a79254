#include "rules/numbers.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace opr {
namespace rules {

Wide rank_at(Type type, View encoded, uint8_t scale, bool round_up) {
    Wide rank = rank_of(type, encoded);
    uint8_t own = scale_of(type, encoded);
    if (scale < own) {
        Wide unit = power_of_ten(own - scale);
        return round_up ? -floor_divide(-rank, unit) : floor_divide(rank, unit);
    }
    if (scale == own) return rank;
    Wide unit = power_of_ten(scale - own), limit = highest_rank(type);
    if (rank > limit / unit) return limit + 1;
    return rank < -(limit / unit) ? -limit - 1 : rank * unit;
}

RankInterval ranks_between(Type type, View low, View high, uint8_t scale) {
    RankInterval ranks{lowest_rank(type), highest_rank(type)};
    if (!low.empty()) ranks.low = std::max(ranks.low, rank_at(type, low, scale, true));
    if (!high.empty()) ranks.high = std::min(ranks.high, rank_at(type, high, scale));
    // -0.0 equals 0.0.
    if (is_float(type) && ranks.low == 0) ranks.low = -1;
    if (is_float(type) && ranks.high == -1) ranks.high = 0;
    return ranks;
}

std::optional<Bytes> exactly_at(Type type, View encoded, uint8_t scale) {
    if (!is_decimal(type)) return Bytes(encoded);
    RankInterval ranks = ranks_between(type, encoded, encoded, scale);
    if (ranks.low != ranks.high) return std::nullopt;
    return from_rank(type, ranks.low, scale);
}

Bytes canonical(Type type, View encoded) {
    if (!is_decimal(type) && !is_float(type)) return Bytes(encoded);
    Wide rank = rank_of(type, encoded);
    uint8_t scale = scale_of(type, encoded);
    for (; scale > 0 && rank % 10 == 0; scale--) rank /= 10;
    return from_rank(type, rank, scale);
}

} // namespace rules

bool is_boundary(Type type, View encoded) {
    if (is_bytes(type)) return encoded.empty();
    Wide rank = rank_of(type, encoded);
    if (rank == lowest_rank(type) || rank == highest_rank(type)) return true;
    // Day 0 is 1 January 2000, which is somebody's birthday and no boundary.
    if (is_moment(type)) return false;
    if (is_float(type)) {
        double size = std::fabs(float_value(type, rank));
        return size == 0 || size == 1 || size >= (type == OPR_FLOAT4 ? FLT_MAX : DBL_MAX);
    }
    Wide one = power_of_ten(scale_of(type, encoded));
    return rank == 0 || rank == one || rank == -one;
}

} // namespace opr
