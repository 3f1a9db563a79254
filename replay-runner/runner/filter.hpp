// Applies a selection to the entries of an anonymized log, with the filters that only such a log can have.
#pragma once

#include <functional>
#include <map>

#include "anonymized/entry.hpp"
#include "selection/selection.hpp"

namespace opr::runner {

// Remembers which names are selected, so that each is asked about only once.
class NameFilter {
public:
    explicit NameFilter(std::function<bool(View)> ask) : ask_(std::move(ask)) {}
    bool has(View name);

private:
    std::function<bool(View)> ask_;
    std::map<std::string, bool, std::less<>> known_;
};

// Outcomes and paths are the recorded ones.
struct Filter {
    Selection selection;
    NameFilter operators, columns;
    std::vector<std::string> paths; // Each is the start of a path's name.
    bool only_failing = false, without_hangs = false;

    bool admits(const anonymized::Entry &entry);
};

} // namespace opr::runner
