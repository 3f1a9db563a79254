// The rules behind Terms::make. They aim at what the solver handles without an SMT query: conjunctions of
// conditions on one byte, equalities of two bytes, and comparisons of a variable with a constant.
//
// - A widened condition is an Ite of two constants, and operations move into such an Ite. So the round trips
//   that C makes between bool and int vanish, and masks become choices.
// - A sum's constant is outermost, so a symbolic pointer shows its object.
// - A comparison with a constant moves toward the variables.
//
// No rule looks at the numbers of terms, which depend on what was made before.
#pragma once

#include <optional>

#include "terms/arithmetic.hpp"

namespace opr {

class Simplifier {
public:
    explicit Simplifier(Terms &terms) : t_(terms) {}
    // At least one operand is not a constant.
    Term simplify(Node node);

private:
    using Simpler = std::optional<Term>;
    // `condition ? value : 0`
    struct Flag {
        Term condition;
        Bits value;
    };

    // Rules that call themselves on an operand leave deeper terms alone, to bound the stack.
    static constexpr uint32_t kDeepest = 2048;

    Simpler by_family(const Node &node);
    Simpler into_choice(const Node &node);
    Simpler sum(const Node &node);
    Simpler product(const Node &node);
    Simpler floating(const Node &node);
    Simpler choice(const Node &node);

    Simpler bitwise(const Node &node);
    Simpler bitwise_with_constant(const Node &node);
    Simpler extension(const Node &node);
    Simpler extraction(const Node &node);
    Simpler concatenation(const Node &node);

    Simpler comparison(const Node &node);
    Simpler by_bounds(const Node &node);
    Simpler narrowed(const Node &node);
    Simpler distributed(const Node &node);
    Simpler equality(const Node &node);
    Simpler ordering(const Node &node);
    Simpler product_overflow(const Node &node);
    Simpler product_in_range(Term first, Term second);

    std::optional<Flag> as_flag(Term term);
    Node at(Term term) const { return t_[term]; }
    bool is(Term term, Op op) const { return t_[term].op == op; }
    bool equals(Term term, Bits value) const { return t_.is_constant(term) && t_[term].value == value; }
    bool is_extension(Term term) const { return is(term, Op::ZExt) || is(term, Op::SExt); }
    bool is_offset(Term term) const { return is(term, Op::Add) && t_.is_constant(t_[term].b); }
    bool is_choice_of_constants(Term term) const {
        return is(term, Op::Ite) && t_.is_constant(t_[term].b) && t_.is_constant(t_[term].c);
    }
    bool is_shallow(Term term) const { return t_.facts_[term].depth < kDeepest; }
    Term like(Term term, Bits value) { return t_.constant(value, t_.width(term)); }
    Term truth(bool holds) { return t_.constant(holds, 1); }

    Terms &t_;
};

} // namespace opr
