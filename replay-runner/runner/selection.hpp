// Which calls a command is about: the twin of Selection in opreplay.workbench.runner.
#pragma once

#include "anonymized/entry.hpp"

namespace opr::runner {

std::vector<std::string> read_strings(Reader &reader);

// An empty list admits everything. Outcomes and paths are the recorded ones.
struct Selection {
    std::vector<std::string> operators, columns; // Shell patterns.
    std::vector<std::string> outcomes, paths;    // A path is the start of its name.
    uint64_t first = 0, last = 0, limit = 0;
    bool failing = false;

    static Selection read(Reader &reader);
    bool admits(const anonymized::Entry &entry) const;
};

} // namespace opr::runner
