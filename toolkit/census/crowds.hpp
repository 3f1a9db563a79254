// Counts the distinct values that each argument had on one footprint, until there are enough of them.
#pragma once

#include <set>

#include "opreplay_runtime/messages/census.pb.h"
#include "tracer/secret_call.hpp"

namespace opr {

// How many distinct values each column needs, and how values are told apart.
class CrowdRules {
public:
    CrowdRules(const messages::CensusOrder &order, const Key &key);

    uint32_t min_crowd(const SecretCall &call, size_t argument);
    // A keyed hash, which is the same for equal values however they are spelled. If two unequal values should
    // share one, a crowd seems smaller than it is, and never larger.
    uint64_t hash(size_t argument, Type type, View value) const;

private:
    uint32_t of_column(const RuledColumn &column);

    std::map<std::pair<Type, std::string>, uint32_t> by_name_;
    std::vector<uint32_t> by_number_; // 0 until the column has been looked up.
    Bytes secret_;
};

class Crowd {
public:
    Crowd(const SecretCall &call, CrowdRules &rules);

    // The crowd must not be complete yet. Once it is, it forgets its hashes.
    void add(const SecretCall &call, const CrowdRules &rules);
    // The first argument that has had too few values. Empty if the crowd is complete.
    std::optional<uint8_t> lacking() const;
    size_t held_bytes() const;

private:
    std::array<uint32_t, OPR_MAX_ARGUMENTS> missing_{};
    std::set<uint64_t> hashes_;
};

} // namespace opr
