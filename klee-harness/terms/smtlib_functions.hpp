// The functions of SMT-LIB's theories of booleans, bit-vectors and floats, as terms.
#pragma once

#include <optional>

#include "terms/terms.hpp"

namespace opr {

// A value of any sort. A Bool is a term of width 1, and a float is its bits.
struct Sorted {
    enum class Sort : uint8_t { Bits, Float, Rounding, Array } sort = Sort::Bits;
    uint32_t id = 0; // A term, a Rounding, or the reader's number for an array.
};

// Applies `name`, or `(_ name indexes...)`. Throws BadInput for an unknown function or unsuitable operands.
Sorted apply_smtlib(Terms &terms, std::string_view name, std::span<const unsigned> indexes,
                    std::span<const Sorted> operands);

} // namespace opr
