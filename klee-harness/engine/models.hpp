// Formulas for LLVM's intrinsics and for the functions of the C library that a pack leaves undefined.
#pragma once

#include "engine/code.hpp"

namespace opr {

// A signature has a letter for the result and one for each argument: i for an integer, f for a float or a
// double. The model is empty if there is none. The caller truncates an integer result to its own width.
Model find_model(std::string_view name, std::string_view signature);

// Whether Add, Sub or Mul overflows.
Term overflows(Terms &terms, Op op, bool is_signed, Term a, Term b);

struct NamedModel {
    std::string_view name, signature;
    Term (*formula)(Terms &, std::span<const Term>);
};

std::span<const NamedModel> integer_models();

} // namespace opr
