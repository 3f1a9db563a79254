#include "worker/smt.hpp"

#include "search/sampler.hpp"

namespace opr {
namespace {

// The first byte of a reply.
constexpr uint8_t kSolved = 0, kImpossible = 1;
// Beyond this, writing and parsing a query take longer than any answer is worth.
constexpr size_t kMostTerms = 1 << 20;

} // namespace

Answer ask_smt(const Channel &channel, const Problem &problem, std::span<const Term> extra, bool want_core) {
    if (problem.terms.size() + problem.variables.size() > kMostTerms) return GaveUp{};
    std::vector<Constraint> constraints = problem.in_full();
    std::vector<Term> conditions;
    for (const Constraint &constraint : constraints) conditions.push_back(constraint.holds);
    conditions.insert(conditions.end(), extra.begin(), extra.end());
    Script script = to_smtlib(problem.terms, conditions);

    Bytes query;
    Writer writer(query);
    writer.byte(script.has_floats).byte(want_core).bytes(script.text).number(script.variables.size());
    for (uint32_t variable : script.variables)
        writer.number(variable).number(problem.terms.width(problem.variables.term(problem.terms, variable)));
    Bytes reply = channel.ask('S', query);

    Reader reader(reply, "SMT solver's answer");
    uint8_t kind = reader.byte();
    if (kind == kImpossible) {
        Impossible impossible;
        while (!reader.done())
            if (uint64_t at = reader.number(); at < constraints.size())
                impossible.sites.push_back(constraints[at].site);
        return impossible;
    }
    if (kind != kSolved) return GaveUp{};
    Solved solved{Assignment(problem.cells.size(), Sampler::kUnset)};
    for (uint32_t variable : script.variables) {
        uint32_t at = problem.cell_of(variable);
        const Cell &cell = problem.cells[at];
        solved.assignment[at] = rank_from_bits(cell.is_byte() ? OPR_UINT1 : cell.type, reader.fixed<Bits>());
    }
    return solved;
}

} // namespace opr
