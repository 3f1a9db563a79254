#include "feedback/compiled.hpp"

#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/IPO/Internalize.h>

#include "runtime/budget.h"

namespace opr {
namespace {

[[noreturn]] void refuse(const std::string &why) {
    throw BadInput("cannot use the pack's bitcode: " + why, "make it again with `opreplay build`");
}

template <class T> T checked(llvm::Expected<T> result) {
    if (!result) refuse(llvm::toString(result.takeError()));
    return std::move(*result);
}

// Drops all that the named globals do not need, and perhaps optimizes the rest.
void keep_only(llvm::Module &module, std::initializer_list<llvm::StringRef> names, bool optimize) {
    llvm::internalizeModule(
        module, [&](const llvm::GlobalValue &value) { return llvm::is_contained(names, value.getName()); });
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager components;
    llvm::ModuleAnalysisManager modules;
    llvm::PassBuilder builder;
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
    if (optimize)
        builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O1).run(module, modules);
    else
        llvm::GlobalDCEPass().run(module, modules);
}

void watch_decisions(llvm::Module &module, void (*on_decision)(uint32_t, uint64_t)) {
    for (const char *name : {"opr_branch", "opr_pin"}) {
        llvm::Function &hook = *module.getFunction(name);
        llvm::IRBuilder<> builder(&*hook.getEntryBlock().getFirstInsertionPt());
        call_hook(builder, on_decision,
                  {hook.getArg(0), builder.CreateZExt(hook.getArg(1), builder.getInt64Ty())});
    }
}

// The runtime reads the pack's tables and its step budget from globals. Here those are the caller's own.
void place_global(llvm::Module &module, const char *name, const void *at) {
    llvm::GlobalVariable *global = module.getGlobalVariable(name, true);
    llvm::IRBuilder<> builder(module.getContext());
    global->replaceAllUsesWith(
        builder.CreateIntToPtr(builder.getInt64(reinterpret_cast<uintptr_t>(at)), builder.getPtrTy()));
    global->eraseFromParent();
}

std::unique_ptr<llvm::orc::LLJIT> start_compiler(bool optimize) {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    // No features of this machine's processor are named, as in operators.so.
    llvm::orc::JITTargetMachineBuilder machine(
        checked(llvm::orc::JITTargetMachineBuilder::detectHost()).getTargetTriple());
    machine.setRelocationModel(llvm::Reloc::PIC_);
    if (!optimize) machine.setCodeGenOptLevel(*llvm::CodeGenOpt::getLevel(0));
    auto compiler = checked(llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(machine).create());
    compiler->getMainJITDylib().addGenerator(
        checked(llvm::orc::DynamicLibrarySearchGenerator::GetForCurrentProcess(
            compiler->getDataLayout().getGlobalPrefix())));
    return compiler;
}

} // namespace

std::unique_ptr<llvm::Module> load_bitcode(const std::string &path, llvm::LLVMContext &context) {
    llvm::SMDiagnostic problem;
    std::unique_ptr<llvm::Module> module = llvm::parseIRFile(path, problem, context);
    if (!module) refuse(path + ": " + problem.getMessage().str());
    return module;
}

CompiledOperator::CompiledOperator(const Pack &pack, uint32_t op, const std::string &runtime,
                                   const Additions &additions)
    : signature_(pack.operators()[op]), own_budget_(OPR_BASE_BUDGET) {
    std::string entry = std::string("opr_enter_") + signature_.name;
    auto context = std::make_unique<llvm::LLVMContext>();
    std::unique_ptr<llvm::Module> module = load_bitcode(pack.folder() + "/pack.bc", *context);
    if (llvm::GlobalVariable *own = module->getGlobalVariable("op_step_budget"))
        own_budget_ = own->getInitializer()->getUniqueInteger().getZExtValue();
    bool reads_float_flags = module->getGlobalVariable("opr_reads_float_flags");
    keep_only(*module, {entry, "opr_leaked", "op_step_budget"}, false);

    additions.to_operator(*module);
    llvm::StripDebugInfo(*module);
    if (llvm::Linker::linkModules(*module, load_bitcode(runtime, *context)))
        refuse("the runtime does not link");
    watch_decisions(*module, additions.on_decision);
    if (additions.to_runtime) additions.to_runtime(*module);
    place_global(*module, "opr_operators", &signature_);
    place_global(*module, "opr_entries", &entry_);
    place_global(*module, "op_step_budget", &budget_);
    // The runtime asks only whether this one has an address.
    place_global(*module, "opr_reads_float_flags", reads_float_flags ? this : nullptr);
    keep_only(*module, {entry, "opr_call", "opr_interrupt"}, additions.optimize);

    compiler_ = start_compiler(additions.optimize);
    if (llvm::Error error = compiler_->addIRModule({std::move(module), std::move(context)}))
        refuse(llvm::toString(std::move(error)));
    auto address = [&](const std::string &name) { return checked(compiler_->lookup(name)); };
    entry_ = address(entry).toPtr<void *>();
    interface_ = {OPR_ABI_VERSION,
                  pack.digest().data(),
                  pack.build().data(),
                  1,
                  &signature_,
                  address("opr_call").toPtr<decltype(interface_.call)>(),
                  address("opr_interrupt").toPtr<decltype(interface_.interrupt)>()};
    pack_.emplace(&interface_);
}

CompiledOperator::~CompiledOperator() = default;

uint64_t CompiledOperator::step_budget() const {
    return std::min<uint64_t>(own_budget_, OPR_LARGEST_BASE_BUDGET);
}

Trace CompiledOperator::call(std::span<const View> arguments, uint64_t budget) {
    budget_ = budget;
    return pack_->call(0, arguments);
}

} // namespace opr
