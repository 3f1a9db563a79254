#include "worker/query_size.hpp"

#include <algorithm>
#include <bit>

namespace opr {
namespace {

// Aligning, normalizing and rounding a float take this many gates for each of its bits.
constexpr uint64_t kGatesOfFloatBit = 24;
// A bitwise operation or a choice is this many times simpler than an addition.
constexpr uint64_t kBitwiseInGate = 4;

// A product adds one row for each bit that may be set in a factor.
uint64_t rows_of_product(const Terms &terms, const Node &node) {
    auto rows = [&](Term factor) -> uint64_t {
        Bits most = terms.unsigned_bounds(factor).high;
        auto high = static_cast<uint64_t>(most >> 64), low = static_cast<uint64_t>(most);
        if (terms.is_constant(factor)) return std::popcount(high) + std::popcount(low);
        return high ? 64 + std::bit_width(high) : std::bit_width(low);
    };
    return std::min(rows(node.a), rows(node.b));
}

// Long division subtracts once for each bit, in a remainder that a small constant divisor keeps narrow.
uint64_t bits_of_remainder(const Terms &terms, const Node &node) {
    if (!terms.is_constant(node.b) || terms[node.b].value > UINT64_MAX) return node.width;
    return std::bit_width(static_cast<uint64_t>(terms[node.b].value)) + 1;
}

uint64_t gates_of(const Terms &terms, const Node &node) {
    if (operand_count(node.op) == 0) return 0;
    uint64_t width = std::max<uint64_t>(node.width, terms.width(node.a));
    switch (node.op) {
    case Op::Not:
    case Op::ZExt:
    case Op::SExt:
    case Op::Extract:
    case Op::Concat: return 0;
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Eq:
    case Op::Ite:
    case Op::FIsNan: return width / kBitwiseInGate;
    case Op::Add:
    case Op::Sub:
    case Op::Ult:
    case Op::Slt:
    case Op::FEq:
    case Op::FLt: return width;
    case Op::Shl:
    case Op::LShr:
    case Op::AShr: return terms.is_constant(node.b) ? 0 : width * std::bit_width(width) / kBitwiseInGate;
    case Op::Mul: return width * rows_of_product(terms, node);
    case Op::UMulOverflow:
    case Op::SMulOverflow: return width * width;
    case Op::UDiv:
    case Op::SDiv:
    case Op::URem:
    case Op::SRem: return width * bits_of_remainder(terms, node);
    case Op::Table: return terms.entries(node).size() * width / kBitwiseInGate;
    case Op::FMul:
    case Op::FDiv:
    case Op::FSqrt:
    case Op::FFma: return width * (width + kGatesOfFloatBit);
    default: return width * kGatesOfFloatBit;
    }
}

} // namespace

QuerySize size_of_query(const Terms &terms, std::span<const Term> conditions) {
    QuerySize size;
    for (Term term : reachable(terms, conditions)) {
        size.terms++;
        size.gates += gates_of(terms, terms[term]);
    }
    return size;
}

} // namespace opr
