// Makes every decision of an operator an explicit call of a hook (runtime/hooks.h).
//
// It works on unoptimized bitcode, where each `if` of the source is still a branch. Once the decisions are
// calls, no optimizer can drop or merge one, so the tracer and both engines agree by construction.
// clang's UndefinedBehaviorSanitizer has already turned overflow, bad shifts and the like into branches.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/JSON.h>

#include <set>

#include "instrumenter/c_library.hpp"

namespace opr {

struct Place {
    std::string file;
    unsigned line = 0, column = 0;
};

// Without an instruction it is the function's first line.
Place place_of(const llvm::Function &function, const llvm::Instruction *at);

// Notes a message for the operator's author, and returns, so that all refusals are reported at once. The
// passes then need only not crash: no bitcode is written.
void refuse(const llvm::Function &function, const llvm::Instruction *at, const llvm::Twine &why);
// The same for something that keeps every operator from being built.
void refuse_all(const Place &place, const llvm::Twine &why);
bool has_refused();
// Each with its place, and those of the operators' symbols that reach it.
llvm::json::Array describe_refusals(llvm::ArrayRef<std::string> operators);

class Instrumenter {
public:
    // `models` tells which functions have a model, and the types of the helpers that checks call.
    Instrumenter(llvm::Module &operators, const llvm::Module &models) : module(operators), models_(models) {}

    // Numbers a place in the source. Without an instruction it is the function's first line.
    llvm::Constant *site(const char *kind, const llvm::Function &function, const llvm::Instruction *at);
    llvm::Constant *site(const char *kind, const llvm::Instruction &at) {
        return site(kind, *at.getFunction(), &at);
    }
    // Calls a hook or a function of the models.
    llvm::CallInst *call(llvm::IRBuilder<> &builder, llvm::StringRef name,
                         llvm::ArrayRef<llvm::Value *> arguments);
    void check(llvm::Instruction &before, llvm::Value *ok, unsigned fault);
    const llvm::Function *model_for(llvm::StringRef name) const { return find_model(models_, name); }

    llvm::Module &module;
    llvm::json::Array sites;
    // For `corpus check`: functions with neither a body nor a model, and globals that can be written.
    llvm::json::Array externals, globals;

private:
    const llvm::Module &models_;
};

// A copy of the function's instructions, to change the function while going through it.
std::vector<llvm::Instruction *> instructions_of(llvm::Function &function);

// As opreplay_engines/functions.py reads it. The function must have debug information.
llvm::json::Value describe_function(const llvm::Function &function);

// The passes, in the order in which they run.
void lower_variable_arguments(Instrumenter &);
void prepare_externals(Instrumenter &);
void mark_rounds(Instrumenter &, llvm::ArrayRef<llvm::Function *>);
void rewrite_calls(Instrumenter &, llvm::Function &);
void mark_decisions(Instrumenter &, llvm::Function &);
void zero_locals(llvm::Function &);
// It also checks for uses of uninitialized memory. `operators` are their symbols.
void check_bounds(Instrumenter &, llvm::ArrayRef<llvm::Function *>, llvm::ArrayRef<std::string> operators);
void limit_recursion(Instrumenter &, llvm::ArrayRef<llvm::Function *>);
void refuse_undefined(const llvm::Module &operators, const llvm::Module &models);
void reset_globals(Instrumenter &);
void note_unmodelled(Instrumenter &, llvm::Function &);
// For operators.so alone.
void shield_floats(llvm::Module &);

} // namespace opr
