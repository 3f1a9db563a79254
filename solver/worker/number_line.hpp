// Distances between the values of one type, for the checks that ask what is near and what is far.
#pragma once

#include <algorithm>
#include <cmath>

#include "search/ranks.hpp"

namespace opr {

// A float's own value, and the rank of anything else. The origin of dates is 1 January 2000.
using Size = long double;

struct NumberLine {
    Type type;
    uint8_t scale;

    // The size of the number 1, or of a day.
    Size unit() const {
        constexpr Size kMicrosecondsInDay = 86'400e6L;
        return is_timestamp(type) ? kMicrosecondsInDay : static_cast<Size>(power_of_ten(scale));
    }
    Size position(Wide rank) const {
        return is_float(type) ? float_value(type, rank) : static_cast<Size>(rank);
    }
    Size size_of(Wide rank) const { return std::fabs(position(rank)); }

    // The finite value at this position, rounded towards zero.
    Wide rank_at(Size place) const {
        Ranks finite = Ranks::finite(type);
        if (place <= position(finite.lowest())) return finite.lowest();
        if (place >= position(finite.highest())) return finite.highest();
        return is_float(type) ? float_rank(type, static_cast<double>(place)) : static_cast<Wide>(place);
    }
    Ranks up_to(Size size) const { return {rank_at(-size), rank_at(size)}; }

    // The values that are less than `distance` away from this one, which is always among them.
    Ranks around(Wide rank, Size distance) const {
        Ranks own(rank, rank);
        if (!Ranks::finite(type).has(rank)) return own;
        if (is_float(type))
            return own | Ranks(rank_at(position(rank) - distance), rank_at(position(rank) + distance));
        Wide steps = static_cast<Wide>(std::ceil(distance)) - 1;
        return own | Ranks(rank - steps, rank + steps);
    }

    // The least size in a set of finite values.
    Size smallest_size(const Ranks &ranks) const {
        Size smallest = HUGE_VALL;
        for (const Ranks::Run &run : ranks.runs())
            smallest = std::min(smallest, size_of(std::clamp<Wide>(0, run.low, run.high)));
        return smallest;
    }
};

} // namespace opr
