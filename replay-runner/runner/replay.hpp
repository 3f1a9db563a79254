// Compares what a stand-in does now with what was recorded, and describes both in JSON.
#pragma once

#include "anonymized/log.hpp"
#include "runner/isolation.hpp"

namespace opr::runner {

using anonymized::Behaviour;
using anonymized::Entry;
using anonymized::outcome_name;

// In the order in which they are shown.
enum class Verdict { Diverged, NewlyFailing, Missing, StillFailing, Changed, Fixed, AsRecorded, NotRun };
constexpr const char *kVerdictNames[] = {"diverged", "newly-failing", "missing",     "still-failing",
                                         "changed",  "fixed",         "as-recorded", "not-run"};
constexpr size_t kVerdicts = std::size(kVerdictNames);

std::string path_name(uint64_t digest);
bool disagree(const Behaviour &one, const Behaviour &other);
// Whether it was recorded as a failure, with a fault, or in disagreement with a reference that had none.
bool failed(const Entry &entry);

// The source line of each site; empty where the pack is not at hand.
using Sites = std::vector<std::string>;

// One stand-in, as recorded or as replayed.
struct Row {
    const Entry *entry;
    Execution now;
    std::optional<Behaviour> reference;
    Verdict verdict = Verdict::NotRun;
    bool as_recorded = true;

    static Row recorded(const Entry &entry) {
        return {&entry, {entry.recorded, {}, {}, {}}, entry.reference};
    }
    // The log may leave results out, so of a call that has not run only the entry can tell.
    bool disagrees() const {
        return verdict == Verdict::NotRun ? entry->disagree
                                          : reference && disagree(now.behaviour, *reference);
    }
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
