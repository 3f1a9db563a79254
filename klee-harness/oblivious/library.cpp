#include "oblivious/library.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Intrinsics.h>

using namespace llvm;

namespace opr::oblivious {
namespace {

// Each is a few instructions, or has a model without branches in models/characters.c.
constexpr StringRef kArithmetic[] = {
    "sadd",      "uadd",       "ssub",    "usub",     "smul",    "umul",    "abs",     "labs",
    "llabs",     "smin",       "smax",    "umin",     "umax",    "ctlz",    "cttz",    "ctpop",
    "bswap",     "bitreverse", "fshl",    "fshr",     "expect",  "assume",  "is",      "fabs",
    "sqrt",      "copysign",   "floor",   "ceil",     "trunc",   "rint",    "isalnum", "isalpha",
    "nearbyint", "isascii",    "isblank", "iscntrl",  "isdigit", "isgraph", "islower", "isprint",
    "ispunct",   "isspace",    "isupper", "isxdigit", "tolower", "toupper"};

constexpr StringRef kSearches[] = {"memcmp",  "bcmp",        "memchr",     "memrchr", "memmem",  "strlen",
                                   "strnlen", "strcmp",      "strncmp",    "strchr",  "strrchr", "strstr",
                                   "strspn",  "strncasecmp", "strcasecmp", "strcspn", "strpbrk"};

// Each has a twin for float and one for long double, as sinf and sinl.
constexpr StringRef kMathematics[] = {
    "acos",      "acosh",     "asin",  "asinh", "atan",      "atan2",  "atanh",   "cbrt",
    "ceil",      "copysign",  "cos",   "cosh",  "erf",       "erfc",   "exp",     "exp10",
    "exp2",      "expm1",     "fabs",  "fdim",  "floor",     "fma",    "fmax",    "fmin",
    "fmod",      "fmuladd",   "hypot", "ilogb", "ldexp",     "llrint", "llround", "log",
    "log10",     "log1p",     "log2",  "logb",  "lrint",     "lround", "maxnum",  "minnum",
    "nearbyint", "nextafter", "pow",   "powi",  "remainder", "rint",   "round",   "scalbn",
    "sin",       "sinh",      "sqrt",  "tan",   "tanh",      "tgamma", "trunc"};

bool is_mathematics(StringRef name) {
    bool may_be_twin = name.ends_with("f") || name.ends_with("l");
    return is_contained(kMathematics, name) || (may_be_twin && is_contained(kMathematics, name.drop_back()));
}

Role role_by_name(StringRef name) {
    if (is_contained(kArithmetic, name)) return Role::Arithmetic;
    if (is_mathematics(name)) return Role::Mathematics;
    if (is_contained(kSearches, name)) return Role::Search;
    return StringSwitch<Role>(name)
        .Cases("malloc", "calloc", "operator new(unsigned long)", "operator new[](unsigned long)",
               Role::Allocate)
        .Case("__cxa_allocate_exception", Role::Allocate)
        .Case("free", Role::Free)
        .Cases("stacksave", "stackrestore", "lifetime", Role::Nothing)
        .StartsWith("operator delete", Role::Free)
        .Cases("memcpy", "memmove", Role::Copy)
        .Case("memset", Role::Fill)
        .Cases("abort", "exit", "_exit", "_Exit", "trap", "__assert_fail", "op_assertion_failed", Role::Fault)
        .StartsWith("__ubsan_handle_", Role::Fault)
        // A function that catches is not looked into, so nothing catches these.
        .Case("__cxa_throw", Role::Fault)
        .StartsWith("std::__throw_", Role::Fault)
        .Case("op_status_of_sqlstate", Role::Search)
        .Case("op_raise", Role::Raise)
        .Case("opr_secret_bytes", Role::SecretBytes)
        .Case("opr_public_number", Role::PublicNumber)
        .Case("opr_outcome", Role::Outcome)
        .Default(Role::Other);
}

} // namespace

std::string name_of(const Function &function) {
    StringRef name = function.getName();
    return name.consume_front("llvm.") ? name.split('.').first.str() : demangle(name.str());
}

Role role_of(const CallBase &call) {
    const Function *callee = call.getCalledFunction();
    if (!callee || !callee->isDeclaration()) return Role::Other;
    if (callee->getIntrinsicID() == Intrinsic::experimental_noalias_scope_decl) return Role::Nothing;
    return role_by_name(name_of(*callee));
}

bool has_role(const Instruction &instruction, Role role) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    return call && role_of(*call) == role;
}

bool ends_the_call(const Instruction &instruction) {
    return has_role(instruction, Role::Fault) || has_role(instruction, Role::Raise);
}

} // namespace opr::oblivious
