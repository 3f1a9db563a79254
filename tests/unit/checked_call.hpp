// One call under the release check, with an operator and constraints that a test writes by hand.
//
// The two are separate on purpose: a test can make the constraints disagree with what the operator really
// does.
#pragma once

#include <functional>

#include "worker/release.hpp"

namespace opr {

class CheckedCall {
public:
    struct Argument {
        Type type;
        Guidance guidance;
    };
    using Values = std::span<const View>;
    // The operator has one branch, and the call took it. This says whether other arguments take it too.
    using Branch = std::function<bool(Values)>;

    // Only one may exist at a time, because a pack's interface has no room for a context.
    CheckedCall(const std::vector<Argument> &arguments, Branch branch);
    CheckedCall(const CheckedCall &) = delete;

    Terms &terms() { return state_.terms; }
    // A number, or one byte of a text.
    Term variable(size_t argument, uint32_t byte = 0);
    // Adds a constraint. The first has the site 0, the next the site 1, and so on.
    void require(Term condition);

    // Runs the check, and returns the reason Released if it passes.
    Verdict run();
    // After run().
    ReleaseCheck &check() { return *check_; }

    PathConstraints path;
    // What the SMT solver says, query by query. After the last of them it gives up.
    struct Model {
        std::vector<Bits> values;
    };
    std::vector<std::variant<Model, Impossible>> smt_answers;
    size_t smt_queries = 0;

private:
    messages::SmtAnswer next_smt_answer();

    const opr_signature signature_;
    const opr_pack_interface interface_;
    const Bytes footprint_;
    const FunctionSmt smt_;
    SolverState state_;
    Job job_;
    std::optional<Finder> finder_;
    std::optional<ReleaseCheck> check_;
};

} // namespace opr
