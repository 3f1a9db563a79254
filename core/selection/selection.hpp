// Which calls a command is about, for the tracer and the runner alike. Patterns and groups of outcomes have
// already been worked out by opreplay_runtime/selection.py.
#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "common/pack.hpp"

namespace opr {

namespace messages {
class Selection;
}

class Selection {
public:
    // Both ends are included.
    struct Span {
        uint64_t first, last;
    };

    // Selects every call.
    Selection() = default;
    explicit Selection(const messages::Selection &message);

    bool has_operator(View name) const { return !operators_ || operators_->contains(name); }
    // `is_selected` says whether one argument is from a selected column.
    template <class Arguments, class Test> bool has_columns(const Arguments &all, Test is_selected) const {
        return !by_column_ || std::any_of(all.begin(), all.end(), is_selected);
    }
    bool has_outcome(const Outcome &outcome, bool disagree) const;
    bool has_position(uint64_t position) const {
        auto holds_it = [&](Span span) { return span.first <= position && position <= span.last; };
        return positions_.empty() || std::any_of(positions_.begin(), positions_.end(), holds_it);
    }
    bool has_time(uint64_t microseconds) const { return since_ <= microseconds && microseconds < until_; }
    // A call that no query made has the id 0.
    bool has_query(uint64_t id) const { return queries_.empty() || queries_.contains(id); }

    // From the first position that it selects to the last.
    Span hull() const;

private:
    struct Outcomes {
        std::set<uint32_t> statuses, faults;
        bool disagreement;
    };

    std::optional<std::set<std::string, std::less<>>> operators_;
    std::optional<Outcomes> outcomes_;
    std::vector<Span> positions_;
    std::set<uint64_t> queries_;
    uint64_t since_ = 0, until_ = UINT64_MAX;
    bool by_column_ = false;
};

} // namespace opr
