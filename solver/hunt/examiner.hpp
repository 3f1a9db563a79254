// Runs inputs, and says which of them show the symptom. The oracle is slow to reach, so inputs wait here
// until there is a batch of them.
#pragma once

#include <set>

#include "feedback/watched.hpp"
#include "hunt/batch.hpp"
#include "hunt/space.hpp"

namespace opr {

// What a hunt needs to know about the sites of a pack.
struct SiteRoles {
    // Branches, switches and plaintext results. Two inputs are on different paths if they differ at these.
    std::set<uint32_t> branches;
    // Implicit checks whose other way leads only to some other fault than the one that is hunted.
    std::set<uint32_t> dead_ends;
};

// Each site with each way that it went.
using Ways = std::set<std::pair<uint32_t, uint64_t>>;

class Examiner {
public:
    Examiner(const WatchedOperator &watched, Symptom hunted, SiteRoles roles, AskOracle ask);

    // The trace lasts until the next run. Without a budget, the pack's own applies.
    Trace run(const Input &input, Watcher *watcher = nullptr, std::optional<uint64_t> budget = {});
    Ways ways_of(const Input &input);

    // Keeps the input for failing(), unless its trace already rules out the symptom.
    void suspect(const Input &input, const Trace &trace);
    size_t suspects() const { return suspects_.size(); }
    // Those of the suspects that show the symptom, in their order. It forgets them all.
    std::vector<Input> failing();
    // A result that is wrong only slightly, in a float's last digits or a decimal's scale, is as often the
    // oracle's doing as the operator's. failing() sets such inputs aside until this is called, which makes
    // them suspects again.
    void accept_slight();
    bool has_slight() const { return !slight_.empty(); }

    // All limits are in these two counts, and none in time, so that a hunt ends alike on every machine.
    // A unit of work is about one decision.
    uint64_t work() const { return work_; }
    uint64_t judged() const { return judged_; }
    void charge(uint64_t work) { work_ += work; }

    const WatchedOperator &op;
    const Symptom symptom;
    const SiteRoles sites;

private:
    struct Suspect {
        Input input;
        Outcome outcome;
        Bytes result;
    };

    AskOracle ask_;
    std::vector<Suspect> suspects_, slight_;
    bool accepts_slight_ = false;
    uint64_t work_ = 0, judged_ = 0;
};

size_t bytes_in(const Input &input);

} // namespace opr
