// One call, traced natively and then followed by an engine. The answers are written as
// opreplay_engines/paths.py reads them.
#pragma once

#include "engine/engine.hpp"
#include "paths/readable.hpp"

namespace opr {

class FollowedCall {
public:
    // Reads the operator, and each argument with its name and whether it is public.
    FollowedCall(const Pack &pack, Reader &request);

    // Writes the native outcome and result, and how the engine fared.
    void follow(Engine &engine, bool want_result, Writer &reply);
    // The constraints in readable form, and the variables that they pin.
    void explain(Writer &reply);
    // Each way in which a decision, as it went or the other way, equates variables with constants.
    void list_equations(Writer &reply);
    // Runs the call again in the pack's debug library, and counts its decisions by site and value.
    void count_decisions(const Pack &debug, Writer &reply) const;
    // With a result, the variables after the arguments' are equal to its parts.
    void write_smtlib(Writer &reply);
    // Whether other arguments of the same lengths obey the constraints, and what the result would be.
    void evaluate(Reader &request, Writer &reply);

    // Puts the assertions of a script in the place of the constraints.
    void read_smtlib(View script);

private:
    std::vector<View> values() const;
    void make_arguments();
    std::optional<std::pair<Term, Term>> as_equation(Term condition) const;
    Symbolic comparable_result();
    std::vector<Bits> values_for(std::span<const Bytes> arguments) const;
    bool pins(Term condition, std::span<const Term> parts, const Variable &variable);

    struct Argument {
        Bytes name, value;
        bool is_public;
    };
    uint32_t op_;
    const opr_signature &signature_;
    std::vector<Argument> given_;
    Bytes bits_, pins_, result_;
    Path path_;
    Outcome outcome_;

    Terms terms_;
    std::vector<Variable> variables_;
    std::vector<Symbolic> arguments_;
    Followed followed_{};
    std::unordered_map<Term, std::vector<uint8_t>> candidates_; // Of each variable that is a byte.
    std::vector<Bits> scratch_;
};

} // namespace opr
