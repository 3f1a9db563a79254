#include "worker/smt.hpp"

#include <algorithm>

#include "opreplay_runtime/messages/smt.pb.h"
#include "search/sampler.hpp"
#include "worker/query_size.hpp"

namespace opr {
namespace {

// Beyond this, writing and parsing a query take longer than any answer is worth.
constexpr size_t kMostTerms = 1 << 20;
// The prices of starting a solver, of writing and parsing a term, and of building a gate.
constexpr uint64_t kWorkOfQuery = 3'000'000, kWorkOfTerm = 10'000, kWorkOfGate = 10'000;

Solved read_model(const messages::SmtAnswer::Model &model, const Problem &problem,
                  std::span<const uint32_t> variables) {
    if (static_cast<size_t>(model.values_size()) != variables.size())
        throw CheckFailed("the SMT solver's answer does not fit its query");
    Solved solved{Assignment(problem.cells.size(), Sampler::kUnset)};
    auto value = model.values().begin();
    for (uint32_t variable : variables) {
        uint32_t at = problem.cell_of(variable);
        const Cell &cell = problem.cells[at];
        auto bits = Reader(*value++, "SMT solver's answer").fixed<Bits>();
        solved.assignment[at] = rank_from_bits(cell.is_byte() ? OPR_UINT1 : cell.type, bits);
    }
    return solved;
}

// The extra conditions are asserted after the constraints, and have no site.
Impossible read_core(const messages::SmtAnswer::Core &core, std::span<const Constraint> constraints) {
    Impossible impossible;
    for (uint32_t assertion : core.assertions())
        if (assertion < constraints.size()) impossible.sites.push_back(constraints[assertion].site);
    return impossible;
}

} // namespace

FunctionSmt::FunctionSmt(Function function) : function_(std::move(function)) {}

messages::SmtAnswer FunctionSmt::answer(const messages::SmtQuery &query) const { return function_(query); }

SmtResult ask_smt(const Smt &smt, const Problem &problem, std::span<const Term> extra, bool want_core,
                  uint32_t work_percent) {
    if (problem.terms.size() + problem.variables.size() > kMostTerms) return GaveUp{};
    std::vector<Constraint> constraints = problem.in_full();
    std::vector<Term> conditions;
    for (const Constraint &constraint : constraints) conditions.push_back(constraint.holds);
    conditions.insert(conditions.end(), extra.begin(), extra.end());
    QuerySize size = size_of_query(problem.terms, conditions);
    Budget &budget = problem.budget;
    uint64_t price = kWorkOfQuery + kWorkOfTerm * size.terms + kWorkOfGate * size.gates;
    // A side question has a way on without an answer, so it may cost only its share of the usual budget.
    bool is_side_question = !extra.empty() && work_percent < kFullWorkPercent;
    uint64_t allowance =
        is_side_question ? budget.stretched(Budget(1).left() / kFullWorkPercent * work_percent) : UINT64_MAX;
    if (price > allowance) return GaveUp{};
    budget.spend(price);
    Script script = to_smtlib(problem.terms, conditions);

    messages::SmtQuery query;
    query.set_script(std::move(script.text));
    query.set_has_floats(script.has_floats);
    query.set_want_core(want_core);
    query.set_work_percent(static_cast<uint32_t>(budget.stretched(work_percent)));
    query.set_work_left(std::min(budget.left(), allowance - price));
    query.set_gates(size.gates);
    for (uint32_t variable : script.variables) {
        messages::SmtQuery::Variable &wanted = *query.add_variables();
        wanted.set_name("v" + std::to_string(variable));
        wanted.set_width(problem.terms.width(problem.variables.term(problem.terms, variable)));
    }

    messages::SmtAnswer answer = smt.answer(query);
    budget.spend(answer.work());
    if (answer.has_solved()) return read_model(answer.solved(), problem, script.variables);
    if (answer.has_impossible()) return read_core(answer.impossible(), constraints);
    return GaveUp{};
}

} // namespace opr
