#include "tracer/selection.hpp"

#include <algorithm>

namespace opr {

Selection::Selection(Reader &reader) {
    for (uint64_t left = reader.count(); left > 0; left--) operators_.emplace(reader.bytes());
    for (std::set<uint64_t> *numbers : {&statuses_, &faults_, &queries_})
        for (uint64_t left = reader.count(); left > 0; left--) numbers->insert(reader.number());
    disagreement_ = reader.byte();
    for (uint64_t left = reader.count(); left > 0; left--)
        positions_.push_back({reader.number(), reader.number()});
    since_ = reader.number();
    until_ = reader.number();
    everywhere_ = queries_.empty() && positions_.empty() && since_ == 0 && until_ == UINT64_MAX;
}

bool Selection::is_within(const Call &call, const Chunk &chunk) const {
    auto holds_call = [&](const auto &range) {
        return call.position >= range.first && call.position <= range.second;
    };
    return call.time >= since_ && call.time < until_ &&
           (positions_.empty() || std::any_of(positions_.begin(), positions_.end(), holds_call)) &&
           (queries_.empty() || (call.query != kNone && queries_.contains(chunk.queries()[call.query].id)));
}

bool Selection::has_outcome(const Outcome &outcome, bool disagree) const {
    if (statuses_.empty() && faults_.empty() && !disagreement_) return true;
    return (disagreement_ && disagree) ||
           (outcome.fault ? faults_.contains(outcome.fault) : statuses_.contains(outcome.status));
}

} // namespace opr
