// opreplay-instrument inspect USERS.bc
//     says why bitcode that a user compiled cannot be used, or prints what it is like, as JSON
// opreplay-instrument import|import-checked USERS.bc UNIT.bc
//     makes a unit of such bitcode (see foreign.hpp), without or with checks of its arithmetic
// opreplay-instrument describe UNIT.bc...
//     prints the functions that the units define, as JSON
// opreplay-instrument link ORDER.json PROGRAM.bc
//     writes the linked program (see link.hpp) with no checks of ours, for AddressSanitizer
// opreplay-instrument instrument ORDER.json MODELS.bc ENTRIES.bc RUNTIME.bc PACK.bc NATIVE.bc
//     prints the sites and the refusals as JSON; if there is no refusal, it also writes PACK.bc, and
//     NATIVE.bc, which is the same with the native hooks in it
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/IPO/Internalize.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "instrumenter/cxx.hpp"
#include "instrumenter/foreign.hpp"
#include "instrumenter/instrumenter.hpp"
#include "instrumenter/library.hpp"
#include "instrumenter/library_uses.hpp"
#include "instrumenter/link.hpp"
#include "instrumenter/start_state.hpp"

using namespace llvm;
using namespace opr;

namespace {

// The priority of a constructor that names none. AddressSanitizer's own comes earlier.
constexpr int kLastPriority = 65535;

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

// For models/reachable.c.
void list_roots(Module &module) {
    IRBuilder<> builder(module.getContext());
    StructType *row = StructType::get(builder.getPtrTy(), builder.getInt64Ty());
    std::vector<Constant *> rows;
    for (GlobalVariable &global : module.globals()) {
        if (!global.hasInitializer() || global.isConstant() || global.getName().starts_with("opr.")) continue;
        uint64_t size = module.getDataLayout().getTypeAllocSize(global.getValueType());
        if (size > 0) rows.push_back(ConstantStruct::get(row, &global, builder.getInt64(size)));
    }
    rows.push_back(Constant::getNullValue(row));
    Constant *content = ConstantArray::get(ArrayType::get(row, rows.size()), rows);
    auto *table = new GlobalVariable(module, content->getType(), true, GlobalValue::PrivateLinkage, content,
                                     "opr.roots");
    new GlobalVariable(module, builder.getPtrTy(), true, GlobalValue::ExternalLinkage, table, "opr_roots");
}

json::Object instrument(Module &module, const Module &models, const LinkOrder &order) {
    Instrumenter instrumenter(module, models);
    // Site n is where the result of operator n is judged.
    for (auto [symbol, behind] : zip(order.operators, order.functions)) {
        const Function *function = module.getFunction(behind);
        instrumenter.site("result", function ? *function : *module.getFunction(symbol), nullptr);
    }
    hide_library(module);
    prepare_cxx(instrumenter);
    lower_variable_arguments(instrumenter);
    define_library_data(module, models);
    prepare_externals(instrumenter);
    std::vector<Function *> functions;
    for (Function &function : module) {
        if (function.getName().starts_with("opr_"))
            refuse(function, nullptr, "names that start with opr_ are reserved: " + function.getName());
        if (!function.isDeclaration()) functions.push_back(&function);
    }
    mark_rounds(instrumenter, functions);
    for (Function *function : functions) {
        rewrite_calls(instrumenter, *function);
        mark_decisions(instrumenter, *function);
        zero_locals(*function);
    }
    check_bounds(instrumenter, functions, order.operators);
    finish_cxx(instrumenter);
    if (has_cxx(module) || !order.wrappers.empty()) list_roots(module);
    limit_recursion(instrumenter, functions);
    refuse_undefined(module, models);
    json::Array library_uses = describe_library_uses(module, order.operators);
    reset_globals(instrumenter);
    for (Function *function : functions) note_unmodelled(instrumenter, *function);
    blame_callers(instrumenter, order.operators);
    return json::Object{{"sites", std::move(instrumenter.sites)},
                        {"externals", std::move(instrumenter.externals)},
                        {"library_uses", std::move(library_uses)},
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
    shield_floats(module);
    for (StringRef name :
         {"opr_branch", "opr_check", "opr_check_read", "opr_check_writable", "opr_check_escape",
          "opr_load_unset", "opr_store_unset", "opr_begin", "opr_finish"})
        module.getFunction(name)->addFnAttr(Attribute::AlwaysInline);
    // Assigning a struct comes here with a constant size, which is worth keeping.
    for (StringRef name : {"opr_model_memcpy", "opr_model_memmove"})
        module.getFunction(name)->addFnAttr(Attribute::AlwaysInline);
    // So that the optimizer drops the lookups whose result no check uses.
    Function *lookup = module.getFunction("opr_lookup");
    lookup->setOnlyReadsMemory();
    lookup->setWillReturn();
}

void inspect_bitcode(StringRef path, LLVMContext &context) {
    std::unique_ptr<Module> module = load_foreign(path, context);
    outs() << json::Value(
        json::Object{{"has_types", has_types(*module)}, {"is_optimized", is_optimized(*module)}});
}

void import_bitcode(StringRef from, StringRef to, bool with_checks, LLVMContext &context) {
    std::unique_ptr<Module> module = load_foreign(from, context);
    normalize(*module);
    if (with_checks) check_arithmetic(*module);
    save(*module, to);
}

void describe_units(ArrayRef<const char *> paths, LLVMContext &context) {
    json::Array functions;
    for (const char *path : paths) {
        std::unique_ptr<Module> unit = load(path, context);
        if (!has_types(*unit)) continue;
#if LLVM_VERSION_MAJOR >= 19
        unit->setIsNewDbgInfoFormat(false);
#endif
        // C++ has many inline functions, and each unit that uses one has a copy.
        for (const Function &function : *unit)
            if (!function.isDeclarationForLinker() && !function.hasLinkOnceLinkage() &&
                function.getSubprogram())
                functions.push_back(describe_function(function));
    }
    outs() << json::Value(std::move(functions));
}

void write_plain(const LinkOrder &order, StringRef path, LLVMContext &context) {
    std::unique_ptr<Module> module = link_program(order, context);
    // A unit that came as bitcode was not compiled with the sanitizers' flags.
    for (Function &function : *module)
        if (!function.isDeclaration()) function.addFnAttr(Attribute::SanitizeAddress);
    if (Function *initialize = module->getFunction(kInitialize))
        appendToGlobalCtors(*module, initialize, kLastPriority);
    save(*module, path);
}

struct PackPaths {
    StringRef models, entries, runtime, pack, native;
};

void write_pack(const LinkOrder &order, const PackPaths &paths, LLVMContext &context) {
    std::unique_ptr<Module> module = link_program(order, context), models = load(paths.models, context);
    json::Object found = instrument(*module, *models, order);
    if (!has_refused()) {
        prepare_for_models(*module, *models);
        link(*module, std::move(models));
        link(*module, load(paths.entries, context));
        lower_selects(*module);
        allow_optimizing(*module);
        json::Object initialization = store_start_state(*module, *found.getArray("sites"));
        found["initialization"] = std::move(initialization);
    }
    if (!has_refused()) {
        keep_only(*module, {"opr_leaked", "op_step_budget", "opr_debug_print", "opr_reads_float_flags"});
        save(*module, paths.pack);
        make_native(*module, load(paths.runtime, context));
        save(*module, paths.native);
    }
    found["refusals"] = describe_refusals(order.operators);
    outs() << json::Value(std::move(found));
}

} // namespace

int main(int count, const char **words) {
    StringRef mode = count > 2 ? words[1] : "";
    LLVMContext context;
    if (mode == "describe")
        describe_units({words + 2, words + count}, context);
    else if (mode == "inspect")
        inspect_bitcode(words[2], context);
    else if ((mode == "import" || mode == "import-checked") && count == 4)
        import_bitcode(words[2], words[3], mode == "import-checked", context);
    else if (mode == "link" && count == 4)
        write_plain(LinkOrder::read(words[2]), words[3], context);
    else if (mode == "instrument" && count == 8)
        write_pack(LinkOrder::read(words[2]), {words[3], words[4], words[5], words[6], words[7]}, context);
    else
        fail("usage: see `opreplay build`, which runs this program");
}
