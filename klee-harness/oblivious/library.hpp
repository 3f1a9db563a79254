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
    // Computes a number from its arguments alone, with code that is not known.
    Mathematics,
    // It may do anything, even end the call without a fault.
    Other,
};

Role role_of(const llvm::CallBase &call);
// False for an instruction that is no call.
bool has_role(const llvm::Instruction &instruction, Role role);
// Whether it is a fault or op_raise.
bool ends_the_call(const llvm::Instruction &instruction);

// As the source has it: "pow" for llvm.pow.f64.
std::string name_of(const llvm::Function &function);

} // namespace opr::oblivious
