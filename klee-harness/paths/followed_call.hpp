// One call, traced natively and then followed by an engine.
#pragma once

#include "engine/engine.hpp"
#include "opreplay_runtime/messages/paths.pb.h"
#include "paths/readable.hpp"

namespace opr {

class FollowedCall {
public:
    FollowedCall(const Pack &pack, const messages::FollowRequest &request);

    // The native outcome and result, and how the engine fared.
    messages::FollowReply follow(Engine &engine, bool want_result);
    // The constraints in readable form, and the variables that they pin.
    messages::ExplainReply explain();
    // Each way in which a decision, as it went or the other way, equates variables with constants.
    messages::EquationsReply equations();
    // Runs the call again in the pack's debug library, and counts its decisions by site and value.
    messages::DecisionsReply count_decisions(const Pack &debug) const;
    // With a result, the variables after the arguments' are equal to its parts.
    messages::FormulaReply formula();
    // Whether other arguments of the same lengths obey the constraints, and what the result would be.
    messages::EvaluateReply evaluate(const messages::EvaluateRequest &request);
    // Puts the assertions of a script in the place of the constraints.
    void replace_formula(View script);

private:
    std::vector<View> values() const;
    void make_arguments();
    std::optional<std::pair<Term, Term>> as_equation(Term condition) const;
    Symbolic comparable_result();
    std::vector<Bits> values_for(std::span<const View> arguments) const;
    bool pins(Term condition, std::span<const Term> parts, const PathVariable &variable);

    uint32_t op_;
    const opr_signature &signature_;
    std::vector<messages::FollowRequest::GivenArgument> given_;
    Bytes bits_, pins_, result_;
    Path path_;
    Outcome outcome_;

    Terms terms_;
    std::vector<PathVariable> variables_;
    std::vector<Symbolic> arguments_;
    Followed followed_{};
    std::unordered_map<Term, std::vector<uint8_t>> candidates_; // Of each variable that is a byte.
    std::vector<Bits> scratch_;
};

messages::VariablePlace place_of(const PathVariable &variable);

} // namespace opr
