// Runs stand-ins in a child process, so that an operator which exits, kills its process or never returns
// costs one call and not the replay. The child appends what each call did to shared memory; when it dies,
// the first call with no record is the culprit, and a new child takes over after it.
#pragma once

#include "anonymized/entry.hpp"

namespace opr::runner {

struct Execution {
    anonymized::Behaviour behaviour;
    std::string detail; // How the process died, or what a sanitizer found.
    std::string report; // A sanitizer's own words.
    Bytes decisions;    // From debug.so alone: site and value of each decision, as LEB128 numbers.
};

// Beyond this, a path is not listed.
constexpr size_t kLargestDecisionList = 4 << 20;

// The operator, if the pack has one of this name and these argument types.
std::optional<uint32_t> find_operator(const Pack &pack, const anonymized::Entry &entry);
anonymized::Behaviour call(const Pack &pack, uint32_t op, const anonymized::Entry &entry);

// One execution for each entry; none where the pack lacks the operator. A `sanitized` pack is made of plain
// sources and sanitized.c, and needs the sanitizers' runtime preloaded.
std::vector<std::optional<Execution>>
run_isolated(const Pack &pack, std::span<const anonymized::Entry *const> entries, bool sanitized);

// For opr_debug_decision to call.
void note_decision(uint32_t site, uint64_t value);

} // namespace opr::runner
