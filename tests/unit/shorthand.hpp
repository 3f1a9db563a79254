// Shorthands for the domains and values that tests are made of.
#pragma once

#include "rules/domain.hpp"
#include "search/ranks.hpp"

namespace opr::shorthand {

inline Domain between(Wide low, Wide high) {
    Domain domain;
    domain.low = low;
    domain.high = high;
    return domain;
}

inline Domain any_number(Type type) { return between(lowest_rank(type), highest_rank(type)); }

inline Domain any_text(size_t length, ByteSet each = ByteSet::all()) {
    Domain domain;
    domain.bytes.assign(length, each);
    return domain;
}

// A hidden argument that is known to lie in the domain.
inline Guidance hidden(Type type, Domain known, Limits limits = {}) {
    Guidance guidance;
    guidance.open_bits = known.bits(type);
    guidance.known = std::move(known);
    guidance.limits = limits;
    return guidance;
}

inline Limits limits_of(uint32_t min_candidates, double min_span, double max_pinned) {
    return {min_candidates, min_span, max_pinned, std::nullopt};
}

inline int64_t int4_of(View encoded) { return static_cast<int64_t>(rank_of(OPR_INT4, encoded)); }

} // namespace opr::shorthand
