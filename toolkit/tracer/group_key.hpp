// Bytes that are equal for two calls only if they have the same columns, levels and footprint. They are far
// quicker to make than the footprint, and may hold whatever the rules keep of a secret.
#pragma once

#include "tracer/footprint_writer.hpp"

namespace opr {

// For each argument, a hash of its place, the call's labels and its footprint. It is the same in every
// tracer.
using FootprintHashes = std::array<uint64_t, OPR_MAX_ARGUMENTS>;

class GroupKey {
public:
    struct Hash {
        size_t operator()(const Bytes &key) const;
    };

    // The key lasts until the next one is made. Its memory is reused, so this seldom allocates.
    const Bytes &make(const SecretCall &call, const Levels &levels, const Observation &seen);
    // For the arguments of the last make(). It does not ask the rules again what they keep.
    WrittenFootprint footprint(const SecretCall &call, const Levels &levels, const Observation &seen);
    FootprintHashes hashes(const SecretCall &call) const;

private:
    // Where in key_ the bytes lie that one argument's rule keeps.
    struct KeptPlace {
        size_t start, size;
    };

    Bytes key_;
    KeptPlace places_[OPR_MAX_ARGUMENTS] = {};
    FootprintWriter footprints_;
};

} // namespace opr
