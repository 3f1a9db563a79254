// Links a pack's units into one program, of which only what an operator can reach is kept.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Module.h>

#include <string>
#include <vector>

namespace opr {

// What opreplay_engines/plan.py asks for.
struct LinkOrder {
    // Bitcode files. A definition in the support code gives way to the user's.
    std::vector<std::string> units, wrappers, support;
    // For each operator, the symbol that returns op_status, and that of the user's function behind it.
    std::vector<std::string> operators, functions;
    // Symbols to keep although nothing refers to them, and functions to call after the constructors.
    std::vector<std::string> roots, initializers;

    static LinkOrder read(llvm::StringRef path);
};

// The function that runs the constructors and the initializers. A program that needs none does not have it.
constexpr llvm::StringLiteral kInitialize = "opr.initialize";

std::unique_ptr<llvm::Module> link_program(const LinkOrder &order, llvm::LLVMContext &context);

// A step of link_program, in reports.cpp.
void delay_error_codes(llvm::Module &module);

using Reached = llvm::SmallPtrSet<const llvm::Constant *, 32>;
// Adds all that `start` leads to, through calls, function pointers and the initial values of globals.
void reach(const llvm::Constant *start, Reached &reached);

// Ends the program, over something that is not at a line of the sources.
[[noreturn]] void fail(const llvm::Twine &why);
std::unique_ptr<llvm::Module> load(llvm::StringRef path, llvm::LLVMContext &context);
void link(llvm::Module &into, std::unique_ptr<llvm::Module> part);
// Drops every definition that the chosen ones do not refer to, directly or through others.
void prune(llvm::Module &module, const std::function<bool(const llvm::GlobalValue &)> &is_chosen);

} // namespace opr
