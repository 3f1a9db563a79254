#include "instrumenter/c_library.hpp"

#include <llvm/IR/IRBuilder.h>

#include <cctype>
#include <map>
#include <set>

using namespace llvm;

namespace opr {
namespace {

// The same function under another name, given 64-bit longs and the C locale.
const std::map<StringRef, StringRef> kSynonyms = {
    {"atoll", "atol"},        {"strtoll", "strtol"},       {"strtoq", "strtol"},
    {"strtoimax", "strtol"},  {"strtoull", "strtoul"},     {"strtouq", "strtoul"},
    {"strtoumax", "strtoul"}, {"imaxabs", "labs"},         {"lldiv", "ldiv"},
    {"imaxdiv", "ldiv"},      {"index", "strchr"},         {"rindex", "strrchr"},
    {"strcoll", "strcmp"},    {"explicit_bzero", "bzero"}, {"memalign", "aligned_alloc"},
    {"ntohl", "htonl"},       {"ntohs", "htons"},          {"putc", "fputc"},
    {"getc", "fgetc"},
};

const std::set<StringRef> kClocks = {
    "time",      "clock",   "times",    "ftime",       "gettimeofday", "clock_gettime", "timespec_get",
    "getrusage", "sysinfo", "adjtimex", "ntp_gettime", "ntp_gettimex", "getitimer",     "timer_gettime"};
const StringRef kClockPrefixes[] = {
    "llvm.readcyclecounter", "llvm.readsteadycounter", "llvm.x86.rdtsc", "llvm.x86.rdpmc", "llvm.x86.rdpru",
    // The clocks of std::chrono.
    "_ZNSt6chrono3_V212system_clock3now", "_ZNSt6chrono3_V212steady_clock3now"};

const std::set<StringRef> kRandom = {
    "rand",      "random",     "drand48",    "lrand48",        "mrand48",
    "getrandom", "getentropy", "arc4random", "arc4random_buf", "arc4random_uniform"};
const StringRef kRandomPrefixes[] = {"llvm.x86.rdrand", "llvm.x86.rdseed", "_ZNSt13random_device"};

const StringRef kReadFloatFlags[] = {"fetestexcept",        "fegetexceptflag", "fegetenv",
                                     "feholdexcept",        "feupdateenv",     "feenableexcept",
                                     "llvm.x86.sse.stmxcsr"};

bool starts_with_any(StringRef name, ArrayRef<StringRef> prefixes) {
    return any_of(prefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
}

GlobalVariable *add_constant(Module &module, Constant *value, const Twine &name) {
    return new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value, name);
}

// The models of printing ignore their stream, and an engine could not read it from the C library's variable.
void drop_stream(Module &module, const Module &models, StringRef name) {
    GlobalVariable *stream = module.getGlobalVariable(name);
    if (!stream || !stream->isDeclaration()) return;
    auto is_modelled = [&](const User *user) {
        const auto *call = dyn_cast<CallBase>(user);
        const Function *callee = call ? call->getCalledFunction() : nullptr;
        return callee && callee->isDeclaration() && find_model(models, callee->getName());
    };
    for (User *user : make_early_inc_range(stream->users())) {
        auto *load = dyn_cast<LoadInst>(user);
        if (!load || !all_of(load->users(), is_modelled)) continue;
        load->replaceAllUsesWith(Constant::getNullValue(load->getType()));
        load->eraseFromParent();
    }
}

// Bitcode that was compiled elsewhere has isalpha(c) as (*__ctype_b_loc())[c] & mask. The table is this
// program's own, which never leaves the C locale.
template <class Entry> void define_table(Module &module, StringRef name, const Entry *entries) {
    constexpr int kBelowZero = 128, kEntries = 384;
    Function *function = module.getFunction(name);
    if (!function || !function->isDeclaration()) return;
    IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", function));
    Constant *content = ConstantDataArray::get(module.getContext(), ArrayRef(entries - kBelowZero, kEntries));
    Value *zero = builder.CreateConstGEP2_64(content->getType(), add_constant(module, content, "opr.ctype"),
                                             0, kBelowZero);
    builder.CreateRet(add_constant(module, cast<Constant>(zero), "opr.ctype"));
    function->setLinkage(GlobalValue::InternalLinkage);
}

StringRef plain_name(StringRef function) {
    // glibc's headers choose these by the version of the language.
    function.consume_front("__isoc99_");
    function.consume_front("__isoc23_");
    function.consume_back("_unlocked");
    auto synonym = kSynonyms.find(function);
    return synonym == kSynonyms.end() ? function : synonym->second;
}

} // namespace

const Function *find_model(const Module &models, StringRef function) {
    return models.getFunction(("opr_model_" + plain_name(function)).str());
}

const char *why_forbidden(StringRef function) {
    if (kClocks.count(function) || starts_with_any(function, kClockPrefixes) || kRandom.count(function) ||
        starts_with_any(function, kRandomPrefixes))
        return "would make a call depend on more than its arguments";
    return nullptr;
}

void define_library_data(Module &module, const Module &models) {
    drop_stream(module, models, "stdin");
    drop_stream(module, models, "stdout");
    drop_stream(module, models, "stderr");
    define_table(module, "__ctype_b_loc", *__ctype_b_loc());
    define_table(module, "__ctype_tolower_loc", *__ctype_tolower_loc());
    define_table(module, "__ctype_toupper_loc", *__ctype_toupper_loc());
    if (any_of(kReadFloatFlags, [&](StringRef name) { return module.getFunction(name); })) {
        Constant *marker = ConstantInt::get(Type::getInt8Ty(module.getContext()), 1);
        add_constant(module, marker, "opr_reads_float_flags")->setLinkage(GlobalValue::ExternalLinkage);
    }
}

void prepare_for_models(Module &operators, Module &models) {
    // The model of snprintf calls the real one, whose type is not the one that variadic.cpp has given it.
    for (Function &function : make_early_inc_range(operators))
        if (function.isDeclaration() && function.use_empty()) function.eraseFromParent();
    for (Function &function : models) {
        if (function.isDeclaration() || !function.hasHiddenVisibility()) continue;
        function.setLinkage(GlobalValue::LinkOnceODRLinkage);
    }
}

} // namespace opr
