// What `corpus check` asks about a call.
#include <map>

#include "paths/followed_call.hpp"

namespace opr {
namespace {

// These bound a reply, however long the call runs.
constexpr int kMostEquations = 256;
constexpr size_t kMostWays = 1 << 16;

// By site and value. It is global because the pack's hook has no argument to carry it.
std::map<std::pair<uint32_t, uint64_t>, messages::DecisionsReply::WayTaken> ways_taken;

} // namespace

// Takes the place of the empty function in a pack's debug.so.
extern "C" void opr_debug_decision(uint32_t site, uint64_t value, uint64_t ordinal) {
    if (ways_taken.size() == kMostWays) return;
    auto [entry, is_new] = ways_taken.try_emplace({site, value});
    messages::DecisionsReply::WayTaken &way = entry->second;
    if (is_new) {
        way.set_site(site);
        way.set_value(value);
        way.set_first(ordinal);
    }
    way.set_times(way.times() + 1);
    way.set_last(ordinal);
}

messages::DecisionsReply FollowedCall::count_decisions(const Pack &debug) const {
    ways_taken.clear();
    debug.call(op_, values());
    messages::DecisionsReply reply;
    for (const auto &[decision, way] : ways_taken) *reply.add_ways() = way;
    return reply;
}

messages::EquationsReply FollowedCall::equations() {
    messages::EquationsReply reply;
    for (Constraint constraint : followed_.constraints)
        for (Term way : {constraint.holds, terms_.negate(constraint.holds)}) {
            messages::EquationsReply::EquatingDecision decision;
            if (constraint.site != OPR_NO_SITE) decision.set_site(constraint.site);
            for (Term part : conjuncts(terms_, way)) {
                std::optional<std::pair<Term, Term>> equation = as_equation(part);
                if (!equation) continue;
                auto [variable, constant] = *equation;
                auto &equality = *decision.add_equalities();
                *equality.mutable_place() = place_of(variables_[terms_[variable].value]);
                equality.set_value(&terms_[constant].value, terms_.width(variable) / 8);
            }
            if (decision.equalities_size() > 0) *reply.add_decisions() = std::move(decision);
            if (reply.decisions_size() == kMostEquations) return reply;
        }
    return reply;
}

} // namespace opr
