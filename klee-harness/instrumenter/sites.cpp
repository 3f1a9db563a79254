#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>

#include "instrumenter/instrumenter.hpp"
#include "instrumenter/library.hpp"

using namespace llvm;

namespace opr {
namespace {

// All places in one function of a library share a site.
DenseMap<const Function *, Constant *> library_sites;

} // namespace

Place place_of(const Function &function, const Instruction *at) {
    auto tidy = [](StringRef file) {
        file.consume_front("./");
        return file.str();
    };
    // clang gives some instructions no line; the next one that has a line is of the same statement.
    for (; at; at = at->getNextNode())
        if (const DILocation *location = at->getDebugLoc().get(); location && location->getLine())
            return {tidy(location->getFilename()), location->getLine(), location->getColumn()};
    if (const DISubprogram *program = function.getSubprogram())
        return {tidy(program->getFilename()), program->getLine()};
    return {};
}

std::vector<Instruction *> instructions_of(Function &function) {
    std::vector<Instruction *> all;
    for (Instruction &instruction : instructions(function)) all.push_back(&instruction);
    return all;
}

Constant *Instrumenter::site(const char *kind, const Function &function, const Instruction *at) {
    if (is_library(function)) {
        // At run time the caller's site takes this one's place, so it serves only what `build` itself
        // reports.
        Constant *&shared = library_sites[&function];
        if (const Instruction *caller = shared ? nullptr : user_code_reaching(function))
            shared = site("library", *caller);
        if (shared) return shared;
    }
    if (at && is_marked_as_library(*at)) kind = "library";
    Place place = place_of(function, at);
    StringRef name = function.getSubprogram() ? function.getSubprogram()->getName() : function.getName();
    sites.push_back(json::Array{kind, place.file, place.line, place.column, name.str()});
    return ConstantInt::get(Type::getInt32Ty(module.getContext()), sites.size() - 1);
}

CallInst *Instrumenter::call(IRBuilder<> &builder, StringRef name, ArrayRef<Value *> arguments) {
    const Function *declared = models_.getFunction(name);
    assert(declared);
    CallInst *made = builder.CreateCall(
        module.getOrInsertFunction(name, declared->getFunctionType(), declared->getAttributes()), arguments);
    // Without `zeroext`, the upper bits of a bool argument would be undefined.
    for (unsigned i = 0; i < arguments.size(); i++)
        if (declared->hasParamAttribute(i, Attribute::ZExt)) made->addParamAttr(i, Attribute::ZExt);
    return made;
}

void Instrumenter::check(Instruction &before, Value *ok, unsigned fault) {
    IRBuilder<> builder(&before);
    call(builder, "opr_check", {site("check", before), ok, builder.getInt32(fault)});
}

} // namespace opr
