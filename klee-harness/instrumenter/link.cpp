#include "instrumenter/link.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/IPO/Internalize.h>

#include <map>

using namespace llvm;

namespace opr {

void reach(const Constant *start, Reached &reached) {
    std::vector<const Value *> waiting{start};
    while (!waiting.empty()) {
        const auto *next = dyn_cast_or_null<Constant>(waiting.back());
        waiting.pop_back();
        if (!next || isa<ConstantData>(next) || !reached.insert(next).second) continue;
        append_range(waiting, next->operand_values());
        if (const auto *function = dyn_cast<Function>(next))
            for (const Instruction &instruction : instructions(*function))
                append_range(waiting, instruction.operand_values());
    }
}

namespace {

// A wrapper is in another unit than the function that it calls, which may be static.
void expose(ArrayRef<std::unique_ptr<Module>> units, StringRef symbol) {
    Function *hidden = nullptr;
    for (const auto &unit : units) {
        Function *function = unit->getFunction(symbol);
        if (!function || function->isDeclaration()) continue;
        if (!function->hasLocalLinkage()) return;
        hidden = function;
    }
    if (hidden) hidden->setLinkage(GlobalValue::ExternalLinkage);
}

// A pack is never unloaded in an orderly way, so what would run then is never needed.
void drop_destructors(Module &module) {
    for (StringRef name : {"atexit", "__cxa_atexit", "__cxa_thread_atexit"}) {
        Function *registers = module.getFunction(name);
        if (!registers) continue;
        for (User *user : make_early_inc_range(registers->users())) {
            auto *call = dyn_cast<CallInst>(user);
            if (!call || call->getCalledOperand() != registers) continue;
            if (!call->use_empty()) call->replaceAllUsesWith(Constant::getNullValue(call->getType()));
            call->eraseFromParent();
        }
    }
}

std::vector<Function *> constructors_in_order(const Module &module) {
    std::multimap<uint64_t, Function *> by_priority;
    if (const GlobalVariable *list = module.getNamedGlobal("llvm.global_ctors"))
        for (const Value *entry : list->getInitializer()->operand_values()) {
            const auto *fields = cast<Constant>(entry);
            by_priority.emplace(
                fields->getAggregateElement(0U)->getUniqueInteger().getZExtValue(),
                cast<Function>(fields->getAggregateElement(1)->stripPointerCastsAndAliases()));
        }
    std::vector<Function *> ordered;
    append_range(ordered, make_second_range(by_priority));
    return ordered;
}

// A constructor matters if it can write a variable that an operator, or one that matters, can read.
std::vector<Function *> those_that_matter(std::vector<Function *> constructors, Reached reached) {
    auto is_shared = [&](const Constant *value) {
        const auto *variable = dyn_cast<GlobalVariable>(value);
        return variable && !variable->isConstant() && reached.contains(variable);
    };
    SmallPtrSet<const Function *, 8> matter;
    size_t known = 0;
    do {
        known = matter.size();
        for (const Function *constructor : constructors) {
            Reached own;
            reach(constructor, own);
            if (any_of(own, is_shared) && matter.insert(constructor).second) reach(constructor, reached);
        }
    } while (matter.size() > known);
    erase_if(constructors, [&](const Function *constructor) { return !matter.contains(constructor); });
    return constructors;
}

void add_initialize(Module &module, ArrayRef<Function *> steps) {
    IRBuilder<> builder(module.getContext());
    Function *initialize = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                                            GlobalValue::ExternalLinkage, kInitialize, module);
    builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", initialize));
    for (Function *step : steps) {
        // The C library would pass a constructor the program's arguments and environment.
        std::vector<Value *> nothing;
        for (Type *type : step->getFunctionType()->params()) nothing.push_back(Constant::getNullValue(type));
        builder.CreateCall(step, nothing);
    }
    builder.CreateRetVoid();
}

void keep_reachable(Module &module, const LinkOrder &order) {
    std::vector<std::string> roots{"op_step_budget", "op_zeroed_memory", kInitialize.str()};
    append_range(roots, order.operators);
    append_range(roots, order.roots);
    Reached reached;
    for (const std::string &root : roots) reach(module.getNamedValue(root), reached);

    std::vector<Function *> steps = constructors_in_order(module);
    for (const std::string &name : order.initializers) {
        if (!module.getFunction(name)) fail("the initializer " + name + " is not defined");
        steps.push_back(module.getFunction(name));
    }
    steps = those_that_matter(steps, reached);
    if (!steps.empty()) add_initialize(module, steps);
    // These are the lists of constructors, of destructors, and of what is marked as used.
    for (GlobalVariable &list : make_early_inc_range(module.globals()))
        if (list.hasAppendingLinkage()) list.eraseFromParent();
    prune(module, [&](const GlobalValue &value) { return is_contained(roots, value.getName()); });
}

} // namespace

LinkOrder LinkOrder::read(StringRef path) {
    auto file = MemoryBuffer::getFile(path);
    if (!file) fail(path + ": " + file.getError().message());
    auto lists = json::parse<std::map<std::string, std::vector<std::string>>>((*file)->getBuffer());
    if (!lists) fail(path + ": " + toString(lists.takeError()));
    return {lists->at("units"),     lists->at("wrappers"), lists->at("support"),     lists->at("operators"),
            lists->at("functions"), lists->at("roots"),    lists->at("initializers")};
}

std::unique_ptr<Module> link_program(const LinkOrder &order, LLVMContext &context) {
    std::vector<std::unique_ptr<Module>> parts;
    for (const std::string &path : order.units) parts.push_back(load(path, context));
    for (const std::string &symbol : order.functions) expose(parts, symbol);
    for (const std::string &path : order.wrappers) parts.push_back(load(path, context));
    for (const std::string &path : order.support)
        for (GlobalValue &value : parts.emplace_back(load(path, context))->global_values())
            if (value.hasExternalLinkage() && !value.isDeclaration())
                value.setLinkage(GlobalValue::WeakAnyLinkage);
    if (parts.empty()) fail("the pack lists no sources");

    std::unique_ptr<Module> program = std::move(parts.front());
    for (auto &part : drop_begin(parts)) link(*program, std::move(part));
    program->setModuleIdentifier("pack");
    drop_destructors(*program);
    keep_reachable(*program, order);
    delay_error_codes(*program);
    return program;
}

void fail(const Twine &why) {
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

void prune(Module &module, const std::function<bool(const GlobalValue &)> &is_chosen) {
    // A group of definitions that the system's linker keeps or drops together would keep more than is needed.
    for (GlobalObject &object : module.global_objects()) object.setComdat(nullptr);
    internalizeModule(module, is_chosen);
    ModuleAnalysisManager none;
    GlobalDCEPass().run(module, none);
}

} // namespace opr
