// All that the solver learns about a call. It is complete in itself: the rules appear only as their
// guidance, so its bytes can serve as the cache key, as the seed of the search, and as a remote worker's job.
#pragma once

#include "common/pack.hpp"
#include "rules/domain.hpp"

namespace opr {

// What one pack did in a call: which way it went, and how it ended.
struct Behaviour {
    Path path;
    Outcome outcome;

    bool operator==(const Behaviour &) const = default;
    void write(Writer &writer) const;
};

// Its paths are views of the traces or the bytes that it was made from.
struct Footprint {
    uint32_t op = 0;
    Behaviour behaviour;
    std::optional<Behaviour> reference; // In the reference pack, if that has the operator.
    bool disagree = false;              // Whether the two packs ended differently.
    std::vector<Type> types;
    std::vector<Guidance> arguments;

    Bytes serialize() const;
    static Footprint parse(View bytes);
};

// Encoded arguments that were made from a footprint, and so hold no secret that it does not imply.
struct StandIn {
    std::vector<Bytes> values;
};

} // namespace opr
