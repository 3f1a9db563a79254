// Formulas over the bytes and numbers of a call's arguments: what engines produce and the solver reads.
//
// Every term is a bit-vector of 1 to 128 bits. A condition has width 1, and a float is its IEEE bit pattern
// of width 32 or 64. Terms are shared (equal structure, equal number), simplified as they are made, and
// numbered so that operands come first: one pass in order evaluates them all.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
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
    FToSigned, // toward zero; a path rules out values that do not fit, and their result is unspecified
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

// Bounds that hold whatever the variables are, both inclusive.
template <class Number> struct Bounds {
    Number low, high;
};

class Terms {
public:
    Term constant(Bits value, unsigned width);
    Term variable(uint32_t number, unsigned width);
    // The simplest known term equal to this node. Comparisons put a constant where the operands had it,
    // except Eq, which has it second.
    Term make(Op op, unsigned width, Term a, Term b = 0, Term c = 0, Bits value = 0);

    // Shorthands for make(), which work out the width. A conjunction of nothing is true.
    Term apply(Op op, Term a, Term b);
    Term negate(Term a) { return make(Op::Not, width(a), a); }
    Term choose(Term condition, Term a, Term b) { return make(Op::Ite, width(a), condition, a, b); }
    Term extract(Term a, unsigned from, unsigned bits) { return make(Op::Extract, bits, a, 0, 0, from); }
    // Truncates or extends.
    Term resize(Term a, unsigned bits, bool is_signed = false);
    Term conjunction(std::span<const Term> conditions);
    // Entry `index` of a table whose entries have `bits` bits; 0 beyond its end.
    Term look_up(std::span<const Bits> entries, Term index, unsigned bits);
    std::span<const Bits> entries(const Node &lookup) const { return tables_[lookup.value].entries; }

    unsigned width(Term term) const { return nodes_[term].width; }
    Bounds<Bits> unsigned_bounds(Term term) const;
    Bounds<__int128> signed_bounds(Term term) const;

    // The reference lasts only until the next term is made.
    const Node &operator[](Term term) const { return nodes_[term]; }
    size_t size() const { return nodes_.size(); }
    bool is_constant(Term term) const { return nodes_[term].op == Op::Const; }
    // Forgets every term and keeps the memory.
    void clear();

    // The value of any term but a Var, given the values of its operands in `values`, indexed by term.
    Bits evaluate(Term term, const Bits *values) const;
    // A hash of the term's structure that ignores which variables it has, and is the same in every Terms.
    // Two terms that have one variable each and the same shape are the same function.
    uint64_t shape(Term term) const { return facts_[term].shape; }

private:
    friend class Simplifier;

    // The term's value is one of start, start + 1 ... start + span, which may wrap around.
    struct Range {
        Bits start, span;
    };
    struct Facts {
        Range range;
        uint64_t shape;
        uint32_t depth;
        uint32_t
            leaves; // How many constants it chooses among, if it does only that and they are few; else 0.
    };
    struct Table {
        std::vector<Bits> entries;
        uint64_t hash;
        Range range;
    };
    // A slot of an earlier generation is empty, so that clear() need not visit the slots.
    struct Slot {
        uint32_t generation = 0;
        Term term = 0;
    };

    Term intern(const Node &node);
    void grow();
    Range range_of(const Node &node) const;
    Bits compute(const Node &node, Bits a, Bits b, Bits c) const;

    std::vector<Node> nodes_;
    std::vector<Facts> facts_;
    std::vector<Table> tables_;
    std::vector<Slot> slots_ = std::vector<Slot>(1024);
    std::array<Slot, 256> bytes_; // The constants of width 8.
    uint32_t generation_ = 1;
    // Comparisons that were pushed into their operands, which a shared operand must not pay for twice.
    std::unordered_map<uint64_t, Term> distributed_[3];
};

// SMT-LIB that Z3 and Bitwuzla both read: declarations, definitions and one assertion for each condition,
// in order, with no set-logic and no check-sat. Variable n is the bit-vector `v<n>`. The text depends only
// on the conditions' structure, not on what else is in `terms`.
//
// SMT-LIB has no function from a float to its bits. Where a condition needs the bits of a computed float,
// its assertion also ties them to a constant `b<n>`: so negate a condition in `terms`, not in the script.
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

// The same for a script as KLEE prints it, whose variables are arrays of bytes. Any other array must be
// spelled out by assertions, which are not returned.
using NamedArrays = std::unordered_map<std::string, std::vector<Term>>;
std::vector<Term> from_smtlib(Terms &terms, std::string_view script, const NamedArrays &arrays);

// The parts of a conjunction, from left to right. `!(a || b)` is one too, unless it is a float's `!(x <= y)`.
std::vector<Term> conjuncts(Terms &terms, Term condition);

// The terms that `roots` are made of, themselves included, each once and after its operands. The order
// depends only on their structure.
std::vector<Term> reachable(const Terms &terms, std::span<const Term> roots);

} // namespace opr
