// Counts the distinct values that each argument had on one footprint, until there are enough of them.
#pragma once

#include "opreplay_runtime/messages/census.pb.h"
#include "tracer/secret_call.hpp"

namespace opr {

// How many distinct values each argument needs. Any call at all meets a need of 0 or 1.
using MinCrowds = std::array<uint32_t, OPR_MAX_ARGUMENTS>;

MinCrowds min_crowds_of(const SecretCall &call, const messages::CensusOrder &order);

// Stands for a group's key. At 128 bits, two keys do not share one.
struct GroupId {
    uint64_t high, low;

    bool operator==(const GroupId &) const = default;
};

// Hashes under a secret that is derived from the owner's key.
class CensusHash {
public:
    explicit CensusHash(const Key &key);

    GroupId of_group(View key) const;
    // It is the same for equal values, however they are spelled. If two unequal values should share one, a
    // crowd seems smaller than it is, and never larger.
    uint64_t of_value(Type type, View value) const;

private:
    Bytes secret_;
};

class Crowd {
public:
    void add(const SecretCall &call, const MinCrowds &needed, const CensusHash &hash);
    // The first argument that has had too few values. Empty if the crowd is complete.
    std::optional<uint8_t> lacking(const MinCrowds &needed) const;
    size_t held_bytes() const { return hashes_.capacity() * sizeof(uint64_t); }

private:
    size_t values_of(size_t argument) const;

    // Sorted. The highest byte of each is its argument's number, so an argument's hashes lie together.
    std::vector<uint64_t> hashes_;
};

} // namespace opr
