// Allocating, clearing or copying a block takes no decisions, but its size is pinned, so a path shows it.
#pragma once

#include <algorithm>

#include "common/pack.hpp"

namespace opr {

// The sum of the pinned values that must be sizes. Up to the length of the input, a value may as well be a
// position in a text, which costs nothing.
inline uint64_t large_sizes(const Path &path, uint64_t input_bytes) {
    // Smaller values are mostly a switch's arms and statuses, and no block is larger than the heap.
    constexpr uint64_t kSmallest = 1 << 12, kLargest = 1 << 28;
    uint64_t sum = 0;
    for (Reader pins(path.pins); !pins.done();) {
        uint64_t value = pins.number();
        if (value > std::max(input_bytes, kSmallest) && value <= kLargest) sum += value;
    }
    return sum;
}

} // namespace opr
