// Which calls to anonymize. opreplay/anonymize/selection.py writes it; columns are selected as they are met.
#pragma once

#include <set>

#include "log/chunk.hpp"
#include "verifier/verifier.hpp"

namespace opr {

class Selection {
public:
    explicit Selection(Reader &reader);

    bool has_operator(View name) const { return operators_.empty() || operators_.contains(name); }
    // By its position, time and query.
    bool has_call(const Call &call, const Chunk &chunk) const {
        return everywhere_ || is_within(call, chunk);
    }
    bool has_outcome(const Outcome &outcome, bool disagree) const;

private:
    bool is_within(const Call &call, const Chunk &chunk) const;

    std::set<std::string, std::less<>> operators_;
    std::set<uint64_t> statuses_, faults_, queries_;
    bool disagreement_;
    std::vector<std::pair<uint64_t, uint64_t>> positions_; // Both ends are included.
    uint64_t since_, until_;
    bool everywhere_;
};

} // namespace opr
