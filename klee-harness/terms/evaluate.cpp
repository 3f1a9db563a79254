#include <bit>
#include <cmath>
#include <cstdlib>

#include "terms/arithmetic.hpp"

namespace opr {
namespace {

template <class Float> using Word = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;
template <class Float> Float unpack(Bits bits) {
    return std::bit_cast<Float>(static_cast<Word<Float>>(bits));
}
template <class Float> Bits pack(Float value) { return std::bit_cast<Word<Float>>(value); }

template <class Float> Float rounded(Float x, Rounding rounding) {
    switch (rounding) {
    case Rounding::NearestEven: return std::nearbyint(x);
    case Rounding::NearestAway: return std::round(x);
    case Rounding::Up: return std::ceil(x);
    case Rounding::Down: return std::floor(x);
    default: return std::trunc(x);
    }
}

template <class Float> Bits on_floats(Op op, unsigned width, Bits a, Bits b, Bits c, Bits value) {
    Float x = unpack<Float>(a), y = unpack<Float>(b);
    switch (op) {
    case Op::FAdd: return pack(x + y);
    case Op::FSub: return pack(x - y);
    case Op::FMul: return pack(x * y);
    case Op::FDiv: return pack(x / y);
    case Op::FSqrt: return pack(std::sqrt(x));
    case Op::FFma: return pack(std::fma(x, y, unpack<Float>(c)));
    case Op::FRound: return pack(rounded(x, static_cast<Rounding>(value)));
    case Op::FEq: return x == y;
    case Op::FLt: return x < y;
    case Op::FIsNan: return std::isnan(x);
    case Op::FConvert: return bits_of(x, width);
    case Op::FToSigned: {
        double whole = std::trunc(x), limit = static_cast<double>(sign_bit(width));
        return whole >= -limit && whole < limit ? static_cast<__int128>(whole) & all_ones(width) : 0;
    }
    case Op::FToUnsigned: {
        double whole = std::trunc(x);
        return whole >= 0 && whole < 2 * static_cast<double>(sign_bit(width)) ? static_cast<Bits>(whole) : 0;
    }
    default: std::abort();
    }
}

template <class Integer> Bits to_float(Integer value, unsigned width) {
    return width == 32 ? pack(static_cast<float>(value)) : pack(static_cast<double>(value));
}

Bits quotient(Bits a, Bits b) {
    if (b == 0) return ~Bits{0};
    return (a | b) >> 64 ? a / b : static_cast<uint64_t>(a) / static_cast<uint64_t>(b);
}

Bits magnitude(Bits bits, unsigned width) { return bits & sign_bit(width) ? -bits & all_ones(width) : bits; }

[[gnu::always_inline]] inline Bits result_of(Op op, unsigned width, unsigned from, Bits a, Bits b, Bits c,
                                             Bits value) {
    switch (op) {
    case Op::Not: return ~a & all_ones(width);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Add: return (a + b) & all_ones(width);
    case Op::Sub: return (a - b) & all_ones(width);
    case Op::Mul: return a * b & all_ones(width);
    case Op::UDiv: return quotient(a, b) & all_ones(width);
    case Op::URem: return a - quotient(a, b) * b;
    case Op::SDiv: {
        Bits whole = quotient(magnitude(a, width), magnitude(b, width));
        return ((a ^ b) & sign_bit(width) ? -whole : whole) & all_ones(width);
    }
    case Op::SRem: {
        Bits x = magnitude(a, width), y = magnitude(b, width), rest = x - quotient(x, y) * y;
        return (a & sign_bit(width) ? -rest : rest) & all_ones(width);
    }
    case Op::Shl: return b < width ? a << b & all_ones(width) : 0;
    case Op::LShr: return b < width ? a >> b : 0;
    case Op::AShr: return as_signed(a, width) >> (b < width ? b : width - 1) & all_ones(width);
    case Op::Eq: return a == b;
    case Op::Ult: return a < b;
    case Op::Slt: return (a ^ sign_bit(from)) < (b ^ sign_bit(from));
    case Op::UMulOverflow: {
        Bits product;
        return __builtin_mul_overflow(a, b, &product) || product > all_ones(from);
    }
    case Op::SMulOverflow: {
        Bits product;
        bool negative = (a ^ b) & sign_bit(from);
        return __builtin_mul_overflow(magnitude(a, from), magnitude(b, from), &product) ||
               product > sign_bit(from) - !negative;
    }
    case Op::Ite: return a ? b : c;
    case Op::ZExt: return a;
    case Op::SExt: return as_signed(a, from) & all_ones(width);
    case Op::Extract: return a >> value & all_ones(width);
    case Op::Concat: return a << (width - from) | b;
    case Op::FFromSigned: return to_float(as_signed(a, from), width);
    case Op::FFromUnsigned: return to_float(a, width);
    default:
        return from == 32 ? on_floats<float>(op, width, a, b, c, value)
                          : on_floats<double>(op, width, a, b, c, value);
    }
}

} // namespace

double float_of(Bits bits, unsigned width) {
    return width == 32 ? unpack<float>(bits) : unpack<double>(bits);
}
Bits bits_of(double value, unsigned width) { return to_float(value, width); }

Bits calculate(Op op, unsigned width, unsigned operand_width, Bits a, Bits b, Bits c, Bits value) {
    return result_of(op, width, operand_width, a, b, c, value);
}

[[gnu::noinline]] Bits Terms::compute(const Node &node, Bits a, Bits b, Bits c) const {
    if (node.op != Op::Table) return result_of(node.op, node.width, width(node.a), a, b, c, node.value);
    const std::vector<Bits> &entries = tables_[node.value].entries;
    return a < entries.size() ? entries[a] : 0;
}

Bits Terms::evaluate(Term term, const Bits *values) const {
    const Node &node = nodes_[term];
    // Paths over text have little else but these, and they need none of what compute() prepares.
    switch (node.op) {
    case Op::Const: return node.value;
    case Op::Eq: return values[node.a] == values[node.b];
    case Op::Ult: return values[node.a] < values[node.b];
    case Op::Not: return ~values[node.a] & all_ones(node.width);
    case Op::And: return values[node.a] & values[node.b];
    case Op::Or: return values[node.a] | values[node.b];
    case Op::Ite: return values[values[node.a] ? node.b : node.c];
    case Op::ZExt: return values[node.a];
    // An operand that is not used is term 0, whose value is ignored.
    default: return compute(node, values[node.a], values[node.b], values[node.c]);
    }
}

} // namespace opr
