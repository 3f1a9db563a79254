// Formulas over the bytes and numbers of a call's arguments: what engines produce and the solver reads.
//
// Every term is a bit-vector of 1 to 128 bits. A condition has width 1, and a float is its IEEE bit pattern
// of width 32 or 64. Terms are shared (equal structure, equal number), simplified as they are made, and
// numbered so that operands come first: one pass in order evaluates them all.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace opr {

using Term = uint32_t;
using Bits = unsigned __int128;

enum class Op : uint8_t {
    Const, // `value`
    Var,   // `value` is the variable's number
    // Operands and result of one width, with SMT-LIB's meaning (which defines division by zero).
    Not,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    // Conditions on two operands of one width.
    Eq,
    Ult,
    Slt,
    UMulOverflow,
    SMulOverflow,
    Ite, // a ? b : c
    ZExt,
    SExt,
    Extract, // bits of a, from bit `value` up
    Concat,  // a is the high part
    Table,   // entry a of the constant table number `value`; 0 beyond its end
    // Floats round to nearest, ties to even.
    FAdd,
    FSub,
    FMul,
    FDiv,
    FSqrt,
    FFma,
    FRound, // to a whole number; `value` is a Rounding
    FEq,
    FLt,
    FIsNan,
    FConvert,
    FFromSigned,
    FFromUnsigned,
    FToSigned,
    FToUnsigned,
};

enum class Rounding : uint8_t { NearestEven, NearestAway, Up, Down, TowardZero };

struct Node {
    Op op = Op::Const;
    uint8_t width = 0;
    Term a = 0, b = 0, c = 0; // The first operand_count(op) of them are used.
    Bits value = 0;
};

unsigned operand_count(Op op);

inline Bits all_ones(unsigned width) { return width >= 128 ? ~Bits{0} : (Bits{1} << width) - 1; }
inline __int128 as_signed(Bits bits, unsigned width) {
    return static_cast<__int128>(bits << (128 - width)) >> (128 - width);
}

class Terms {
public:
    Term constant(Bits value, unsigned width);
    Term variable(uint32_t number, unsigned width);
    // The simplest known term equal to this node. Comparisons put a constant where the operands had it,
    // except Eq, which has it second.
    Term make(Op op, unsigned width, Term a, Term b = 0, Term c = 0, Bits value = 0);

    const Node &operator[](Term term) const { return nodes_[term]; }
    size_t size() const { return nodes_.size(); }
    bool is_constant(Term term) const { return nodes_[term].op == Op::Const; }
    // Forgets every term and keeps the memory.
    void clear();

    // The value of any term but a Var, given the values of its operands in `values`, indexed by term.
    Bits evaluate(Term term, const Bits *values) const;
    // A hash of the term's structure that ignores which variables it has, and is the same in every Terms.
    // Two terms that have one variable each and the same shape are the same function.
    uint64_t shape(Term term) const;

private:
    std::vector<Node> nodes_;
};

// SMT-LIB that Z3 and Bitwuzla both read: declarations, definitions and one assertion for each condition,
// in order, with no set-logic and no check-sat. Variable n is the bit-vector `v<n>`. The text depends only
// on the conditions' structure, not on what else is in `terms`.
struct Script {
    std::string text;
    std::vector<uint32_t> variables; // The numbers of those that it declares.
    bool has_floats = false;
};
Script to_smtlib(const Terms &terms, std::span<const Term> conditions);

// The assertions of an SMT-LIB script, as Z3 prints them, in which `names[i]` stands for `meanings[i]`.
// Throws BadInput for what it cannot express.
std::vector<Term> from_smtlib(Terms &terms, std::string_view script, std::span<const std::string> names,
                              std::span<const Term> meanings);

} // namespace opr
