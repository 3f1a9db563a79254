#include "engine/models.hpp"
#include "terms/arithmetic.hpp"

namespace opr {
namespace {

using Arguments = std::span<const Term>;

Term like(Terms &t, Term term, Bits value) { return t.constant(value, t.width(term)); }
Term is_negative(Terms &t, Term a) { return t.apply(Op::Slt, a, like(t, a, 0)); }

Term absolute(Terms &t, Arguments x) {
    return t.choose(is_negative(t, x[0]), t.apply(Op::Sub, like(t, x[0], 0), x[0]), x[0]);
}

template <Op Less, bool Largest> Term extreme(Terms &t, Arguments x) {
    return t.choose(t.apply(Less, x[0], x[1]), x[Largest], x[!Largest]);
}

template <bool Leading> Term count_zeros(Terms &t, Arguments x) {
    unsigned width = t.width(x[0]);
    Term count = like(t, x[0], width);
    for (unsigned zeros = width; zeros-- > 0;)
        count =
            t.choose(t.extract(x[0], Leading ? width - 1 - zeros : zeros, 1), like(t, x[0], zeros), count);
    return count;
}

Term count_ones(Terms &t, Arguments x) {
    Term count = t.constant(0, 8);
    for (unsigned bit = 0; bit < t.width(x[0]); bit++)
        count = t.apply(Op::Add, count, t.resize(t.extract(x[0], bit, 1), 8));
    return t.resize(count, t.width(x[0]));
}

template <unsigned Piece> Term reversed(Terms &t, Arguments x) {
    Term result = t.extract(x[0], 0, Piece);
    for (unsigned from = Piece; from < t.width(x[0]); from += Piece)
        result = t.apply(Op::Concat, result, t.extract(x[0], from, Piece));
    return result;
}

template <bool Left> Term funnel_shift(Terms &t, Arguments x) {
    Term width = like(t, x[0], t.width(x[0]));
    Term by = t.apply(Op::URem, x[2], width), rest = t.apply(Op::Sub, width, by);
    return t.apply(Op::Or, t.apply(Op::Shl, x[0], Left ? by : rest),
                   t.apply(Op::LShr, x[1], Left ? rest : by));
}

template <Op Operation, bool Signed> Term saturated(Terms &t, Arguments x) {
    Bits sign = sign_bit(t.width(x[0]));
    Term limit = Signed ? t.choose(is_negative(t, x[0]), like(t, x[0], sign), like(t, x[0], sign - 1))
                        : like(t, x[0], Operation == Op::Add ? ~Bits{0} : 0);
    return t.choose(overflows(t, Operation, Signed, x[0], x[1]), limit, t.apply(Operation, x[0], x[1]));
}

constexpr NamedModel kModels[] = {
    {"abs", "iii", absolute},
    {"abs", "ii", absolute},
    {"labs", "ii", absolute},
    {"llabs", "ii", absolute},
    {"smin", "iii", extreme<Op::Slt, false>},
    {"smax", "iii", extreme<Op::Slt, true>},
    {"umin", "iii", extreme<Op::Ult, false>},
    {"umax", "iii", extreme<Op::Ult, true>},
    {"ctlz", "iii", count_zeros<true>},
    {"cttz", "iii", count_zeros<false>},
    {"ctpop", "ii", count_ones},
    {"bswap", "ii", reversed<8>},
    {"bitreverse", "ii", reversed<1>},
    {"fshl", "iiii", funnel_shift<true>},
    {"fshr", "iiii", funnel_shift<false>},
    {"sadd.sat", "iii", saturated<Op::Add, true>},
    {"ssub.sat", "iii", saturated<Op::Sub, true>},
    {"uadd.sat", "iii", saturated<Op::Add, false>},
    {"usub.sat", "iii", saturated<Op::Sub, false>},
};

} // namespace

std::span<const NamedModel> integer_models() { return kModels; }

Term overflows(Terms &terms, Op op, bool is_signed, Term a, Term b) {
    if (op == Op::Mul) return terms.apply(is_signed ? Op::SMulOverflow : Op::UMulOverflow, a, b);
    if (op == Op::Add && terms.is_constant(a)) std::swap(a, b);
    if (!is_signed)
        return op == Op::Sub ? terms.apply(Op::Ult, a, b) : terms.apply(Op::Ult, terms.negate(b), a);

    // a + b overflows if b is above zero and a > MAX - b, or if b is below zero and a < MIN - b.
    // With a constant b, that is one comparison of a with a constant.
    unsigned width = terms.width(a);
    Op inverse = op == Op::Add ? Op::Sub : Op::Add;
    auto beyond = [&](Term operand, bool upward) {
        Term limit = terms.apply(inverse, like(terms, a, sign_bit(width) - upward), operand);
        return upward ? terms.apply(Op::Slt, limit, a) : terms.apply(Op::Slt, a, limit);
    };
    auto with = [&](__int128 operand) {
        return beyond(like(terms, a, operand), (operand < 0) != (op == Op::Add));
    };
    auto [low, high] = terms.signed_bounds(b);
    if (low == high) return with(low);
    Term never = terms.constant(0, 1);
    if (with(low) == never && with(high) == never) return never;
    if (terms.is_constant(a) && terms[a].value == 0)
        return terms.apply(Op::Eq, b, like(terms, a, sign_bit(width)));
    return terms.choose(is_negative(terms, b), beyond(b, op == Op::Sub), beyond(b, op == Op::Add));
}

} // namespace opr
