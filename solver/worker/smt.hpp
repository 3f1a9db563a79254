// Asks an SMT solver for an assignment that satisfies a problem.
#pragma once

#include <functional>

#include "search/problem.hpp"

namespace opr {

// From opreplay_runtime/messages/smt.pb.h, which is too slow to compile to be included here.
namespace messages {
class SmtQuery;
class SmtAnswer;
} // namespace messages

// Whoever answers queries. An answer must depend on its query alone, because stand-ins depend on it.
class Smt {
public:
    virtual ~Smt() = default;
    virtual messages::SmtAnswer answer(const messages::SmtQuery &query) const = 0;
};

// Leaves the answers to a function. In a program, that passes the query on to Python's SmtProcess.
class FunctionSmt final : public Smt {
public:
    using Function = std::function<messages::SmtAnswer(const messages::SmtQuery &)>;

    explicit FunctionSmt(Function function);
    messages::SmtAnswer answer(const messages::SmtQuery &query) const override;

private:
    Function function_;
};

struct Solved {
    Assignment assignment; // Cells that no constraint mentions are Sampler::kUnset.
};
struct Impossible {
    std::vector<uint32_t> sites; // Of the constraints in an unsatisfiable core, if one was asked for.
};
struct GaveUp {};
using SmtResult = std::variant<Solved, Impossible, GaveUp>;

constexpr uint32_t kFullWorkPercent = 100;

// Solves the whole problem together with the `extra` conditions. The solvers give up once they have spent
// `work_percent` of their usual limit. The problem's budget pays for the query, and may end it sooner.
SmtResult ask_smt(const Smt &smt, const Problem &problem, std::span<const Term> extra, bool want_core,
                  uint32_t work_percent = kFullWorkPercent);

} // namespace opr
