// Names values as the source does, from debug information.
//
//     %range = load ptr, ptr %range.addr
//     %last = getelementptr %struct.range, ptr %range, i32 0, i32 1
//     store i8 %x, ptr %last                                          the target is `range->last`, a
//     character
#pragma once

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>

#include <optional>

#include "opreplay_runtime/messages/effects.pb.h"

namespace opr {

struct NamedValue {
    std::string name;
    const llvm::DIType *type = nullptr; // Null if it is not known.
};

// Whether the user wrote it: it is not a model, nor from a system header, nor an adapter's support code.
bool is_users(const llvm::Function &function);

// What the pointer points to. Nothing for the variables that clang and the instrumenter add.
std::optional<NamedValue> target_of(llvm::Value *pointer, const llvm::DataLayout &layout);

// The variable in which a function keeps this argument, if there is one.
std::optional<NamedValue> parameter_of(llvm::Argument &argument);

// Does nothing unless the value is a struct or an array.
void add_parts(messages::EffectSource &source, const NamedValue &whole);

messages::EffectSource::Spelling spelling_of(const llvm::Type &type, const llvm::DIType *declared);

} // namespace opr
