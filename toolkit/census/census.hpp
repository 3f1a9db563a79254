// Finds the footprints that a crowd of real values took, and has only those solved.
//
// Say that `age < 40` ran on the ages 17, 23, 23, 31, 35, 38 and 52, with a min_crowd of 5. The footprint
// "true" has five distinct ages, so it goes to a solver, and its stand-in is published if it passes the
// release check. The footprint "false" has one, and nothing is made of it but a line for the owner.
//
// A fallback keeps more of a value than the rule before it, so it may split a crowd. The calls of a withheld
// footprint are therefore counted afresh, in a further pass, under the footprints that they move to.
#pragma once

#include <functional>
#include <set>

#include "census/fates.hpp"
#include "census/stand_ins.hpp"
#include "census/tally.hpp"
#include "tracer/group_key.hpp"
#include "tracer/selected_calls.hpp"
#include "tracer/verdicts.hpp"

namespace opr {

class Census {
public:
    // It is told how many calls the current pass has read.
    using Progress = std::function<void(uint64_t)>;

    Census(const messages::CensusOrder &order, const Verifier &verifier, const Selection &selection,
           SelectedCalls &calls, const CensusHash &hash, VerdictStore &verdicts, SortedStandIns &published)
        : order_(order), verifier_(verifier), selection_(selection), calls_(calls), hash_(hash),
          verdicts_(verdicts), published_(published), fates_(verifier.pack()) {}

    messages::CensusFigures take(const Progress &progress);

private:
    struct Asked {
        CountedGroup *group;
        CheckedVerdict *checked;
    };

    void count_all_slices(const Progress &progress);
    void read_log(Tally &tally, const Progress &progress);
    void visit(const Call &call, Tally &tally);
    void count(const SecretCall &call, const Observation &seen, Tally &tally);
    const GroupKind &kind_of(const SecretCall &call, const Levels &levels, const Observation &seen);
    // Gets the verdicts that were asked for, and publishes the stand-ins among them.
    void settle();

    const messages::CensusOrder &order_;
    const Verifier &verifier_;
    const Selection &selection_;
    SelectedCalls &calls_;
    const CensusHash &hash_;
    VerdictStore &verdicts_;
    SortedStandIns &published_;

    Fates fates_;
    GroupKey key_;
    std::set<GroupKind> kinds_;
    std::vector<Asked> asked_;
    // The withheld groups whose calls are being counted afresh: one tally for each step that they have taken.
    std::vector<Tally *> withheld_;
    uint32_t passes_ = 0;
};

} // namespace opr
