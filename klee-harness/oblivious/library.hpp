// What the functions that a program does not define do with their arguments.
#pragma once

#include <llvm/IR/InstrTypes.h>

namespace opr::oblivious {

enum class Role {
    // A note to the compiler.
    Nothing,
    // Computes a number from numbers, with no branch and no table.
    Arithmetic,
    // Returns new memory. All of its arguments together give the size.
    Allocate,
    Free,
    // (to, from, size)
    Copy,
    // (to, byte, size)
    Fill,
    // Reads through its pointers up to a byte that ends the search, and writes nothing.
    Search,
    // The call of the operator ends with a fault.
    Fault,
    // op_raise
    Raise,
    // The three that opreplay_engines/oblivious.py declares.
    SecretBytes,
    PublicNumber,
    Outcome,
    // It takes and returns only numbers, so it does nothing secret unless it is given a secret.
    OtherOfNumbers,
    Other,
};

Role role_of(const llvm::CallBase &call);

// As the source has it: "pow" for llvm.pow.f64.
std::string name_of(const llvm::Function &function);

} // namespace opr::oblivious
