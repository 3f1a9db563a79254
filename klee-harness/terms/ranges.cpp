// The values that a term can take. A range may wrap around, so one range serves for both signednesses:
// a byte minus '0' is -48 ... 207. Ranges let most overflow and bounds checks vanish from a path.
#include <algorithm>

#include "terms/arithmetic.hpp"

namespace opr {

Bounds<Bits> Terms::unsigned_bounds(Term term) const {
    auto [start, span] = facts_[term].range;
    Bits most = all_ones(width(term));
    return span <= most - start ? Bounds<Bits>{start, start + span} : Bounds<Bits>{0, most};
}

Bounds<__int128> Terms::signed_bounds(Term term) const {
    auto [start, span] = facts_[term].range;
    unsigned bits = width(term);
    if (span > all_ones(bits) - (start ^ sign_bit(bits)))
        return {as_signed(sign_bit(bits), bits), as_signed(sign_bit(bits) - 1, bits)};
    return {as_signed(start, bits), as_signed(start + span, bits)};
}

Terms::Range Terms::range_of(const Node &node) const {
    if (node.op == Op::Const) return {node.value, 0};
    const Bits most = all_ones(node.width);
    const Range any{0, most};
    if (node.op == Op::Var) return any;

    auto between = [&](auto low, auto high) {
        return Range{static_cast<Bits>(low) & most, static_cast<Bits>(high) - static_cast<Bits>(low)};
    };
    auto scaled = [&](Range range, Bits factor) {
        bool negative = factor & sign_bit(node.width);
        Bits span;
        if (__builtin_mul_overflow(range.span, negative ? -factor & most : factor, &span) || span > most)
            return any;
        return Range{(range.start + (negative ? range.span : 0)) * factor & most, span};
    };
    const Range a = facts_[node.a].range, b = facts_[node.b].range;
    // The second operand, if it is a constant above zero.
    const Bits by = is_constant(node.b) && b.start < sign_bit(node.width) ? b.start : 0;
    auto [low, high] = unsigned_bounds(node.a);
    auto [least, greatest] = signed_bounds(node.a);

    switch (node.op) {
    case Op::Not: return {~(a.start + a.span) & most, a.span};
    case Op::And: return {0, std::min(high, unsigned_bounds(node.b).high)};
    case Op::Or:
    case Op::Xor: {
        Bits bits = high | unsigned_bounds(node.b).high;
        for (unsigned shift = 1; shift < 128; shift *= 2) bits |= bits >> shift;
        return {0, bits};
    }
    case Op::Add: return a.span > most - b.span ? any : Range{(a.start + b.start) & most, a.span + b.span};
    case Op::Sub:
        return a.span > most - b.span ? any : Range{(a.start - b.start - b.span) & most, a.span + b.span};
    case Op::Mul: {
        if (b.span == 0) return scaled(a, b.start);
        Bits product;
        bool wraps = __builtin_mul_overflow(high, unsigned_bounds(node.b).high, &product) || product > most;
        return wraps ? any : Range{0, product};
    }
    case Op::Shl: return by && by < node.width ? scaled(a, Bits{1} << by) : any;
    case Op::LShr: return by && by < node.width ? between(low >> by, high >> by) : Range{0, high};
    case Op::AShr: return by && by < node.width ? between(least >> by, greatest >> by) : any;
    case Op::UDiv: return by ? between(low / by, high / by) : any;
    case Op::URem: return {0, by ? std::min(high, by - 1) : high};
    case Op::SDiv:
        return by ? between(least / static_cast<__int128>(by), greatest / static_cast<__int128>(by)) : any;
    case Op::SRem: return by ? between(least < 0 ? 1 - by : 0, by - 1) : any;
    case Op::Ite: {
        auto x = unsigned_bounds(node.b), y = unsigned_bounds(node.c);
        auto u = signed_bounds(node.b), v = signed_bounds(node.c);
        Range as_unsigned = between(std::min(x.low, y.low), std::max(x.high, y.high));
        Range with_sign = between(std::min(u.low, v.low), std::max(u.high, v.high));
        return as_unsigned.span < with_sign.span ? as_unsigned : with_sign;
    }
    case Op::ZExt: return between(low, high);
    case Op::SExt: return between(least, greatest);
    case Op::Extract: return node.value == 0 && a.span <= most ? Range{a.start & most, a.span} : any;
    case Op::Table: return tables_[node.value].range;
    default: return any;
    }
}

} // namespace opr
