// Compares what a stand-in does now with what was recorded, and describes both in JSON.
#pragma once

#include "anonymized/log.hpp"
#include "runner/isolation.hpp"

namespace opr::runner {

using anonymized::Behaviour;
using anonymized::Entry;

// In the order in which they are shown. The twin of Verdict in opreplay.workbench.runner.
enum class Verdict { Diverged, NewlyFailing, Missing, StillFailing, Changed, Fixed, AsRecorded, NotRun };
const char *verdict_name(Verdict verdict);

const char *outcome_name(const Outcome &outcome);
std::string path_name(uint64_t digest);
bool disagree(const Behaviour &one, const Behaviour &other);
// Whether it faults, or disagrees with a reference that does not.
bool fails(const Behaviour &behaviour, const std::optional<Behaviour> &reference);

// The source line of each site; empty where the pack is not at hand.
using Sites = std::vector<std::string>;
void append_behaviour(Bytes &out, const Behaviour &behaviour, const Sites &sites);

// One stand-in, as recorded or as replayed.
struct Row {
    const Entry *entry;
    Ran now;
    std::optional<Behaviour> reference;
    Verdict verdict = Verdict::NotRun;
    bool as_recorded = true;

    static Row recorded(const Entry &entry) {
        return {&entry, {entry.recorded, {}, {}, {}}, entry.reference};
    }
    bool disagrees() const { return reference && disagree(now.behaviour, *reference); }
    // The members of its JSON object that follow "call".
    Bytes describe(const Sites &sites, bool detailed) const;
};

class Replayer {
public:
    // `reference` may be empty.
    Replayer(anonymized::Header header, const std::string &pack, const std::string &reference,
             bool sanitized);
    std::vector<Row> replay(std::span<const Entry *const> entries) const;

private:
    void judge(Row &row, bool reference_ran) const;

    anonymized::Header header_;
    Pack pack_;
    std::optional<Pack> reference_;
    bool sanitized_;
};

} // namespace opr::runner
