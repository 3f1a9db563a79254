#include "search/unary.hpp"

#include <unordered_map>

namespace opr {
namespace {

// The remembered sets of bytes are dropped when there are more than this.
constexpr size_t kMostShapes = 1 << 18;
// A condition on a number with more parts than this is left to the sampler.
constexpr unsigned kMostParts = 24;

// The values of `type` whose bits are one of first, first + 1 ... first + span, which may wrap around.
Ranks wrapped(Type type, Bits first, Bits span) {
    unsigned width = width_of(type);
    auto rank = [&](Bits bits) {
        return is_unsigned(type) ? static_cast<Wide>(bits & all_ones(width)) : as_signed(bits, width);
    };
    Wide low = rank(first), high = rank(first + span);
    Ranks all = Ranks::all(type);
    return all & (low <= high ? Ranks(low, high) : Ranks(all.lowest(), high) | Ranks(low, all.highest()));
}

// Solves a comparison of a constant with `x` or `x + constant`. For an int1, `x + 3 <u 5` gives -3 to 1.
std::optional<Ranks> compare_integer(const Terms &terms, Type type, const Node &node) {
    bool constant_first = terms.is_constant(node.a);
    const Node &other = terms[constant_first ? node.b : node.a],
               &constant = terms[constant_first ? node.a : node.b];
    bool shifted = other.op == Op::Add && terms[other.a].op == Op::Var && terms.is_constant(other.b);
    if (constant.op != Op::Const || !(shifted || other.op == Op::Var)) return std::nullopt;
    Bits shift = shifted ? terms[other.b].value : 0, ones = all_ones(other.width);
    if (node.op == Op::Eq) return wrapped(type, constant.value - shift, 0);
    Bits least = node.op == Op::Slt ? ones / 2 + 1 : 0, below = (constant.value - least) & ones;
    if (constant_first)
        return below == ones ? Ranks() : wrapped(type, constant.value + 1 - shift, ones - below - 1);
    return below == 0 ? Ranks() : wrapped(type, least - shift, below - 1);
}

std::optional<Ranks> compare_float(const Terms &terms, Type type, const Node &node) {
    Wide nan = highest_rank(type);
    if (node.op == Op::FIsNan || (node.op == Op::FEq && node.a == node.b)) {
        if (terms[node.a].op != Op::Var) return std::nullopt;
        return node.op == Op::FIsNan ? Ranks(nan, nan) : Ranks(lowest_rank(type), nan - 1);
    }
    bool constant_first = terms.is_constant(node.a);
    const Node &other = terms[constant_first ? node.b : node.a],
               &constant = terms[constant_first ? node.a : node.b];
    if (constant.op != Op::Const || other.op != Op::Var) return std::nullopt;
    Wide rank = rank_from_bits(type, constant.value);
    if (rank == nan) return Ranks();
    Wide low = rank == 0 ? -1 : rank, high = rank == -1 ? 0 : rank; // The two zeros are equal.
    if (node.op == Op::FEq) return Ranks(low, high);
    return constant_first ? Ranks(high + 1, nan - 1) : Ranks(lowest_rank(type), low - 1);
}

std::optional<Ranks> satisfying(const Terms &terms, Type type, Term condition, unsigned &steps) {
    const Node &node = terms[condition];
    if (++steps > kMostParts) return std::nullopt;
    switch (node.op) {
    case Op::Not:
        if (auto inner = satisfying(terms, type, node.a, steps)) return Ranks::all(type) - *inner;
        return std::nullopt;
    case Op::And:
    case Op::Or: {
        auto a = satisfying(terms, type, node.a, steps),
             b = a ? satisfying(terms, type, node.b, steps) : std::nullopt;
        if (!b) return std::nullopt;
        return node.op == Op::And ? *a & *b : *a | *b;
    }
    case Op::Eq:
    case Op::Ult:
    case Op::Slt: return is_float(type) ? std::nullopt : compare_integer(terms, type, node);
    case Op::FEq:
    case Op::FLt:
    case Op::FIsNan: return is_float(type) ? compare_float(terms, type, node) : std::nullopt;
    default: return std::nullopt;
    }
}

Term bits_between(Terms &terms, Term variable, Bits first, Bits last) {
    unsigned width = terms.width(variable);
    if (first == last) return terms.apply(Op::Eq, variable, terms.constant(first, width));
    Term offset = terms.apply(Op::Sub, variable, terms.constant(first, width));
    return terms.negate(
        terms.apply(Op::Ult, terms.constant((last - first) & all_ones(width), width), offset));
}

} // namespace

const ByteSet &bytes_satisfying(const Terms &terms, Term condition) {
    // The same few tests are made of every byte of every text.
    static std::unordered_map<uint64_t, ByteSet> by_shape;
    static std::vector<Bits> values;
    if (by_shape.size() > kMostShapes) by_shape.clear();
    auto [entry, fresh] = by_shape.try_emplace(terms.shape(condition));
    if (!fresh) return entry->second;
    if (values.size() < terms.size()) values.resize(terms.size());
    std::vector<Term> order = reachable(terms, {&condition, 1});
    for (unsigned byte = 0; byte < 256; byte++) {
        for (Term term : order)
            values[term] = terms[term].op == Op::Var ? byte : terms.evaluate(term, values.data());
        if (values[condition]) entry->second.add(static_cast<uint8_t>(byte));
    }
    return entry->second;
}

std::optional<Ranks> ranks_satisfying(const Terms &terms, Type type, Term condition) {
    unsigned steps = 0;
    return satisfying(terms, type, condition, steps);
}

Term is_among(Terms &terms, Term variable, const ByteSet &set) {
    Term any = terms.constant(0, 1);
    for (unsigned first = 0; first < 256; first++) {
        if (!set.has(static_cast<uint8_t>(first))) continue;
        unsigned last = first;
        while (last < 255 && set.has(static_cast<uint8_t>(last + 1))) last++;
        any = terms.apply(Op::Or, any, bits_between(terms, variable, first, last));
        first = last;
    }
    return any;
}

Term is_among(Terms &terms, Type type, Term variable, const Ranks &set) {
    Term any = terms.constant(0, 1);
    auto add = [&](const Ranks &part, bool backwards) {
        for (const Ranks::Run &run : part.runs())
            any = terms.apply(Op::Or, any,
                              bits_between(terms, variable, bits_of(type, backwards ? run.high : run.low),
                                           bits_of(type, backwards ? run.low : run.high)));
    };
    if (!is_float(type)) {
        add(set, false);
        return any;
    }
    // NaN stands for its usual bits alone, as it does in a stand-in.
    Wide nan = highest_rank(type);
    add(set & Ranks(lowest_rank(type), -1), true);
    add(set & Ranks(0, nan - 1), false);
    add(set & Ranks(nan, nan), false);
    return any;
}

} // namespace opr
