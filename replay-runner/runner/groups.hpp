// Counts calls by operator, outcome and path.
#pragma once

#include <map>

#include "runner/replay.hpp"

namespace opr::runner {

class Groups {
public:
    // Of the calls with one operator and outcome, the commonest `paths_shown` paths get a line each, and the
    // rest share one. Their examples are read from the log again, so rows that were replayed need 0.
    Groups(const Sites &sites, uint64_t paths_shown) : sites_(sites), paths_shown_(paths_shown) {}

    // Rows must come in the order of their first calls.
    void add(const Row &row, uint64_t first, uint64_t calls);
    // A JSON object on each line, with the keys of the group's first call. The worst comes first.
    std::vector<Bytes> lines(const anonymized::Log &log) const;

private:
    struct PathCount {
        uint64_t first = UINT64_MAX, calls = 0, leaked = 0, paths = 0;
        void add(const PathCount &other);
        Bytes line(View example) const;
    };
    struct Group {
        std::unordered_map<uint64_t, PathCount> by_path;
        Bytes example;
    };
    // Verdict, gravity, operator, fault, status, site, plain result, detail.
    using Key = std::tuple<Verdict, int, std::string, uint8_t, uint8_t, uint32_t, int8_t, std::string>;

    const Sites &sites_;
    uint64_t paths_shown_;
    std::map<Key, Group> groups_;
};

} // namespace opr::runner
