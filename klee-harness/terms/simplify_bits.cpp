// Rules for bitwise operations and for changes of width.
#include <cassert>

#include "terms/simplify.hpp"

namespace opr {

Simplifier::Simpler Simplifier::bitwise(const Node &node) {
    if (t_.is_constant(node.b)) return bitwise_with_constant(node);
    Node a = at(node.a), b = at(node.b);
    if (node.a == node.b) return node.op == Op::Xor ? like(node.a, 0) : node.a;
    if ((a.op == Op::Not && a.a == node.b) || (b.op == Op::Not && b.a == node.a))
        return like(node.a, node.op == Op::And ? 0 : ~Bits{0});
    if (node.op == Op::And && a.op == Op::Not && b.op == Op::Not)
        if (Simpler fits = product_in_range(a.a, b.a)) return fits;
    if (a.op == b.op && is_extension(node.a) && t_.width(a.a) == t_.width(b.a))
        return t_.make(a.op, node.width, t_.apply(node.op, a.a, b.a));
    if (auto x = as_flag(node.a), y = as_flag(node.b); x && y && x->value == y->value)
        return t_.choose(t_.apply(node.op, x->condition, y->condition), like(node.a, x->value),
                         like(node.a, 0));
    if (a.op == Op::Ite && b.op == Op::Ite && a.a == b.a &&
        ((equals(a.b, 0) && equals(b.c, 0)) || (equals(a.c, 0) && equals(b.b, 0))))
        return t_.choose(a.a, t_.apply(node.op, a.b, b.b), t_.apply(node.op, a.c, b.c));

    for (auto [first, other] : {std::pair(node.a, node.b), std::pair(node.b, node.a)}) {
        Node x = at(first);
        if (x.op == node.op && (x.a == other || x.b == other))
            return node.op != Op::Xor ? first : x.a == other ? x.b : x.a;
        if (auto flag = as_flag(first); flag && node.op == Op::And && flag->value == all_ones(node.width))
            return t_.choose(flag->condition, other, like(other, 0));
        // b ^ (mask & (a ^ b)) chooses between a and b.
        if (node.op == Op::Xor && x.op == Op::Ite && (equals(x.b, 0) || equals(x.c, 0)) &&
            is_shallow(first)) {
            Node arm = at(equals(x.b, 0) ? x.c : x.b);
            if (arm.op == Op::Xor && (arm.a == other || arm.b == other))
                return t_.choose(x.a, t_.apply(Op::Xor, x.b, other), t_.apply(Op::Xor, x.c, other));
        }
        // high << n | low puts a number together again.
        if (node.op == Op::Or && x.op == Op::Shl && is(x.a, Op::ZExt) && is(other, Op::ZExt)) {
            Term high = at(x.a).a, low = at(other).a;
            if (equals(x.b, t_.width(low)) && t_.width(high) + t_.width(low) <= node.width)
                return t_.resize(t_.apply(Op::Concat, high, low), node.width);
        }
    }
    return std::nullopt;
}

Simplifier::Simpler Simplifier::bitwise_with_constant(const Node &node) {
    Node a = at(node.a);
    Bits bits = at(node.b).value;
    if (bits == 0) return node.op == Op::And ? node.b : node.a;
    if (bits == all_ones(node.width))
        return node.op == Op::And ? node.a : node.op == Op::Or ? node.b : t_.negate(node.a);
    if (a.op == node.op && t_.is_constant(a.b)) return t_.apply(node.op, a.a, t_.apply(node.op, a.b, node.b));
    if (!is_extension(node.a)) return std::nullopt;
    bool fits = bits <= all_ones(t_.width(a.a));
    if (a.op == Op::ZExt ? fits || node.op == Op::And : fits && node.op == Op::And)
        return t_.resize(t_.apply(node.op, a.a, like(a.a, bits)), node.width);
    return std::nullopt;
}

Simplifier::Simpler Simplifier::extension(const Node &node) {
    Node a = at(node.a);
    assert(a.width <= node.width);
    if (a.width == node.width) return node.a;
    if (a.width == 1)
        return t_.choose(node.a, t_.constant(node.op == Op::ZExt ? 1 : ~Bits{0}, node.width),
                         t_.constant(0, node.width));
    if (a.op == Op::ZExt || a.op == node.op) return t_.make(a.op, node.width, a.a);
    if (node.op == Op::SExt && t_.signed_bounds(node.a).low >= 0) return t_.resize(node.a, node.width);
    // Narrowing that lost nothing is undone.
    if (a.op == Op::Extract && a.value == 0 && node.op == Op::ZExt && t_.width(a.a) == node.width &&
        t_.unsigned_bounds(a.a).high <= all_ones(a.width))
        return a.a;
    return std::nullopt;
}

Simplifier::Simpler Simplifier::extraction(const Node &node) {
    Node a = at(node.a);
    auto from = static_cast<unsigned>(node.value);
    unsigned end = from + node.width;
    assert(end <= a.width);
    if (a.width == node.width) return node.a;
    if (!is_shallow(node.a)) return std::nullopt;
    auto part = [&](Term term) { return t_.extract(term, from, node.width); };
    auto is_narrow = [&](Term term) { return t_.is_constant(term) || is_extension(term); };
    switch (a.op) {
    case Op::Extract: return t_.extract(a.a, from + a.value, node.width);
    case Op::ZExt:
    case Op::SExt: {
        unsigned inner = t_.width(a.a);
        if (end <= inner) return part(a.a);
        if (from < inner) return t_.make(a.op, node.width, t_.extract(a.a, from, inner - from));
        return a.op == Op::ZExt ? t_.constant(0, node.width)
                                : t_.resize(t_.extract(a.a, inner - 1, 1), node.width, true);
    }
    case Op::Concat: {
        unsigned low = t_.width(a.b);
        if (end <= low) return part(a.b);
        if (from >= low) return t_.extract(a.a, from - low, node.width);
        return t_.apply(Op::Concat, t_.extract(a.a, 0, end - low), t_.extract(a.b, from, low - from));
    }
    case Op::LShr:
    case Op::AShr:
        if (t_.is_constant(a.b) && at(a.b).value <= a.width - end)
            return t_.extract(a.a, from + at(a.b).value, node.width);
        return std::nullopt;
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
        if (from == 0 && is_narrow(a.a) && is_narrow(a.b)) return t_.apply(a.op, part(a.a), part(a.b));
        return std::nullopt;
    default: return std::nullopt;
    }
}

Simplifier::Simpler Simplifier::concatenation(const Node &node) {
    Node high = at(node.a), low = at(node.b);
    assert(high.width + low.width == node.width);
    if (equals(node.a, 0)) return t_.resize(node.b, node.width);
    if (high.op == Op::Extract && low.op == Op::Extract && high.a == low.a &&
        high.value == low.value + low.width)
        return t_.extract(low.a, low.value, node.width);
    return std::nullopt;
}

} // namespace opr
