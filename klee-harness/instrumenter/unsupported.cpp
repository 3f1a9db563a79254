// Names the part of C++'s library that an undefined symbol belongs to, since the symbol itself tells a user
// little.
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Regex.h>

#include "instrumenter/cxx.hpp"

using namespace llvm;

namespace opr {
namespace {

struct Feature {
    // A regular expression for its demangled symbols. The first that matches counts.
    const char *symbols;
    const char *name;
};

constexpr Feature kUnsupported[] = {
    {"std::filesystem", "<filesystem>"},
    {"regex", "<regex>"},
    {"stream|ios_base|basic_ios|filebuf|stringbuf|std::w?(cin|cout|cerr|clog)$", "iostreams"},
    {"std::locale|std::(__cxx11::)?(ctype|collate|codecvt|numpunct)|_facet", "<locale>"},
    {"thread|future|condition_variable|__once_|futex|__throw_system_error|_Sp_locker", "threads and locks"},
    {"system_error|_category", "<system_error>"},
    {"std::pmr", "<memory_resource>"},
    {"(to|from)_chars", "to_chars and from_chars of floating-point numbers"},
};

// This also takes the tables, type descriptions and thunks of the namespace's classes.
bool is_in_std(StringRef symbol) { return Regex("^_Z(T[VTISH]|T[hv][0-9n_]+)?N?K?S[tabsiod]").match(symbol); }

} // namespace

std::string why_undefined(StringRef symbol) {
    std::string name = demangle(symbol.str());
    if (!is_in_std(symbol)) return name + " is not defined";
    for (const Feature &feature : kUnsupported)
        if (Regex(feature.symbols).match(name)) return std::string("a pack cannot use ") + feature.name;
    return "a pack cannot use " + name;
}

} // namespace opr
