// The meaning of each operation on concrete values, for Terms::evaluate and for an engine's fast path.
#pragma once

#include "terms/terms.hpp"

namespace opr {

inline Bits sign_bit(unsigned width) { return Bits{1} << (width - 1); }

// `width` is the result's, and `operand_width` that of `a`. Not for Const, Var or Table.
Bits calculate(Op op, unsigned width, unsigned operand_width, Bits a, Bits b = 0, Bits c = 0, Bits value = 0);

// Between a float's bits and its value. Widening is exact.
double float_of(Bits bits, unsigned width);
Bits bits_of(double value, unsigned width);

} // namespace opr
