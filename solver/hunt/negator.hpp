// The hunt's third source of inputs. An engine follows the path of an input that the hunt made, one
// condition on it is turned round, and the sampler or SMT finds an input for that.
//
//     if (a > 1000)                        path of a = 5000:    a > 1000,  a * 2654435761 != 0x12345678
//         if (a * 2654435761u == ...)      turned round:        a > 1000,  a * 2654435761 == 0x12345678
//
// An equality that is no branch, as in `x + (a == b * 7)`, is made true in the same way.
#pragma once

#include <map>

#include "hunt/coverage.hpp"
#include "hunt/examiner.hpp"
#include "worker/smt.hpp"

namespace opr {

// How a hunt reaches the engines and SMT.
struct Engines {
    const Pack &pack;
    uint32_t op;
    std::string klee;
    const Smt &smt;
};

class Negator {
public:
    Negator(Examiner &examiner, const Spaces &spaces, const Engines &engines, Random &random);

    // Inputs that should leave this one's path, each at another place. `is_explored` says of a site whether
    // it has gone both ways already; those are left to the sampler, since SMT is scarce.
    std::vector<Input> neighbours(const Input &input, const std::function<bool(uint32_t)> &is_explored);
    // Lets SMT be asked this many more times.
    void grant_queries(unsigned queries) { queries_ += queries; }

private:
    // The first `kept` constraints of the path, and then this one.
    struct Goal {
        size_t kept;
        Term holds;
        bool deserves_smt;
    };

    void add_equalities(std::span<const Term> roots, size_t kept, std::vector<Goal> &goals);
    std::optional<Input> reach(const Goal &goal, std::span<const Constraint> path, const Input &from);
    std::optional<Assignment> ask_solvers(const Problem &problem, Term goal);

    Examiner &examiner_;
    const Spaces &spaces_;
    const Engines &engines_;
    Random &random_;
    std::vector<Type> types_;
    std::vector<Domain> domains_; // Around the input that is being followed.
    std::unique_ptr<Engine> engine_;
    Terms terms_;
    // By the shape of a goal's term: how often it has been tried, and how often SMT was asked.
    std::map<uint64_t, unsigned> tried_, asked_;
    unsigned queries_ = 0, gave_up_ = 0;
};

} // namespace opr
