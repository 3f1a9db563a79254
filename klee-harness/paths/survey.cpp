// What `corpus check` asks about a call.
#include <map>

#include "paths/followed_call.hpp"

namespace opr {
namespace {

constexpr size_t kMostEquations = 256, kMostTallies = 1 << 16;

struct Tally {
    uint64_t times, first, last;
};
std::map<std::pair<uint32_t, uint64_t>, Tally> tallies;

} // namespace

// Takes the place of the empty function in a pack's debug.so.
extern "C" void opr_debug_decision(uint32_t site, uint64_t value, uint64_t ordinal) {
    if (tallies.size() == kMostTallies) return;
    Tally &tally = tallies.try_emplace({site, value}, Tally{0, ordinal, 0}).first->second;
    tally.times++;
    tally.last = ordinal;
}

void FollowedCall::count_decisions(const Pack &debug, Writer &reply) const {
    tallies.clear();
    debug.call(op_, values());
    for (const auto &[decision, tally] : tallies)
        reply.number(decision.first)
            .number(decision.second)
            .number(tally.times)
            .number(tally.first)
            .number(tally.last);
}

void FollowedCall::list_equations(Writer &reply) {
    size_t listed = 0;
    for (Constraint constraint : followed_.constraints)
        for (Term way : {constraint.holds, terms_.negate(constraint.holds)}) {
            std::vector<std::pair<Term, Term>> equations;
            for (Term part : conjuncts(terms_, way))
                if (auto equation = as_equation(part)) equations.push_back(*equation);
            if (equations.empty()) continue;
            if (listed++ == kMostEquations) return;
            reply.number(uint32_t{constraint.site + 1}).number(equations.size());
            for (auto [term, constant] : equations) {
                const Variable &variable = variables_[terms_[term].value];
                reply.number(variable.argument).number(variable.index);
                reply.bytes(
                    {reinterpret_cast<const char *>(&terms_[constant].value), terms_.width(term) / 8});
            }
        }
}

} // namespace opr
