// opreplay-instrument signatures SOURCE.bc...
//     prints the operators as JSON
// opreplay-instrument instrument MODELS.bc ENTRIES.bc RUNTIME.bc PACK.bc NATIVE.bc SOURCE.bc...
//     writes PACK.bc, and NATIVE.bc (the same with the native hooks in it), and prints the sites as JSON
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/IPO/Internalize.h>

#include "instrumenter/instrumenter.hpp"

using namespace llvm;
using namespace opr;

namespace {

[[noreturn]] void fail(const Twine &why) {
    errs() << why << "\n";
    std::exit(2);
}

std::unique_ptr<Module> load(StringRef path, LLVMContext &context) {
    SMDiagnostic problem;
    std::unique_ptr<Module> module = parseIRFile(path, problem, context);
    if (!module) fail(path + ": " + problem.getMessage());
    return module;
}

void link(Module &into, std::unique_ptr<Module> part) {
    if (Linker::linkModules(into, std::move(part))) fail("the sources cannot be linked");
}

std::unique_ptr<Module> load_all(ArrayRef<const char *> paths, LLVMContext &context) {
    std::unique_ptr<Module> module = load(paths.front(), context);
    for (const char *path : paths.drop_front()) link(*module, load(path, context));
    module->setModuleIdentifier("pack");
    return module;
}

void save(Module &module, StringRef path) {
    if (verifyModule(module, &errs())) fail("the instrumented bitcode is not valid");
    std::error_code error;
    raw_fd_ostream out(path, error);
    if (!error) {
        WriteBitcodeToFile(module, out);
        out.close();
        error = out.error();
    }
    if (error) fail(path + ": " + error.message());
}

void lower_selects(Module &module) {
    Function *select = module.getFunction("opr_select");
    for (User *user : make_early_inc_range(select->users())) {
        auto *call = cast<CallInst>(user);
        call->replaceAllUsesWith(IRBuilder<>(call).CreateSelect(
            call->getArgOperand(0), call->getArgOperand(1), call->getArgOperand(2)));
        call->eraseFromParent();
    }
    select->eraseFromParent();
}

// clang marks all that it compiles unoptimized. Purity is no longer true of a function that calls hooks.
void allow_optimizing(Module &module) {
    for (Function &function : module) {
        if (function.isDeclaration()) continue;
        for (Attribute::AttrKind kind :
             {Attribute::OptimizeNone, Attribute::NoInline, Attribute::Memory, Attribute::WillReturn}) {
            function.removeFnAttr(kind);
            for (User *user : function.users())
                if (auto *call = dyn_cast<CallInst>(user)) call->removeFnAttr(kind);
        }
    }
}

json::Value instrument(Module &module, const Module &models) {
    Instrumenter instrumenter(module, models);
    // Site n is where the result of operator n is judged.
    for (const Function *function : find_operators(module)) instrumenter.site("result", *function, nullptr);
    lower_variable_arguments(instrumenter);
    prepare_externals(instrumenter);
    std::vector<Function *> functions;
    for (Function &function : module) {
        if (function.getName().starts_with("opr_"))
            refuse(function, nullptr, "names that start with opr_ are reserved: " + function.getName());
        if (!function.isDeclaration()) functions.push_back(&function);
    }
    for (Function *function : functions) {
        rewrite_calls(instrumenter, *function);
        mark_decisions(instrumenter, *function);
        zero_locals(*function);
    }
    check_bounds(instrumenter, functions);
    limit_recursion(instrumenter, functions);
    reset_globals(instrumenter);
    return json::Object{{"sites", std::move(instrumenter.sites)},
                        {"externals", std::move(instrumenter.externals)},
                        {"globals", std::move(instrumenter.globals)}};
}

void keep_only(Module &module, ArrayRef<StringRef> also) {
    internalizeModule(module, [&](const GlobalValue &value) {
        return value.getName().starts_with("opr_enter_") || is_contained(also, value.getName());
    });
}

void make_native(Module &module, std::unique_ptr<Module> runtime) {
    StripDebugInfo(module);
    link(module, std::move(runtime));
    keep_only(module, {"opr_call", "opr_interrupt"});
    for (StringRef name : {"opr_branch", "opr_check", "opr_check_read", "opr_check_write", "opr_check_escape",
                           "opr_begin", "opr_finish"})
        module.getFunction(name)->addFnAttr(Attribute::AlwaysInline);
    // So that the optimizer drops the lookups whose result no check uses.
    Function *lookup = module.getFunction("opr_lookup");
    lookup->setOnlyReadsMemory();
    lookup->setWillReturn();
}

} // namespace

int main(int count, const char **words) {
    ArrayRef<const char *> arguments(words, static_cast<size_t>(count));
    StringRef mode = count > 2 ? arguments[1] : "";
    LLVMContext context;
    if (mode == "signatures") {
        std::unique_ptr<Module> module = load_all(arguments.drop_front(2), context);
#if LLVM_VERSION_MAJOR >= 19
        module->setIsNewDbgInfoFormat(false);
#endif
        json::Array operators;
        for (const Function *function : find_operators(*module))
            operators.push_back(describe_operator(*function));
        outs() << json::Value(std::move(operators));
        return 0;
    }
    if (mode != "instrument" || count < 8) fail("usage: see `opreplay build`, which runs this program");
    std::unique_ptr<Module> module = load_all(arguments.drop_front(7), context),
                            models = load(arguments[2], context);
    outs() << instrument(*module, *models);
    link(*module, std::move(models));
    link(*module, load(arguments[3], context));
    lower_selects(*module);
    allow_optimizing(*module);
    keep_only(*module, {"opr_leaked", "op_step_budget"});
    save(*module, arguments[5]);
    make_native(*module, load(arguments[4], context));
    save(*module, arguments[6]);
}
