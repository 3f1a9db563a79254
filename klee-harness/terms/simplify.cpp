// Rules for sums, products, choices and floats.
#include "terms/simplify.hpp"

#include <cassert>

namespace opr {
namespace {

bool commutes(Op op) {
    return op == Op::And || op == Op::Or || op == Op::Xor || op == Op::Add || op == Op::Mul || op == Op::Eq ||
           op == Op::UMulOverflow || op == Op::SMulOverflow;
}

} // namespace

Term Simplifier::simplify(Node node) {
    if (node.op >= Op::And && node.op <= Op::SMulOverflow) assert(t_.width(node.a) == t_.width(node.b));
    if (commutes(node.op) && t_.is_constant(node.a)) std::swap(node.a, node.b);
    if (Simpler term = into_choice(node)) return *term;
    if (Simpler term = by_family(node)) return *term;
    return t_.intern(node);
}

Simplifier::Simpler Simplifier::by_family(const Node &node) {
    switch (node.op) {
    case Op::Not: return is(node.a, Op::Not) ? Simpler(at(node.a).a) : std::nullopt;
    case Op::And:
    case Op::Or:
    case Op::Xor: return bitwise(node);
    case Op::Add:
    case Op::Sub: return sum(node);
    case Op::Mul:
    case Op::UDiv:
    case Op::SDiv:
    case Op::URem:
    case Op::SRem: return product(node);
    case Op::Shl:
    case Op::LShr:
    case Op::AShr: return equals(node.b, 0) || equals(node.a, 0) ? Simpler(node.a) : std::nullopt;
    case Op::Eq:
    case Op::Ult:
    case Op::Slt: return comparison(node);
    case Op::UMulOverflow:
    case Op::SMulOverflow: return product_overflow(node);
    case Op::Ite: return choice(node);
    case Op::ZExt:
    case Op::SExt: return extension(node);
    case Op::Extract: return extraction(node);
    case Op::Concat: return concatenation(node);
    default: return floating(node);
    }
}

// An operation on constants and one choice of constants is a choice of constants.
Simplifier::Simpler Simplifier::into_choice(const Node &node) {
    unsigned count = operand_count(node.op);
    if (count == 3) return std::nullopt;
    auto is_choice = [&](Term term) { return t_.facts_[term].leaves > 1; };
    bool first = is_choice(node.a) && (count == 1 || t_.is_constant(node.b));
    if (!first && !(count == 2 && t_.is_constant(node.a) && is_choice(node.b))) return std::nullopt;
    Node arms = at(first ? node.a : node.b);
    auto with = [&](Term arm) {
        return t_.make(node.op, node.width, first ? arm : node.a, first ? node.b : arm, 0, node.value);
    };
    return t_.choose(arms.a, with(arms.b), with(arms.c));
}

std::optional<Simplifier::Flag> Simplifier::as_flag(Term term) {
    if (!is_choice_of_constants(term)) return std::nullopt;
    Node arms = at(term);
    if (equals(arms.c, 0)) return Flag{arms.a, at(arms.b).value};
    if (equals(arms.b, 0)) return Flag{t_.negate(arms.a), at(arms.c).value};
    return std::nullopt;
}

Simplifier::Simpler Simplifier::sum(const Node &node) {
    Node a = at(node.a), b = at(node.b);
    if (node.width == 1) return t_.apply(Op::Xor, node.a, node.b);
    if (b.op == Op::Const) {
        if (b.value == 0) return node.a;
        if (node.op == Op::Sub) return t_.apply(Op::Add, node.a, like(node.a, -b.value));
        if (is_offset(node.a)) return t_.apply(Op::Add, a.a, t_.apply(Op::Add, a.b, node.b));
        if (a.op == Op::Sub && t_.is_constant(a.a))
            return t_.apply(Op::Sub, t_.apply(Op::Add, a.a, node.b), a.b);
        return std::nullopt;
    }
    if (is_offset(node.a)) return t_.apply(Op::Add, t_.apply(node.op, a.a, node.b), a.b);
    if (is_offset(node.b)) return t_.apply(node.op, t_.apply(node.op, node.a, b.a), b.b);
    if (node.op == Op::Sub) {
        if (node.a == node.b) return like(node.a, 0);
        if (a.op == Op::Add && a.a == node.b) return a.b;
        if (a.op == Op::Add && a.b == node.b) return a.a;
    } else if (b.op == Op::Sub && b.b == node.a) {
        return b.a;
    }
    // Counting conditions, as in (a > b) - (a < b), is a choice among the counts.
    if (is_choice_of_constants(node.a) && is_choice_of_constants(node.b))
        return t_.choose(a.a, t_.apply(node.op, a.b, node.b), t_.apply(node.op, a.c, node.b));
    return std::nullopt;
}

Simplifier::Simpler Simplifier::product(const Node &node) {
    Node a = at(node.a), b = at(node.b);
    if (node.op == Op::Mul) {
        if (equals(node.b, 0)) return node.b;
        if (equals(node.b, 1)) return node.a;
        if (b.op == Op::Const && a.op == Op::Mul && t_.is_constant(a.b))
            return t_.apply(Op::Mul, a.a, t_.apply(Op::Mul, a.b, node.b));
        for (auto [x, y] : {std::pair(node.a, node.b), std::pair(node.b, node.a)})
            if (auto flag = as_flag(x); flag && flag->value == 1)
                return t_.choose(flag->condition, y, like(y, 0));
        return std::nullopt;
    }
    if (b.op != Op::Const || b.value == 0) return std::nullopt;
    if (b.value == 1) return node.op == Op::UDiv || node.op == Op::SDiv ? node.a : like(node.a, 0);
    // A narrow division is much cheaper for a solver.
    if (!is_extension(node.a) || b.value >= sign_bit(t_.width(a.a))) return std::nullopt;
    bool is_signed = node.op == Op::SDiv || node.op == Op::SRem;
    if (a.op == Op::SExt && !is_signed) return std::nullopt;
    Op op = node.op;
    if (a.op == Op::ZExt && is_signed) op = op == Op::SDiv ? Op::UDiv : Op::URem;
    return t_.make(a.op, node.width, t_.apply(op, a.a, like(a.a, b.value)));
}

Simplifier::Simpler Simplifier::choice(const Node &node) {
    assert(t_.width(node.a) == 1 && t_.width(node.b) == node.width && t_.width(node.c) == node.width);
    Node condition = at(node.a), yes = at(node.b), no = at(node.c);
    if (condition.op == Op::Const) return condition.value ? node.b : node.c;
    if (node.b == node.c) return node.b;
    if (condition.op == Op::Not) return t_.choose(condition.a, node.c, node.b);
    if (yes.op == Op::Ite && yes.a == node.a) return t_.choose(node.a, yes.b, node.c);
    if (no.op == Op::Ite && no.a == node.a) return t_.choose(node.a, node.b, no.c);
    if (node.width != 1) return std::nullopt;
    auto opposes = [&](const Node &arm) { return arm.op == Op::Not && arm.a == node.a; };
    if (equals(node.c, 0) || node.c == node.a) return t_.apply(Op::And, node.a, node.b);
    if (equals(node.b, 1) || node.b == node.a) return t_.apply(Op::Or, node.a, node.c);
    if (equals(node.b, 0) || opposes(yes)) return t_.apply(Op::And, t_.negate(node.a), node.c);
    if (equals(node.c, 1) || opposes(no)) return t_.apply(Op::Or, t_.negate(node.a), node.b);
    return std::nullopt;
}

Simplifier::Simpler Simplifier::floating(const Node &node) {
    auto is_widened = [&](Term term) { return is(term, Op::FConvert) && t_.width(term) == 64; };
    // The float of 32 bits that a term of 64 is exactly equal to.
    auto narrow = [&](Term term) -> Simpler {
        if (is_widened(term)) return at(term).a;
        if (!t_.is_constant(term) || t_.width(term) != 64) return std::nullopt;
        double value = float_of(at(term).value, 64);
        Bits bits = bits_of(value, 32);
        return float_of(bits, 32) == value ? Simpler(t_.constant(bits, 32)) : std::nullopt;
    };
    switch (node.op) {
    case Op::FConvert: return t_.width(node.a) == node.width ? Simpler(node.a) : std::nullopt;
    case Op::FIsNan:
        if (is(node.a, Op::FFromSigned) || is(node.a, Op::FFromUnsigned)) return truth(false);
        if (is(node.a, Op::FConvert)) return t_.make(Op::FIsNan, 1, at(node.a).a);
        return std::nullopt;
    case Op::FEq:
    case Op::FLt:
        if (node.a == node.b)
            return node.op == Op::FLt ? truth(false) : t_.negate(t_.make(Op::FIsNan, 1, node.a));
        if (!is_widened(node.a) && !is_widened(node.b)) return std::nullopt;
        if (Simpler a = narrow(node.a), b = narrow(node.b); a && b) return t_.apply(node.op, *a, *b);
        return std::nullopt;
    default: return std::nullopt;
    }
}

} // namespace opr
