#include "runner/filter.hpp"

#include "runner/replay.hpp"

namespace opr::runner {

bool NameFilter::has(View name) {
    auto found = known_.find(name);
    if (found == known_.end()) found = known_.emplace(name, ask_(name)).first;
    return found->second;
}

bool Filter::admits(const Entry &entry) {
    const Outcome &outcome = entry.recorded.outcome;
    if ((only_failing && !failed(entry)) || (without_hangs && outcome.fault == OPR_HANG)) return false;
    bool disagrees = entry.disagree || (entry.diagnosis && entry.diagnosis->expected);
    auto is_selected = [&](const anonymized::Argument &argument) { return columns.has(argument.column); };
    auto starts_path = [&](View start) { return path_name(entry.recorded.path).starts_with(start); };
    return selection.has_outcome(outcome, disagrees) && operators.has(entry.op) &&
           selection.has_columns(entry.arguments, is_selected) &&
           (paths.empty() || std::ranges::any_of(paths, starts_path));
}

} // namespace opr::runner
