#include "selection/selection.hpp"

#include "opreplay_runtime/messages/selection.pb.h"

namespace opr {

Selection::Selection(const messages::Selection &message)
    : queries_(message.queries().begin(), message.queries().end()), since_(message.since()),
      until_(message.has_until() ? message.until() : UINT64_MAX), by_column_(message.by_column()) {
    if (message.has_operators())
        operators_.emplace(message.operators().names().begin(), message.operators().names().end());
    if (message.has_outcomes()) {
        const messages::Selection::Outcomes &wanted = message.outcomes();
        outcomes_ = Outcomes{{wanted.statuses().begin(), wanted.statuses().end()},
                             {wanted.faults().begin(), wanted.faults().end()},
                             wanted.disagreement()};
    }
    for (const messages::Selection::Span &span : message.positions())
        positions_.push_back({span.first(), span.last()});
}

bool Selection::has_outcome(const Outcome &outcome, bool disagree) const {
    if (!outcomes_ || (outcomes_->disagreement && disagree)) return true;
    return outcome.fault ? outcomes_->faults.contains(outcome.fault)
                         : outcomes_->statuses.contains(outcome.status);
}

Selection::Span Selection::hull() const {
    if (positions_.empty()) return {0, UINT64_MAX};
    Span hull = positions_.front();
    for (Span span : positions_) hull = {std::min(hull.first, span.first), std::max(hull.last, span.last)};
    return hull;
}

} // namespace opr
