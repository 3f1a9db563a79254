// One footprint on its way to a verdict: first the release check, then the figures, then the stand-in.
//
// Engines, sets and solvers only propose. A value counts, as a candidate or as a stand-in, only once the
// operator has been run on it natively, so an error in a model can cost a result but cannot make a wrong one.
#pragma once

#include <map>

#include "footprint/verdict.hpp"
#include "rules/value_list.hpp"
#include "search/problem.hpp"
#include "verifier/verifier.hpp"
#include "worker/smt.hpp"

namespace opr {

// What the engines say about the footprint's paths, for arguments of certain lengths and scales.
struct PathConstraints {
    std::vector<Constraint> constraints;
    std::optional<uint32_t> contradiction; // These lengths cannot take the path: the site.
    std::optional<NotModelled> missing;    // Then the constraints are incomplete, and the search is blind.
    bool postponed = false; // The engines have not been asked yet, so a blind search gives up early.
    SilentWork silent{};    // Of both packs together.
};

// All that following a path leaves behind in a job that had no terms before.
struct RememberedPath {
    Terms terms;
    PathConstraints path;
    EngineUsed engine;
    uint64_t work;
};

// Everything besides the packs and the footprint that a verdict depends on.
struct SolverOptions {
    uint64_t seed = 0;
    bool search = true; // If not, every stand-in comes from an SMT query.
    std::string klee{}; // KLEE's executable, or empty for the embedded engine.
    double effort = 1;  // How many times the usual work a footprint may cost.
};

// What lasts from one footprint to the next. No verdict depends on what it has been used for.
class SolverState {
public:
    // `to_ask` must outlive the state.
    SolverState(const Smt &to_ask, Verifier of_packs, SolverOptions chosen);
    // The engine of the pack, or of the reference pack. It is opened when it is first needed.
    Engine &engine(bool reference);
    const ListPart &list_part(View digest) const;

    const Smt &smt;
    const Verifier verifier;
    const SolverOptions options;
    Terms terms;   // Those of the current job.
    Budget budget; // That of the current footprint.
    // By a digest of what the engines were given. Null for a path that was met only once, as most paths over
    // text are.
    std::unordered_map<Bytes, std::unique_ptr<RememberedPath>> recent;
    std::vector<ListPart> list_parts; // Those of the current batch.

private:
    std::unique_ptr<Engine> engines_[2];
};

class Job {
public:
    // The footprint keeps views of `serialized`. A new job clears the state's terms.
    Job(SolverState &shared, View serialized);

    Verdict solve();
    const PathConstraints &constraints_for(std::span<const Domain *const> domains);
    std::vector<const Domain *> known_domains() const;

    SolverState &state;
    const Footprint footprint;
    Random random;

    // What is being worked on, and so takes the blame if the budget runs out. The tracer can then try that
    // argument's `allow` list or its mask's fallback.
    struct Task {
        const char *doing = "looking for an input that takes the path";
        std::optional<uint8_t> argument{};
        bool is_mask = false;
    } task;

private:
    Verdict solve_within_budget();
    Verdict attempt(const PathConstraints &path);
    PathConstraints follow(std::span<const Domain *const> domains);
    PathConstraints recall_or_follow(std::span<const Domain *const> domains);

    std::map<std::vector<size_t>, PathConstraints> followed_;
    EngineUsed engine_ = EngineUsed::None;
};

// An argument as the engines take it: its variables, or the domain's one value if it is public.
Symbolic symbolic_argument(Terms &terms, const Variables &variables, size_t argument, const Domain &domain,
                           bool is_public);

// Turns serialized footprints, each after its length, into their verdicts in the same form. An empty
// entry says that the next is no footprint but a ListPart, which later footprints of the batch may name.
// `after_each` is called whenever a footprint is done.
Bytes solve_batch(SolverState &state, View batch, const std::function<void()> &after_each);

} // namespace opr
