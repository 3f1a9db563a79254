#include "paths/settled.hpp"

namespace opr {
namespace {

// Whether it is `computed == constant`. A condition on a plain variable is easy to read as it is.
bool tests_computed_value(const Terms &terms, Term condition) {
    const Node &node = terms[condition];
    return node.op == Op::Eq && terms[node.a].op != Op::Var && terms.is_constant(node.b);
}

Term with_new_operands(Terms &terms, Term term, const std::vector<Term> &replacements) {
    Node node = terms[term];
    bool has_changed = false;
    Term *operands[] = {&node.a, &node.b, &node.c};
    for (Term *operand : std::span(operands, operand_count(node.op))) {
        has_changed |= replacements[*operand] != *operand;
        *operand = replacements[*operand];
    }
    return has_changed ? terms.make(node.op, node.width, node.a, node.b, node.c, node.value) : term;
}

} // namespace

Settled without_settled_choices(Terms &terms, std::span<const Term> conditions) {
    std::unordered_map<Term, Term> required;
    for (Term condition : conditions)
        if (tests_computed_value(terms, condition)) required[terms[condition].a] = terms[condition].b;
    auto is_settled = [&](Term term) {
        return tests_computed_value(terms, term) && required.contains(terms[term].a);
    };
    std::vector<Term> replacements(terms.size());
    Settled settled;
    for (Term term : reachable(terms, conditions)) {
        replacements[term] = is_settled(term) ? terms.constant(required.at(terms[term].a) == terms[term].b, 1)
                                              : with_new_operands(terms, term, replacements);
        if (replacements[term] != term) settled.simpler[term] = replacements[term];
    }
    for (Term condition : conditions) {
        Term tested = terms[condition].op == Op::Not ? terms[condition].a : condition;
        // A comparison that the path decides stays: it is what settles a choice, or a test in the source.
        bool is_comparison =
            terms[tested].op == Op::Eq || terms[tested].op == Op::Ult || terms[tested].op == Op::Slt;
        bool stays = is_comparison && terms.is_constant(replacements[condition]);
        settled.conditions.push_back(stays ? condition : replacements[condition]);
    }
    return settled;
}

} // namespace opr
