// The contract of both engines: follow one recorded path through a pack's bitcode and return its
// constraints. Neither explores, and neither is given a secret.
#pragma once

#include <memory>
#include <variant>

#include "common/pack.hpp"
#include "terms/terms.hpp"

namespace opr {

// An argument or a result.
//   text      one 8-bit term for each byte
//   decimal   the 128-bit coefficient, then the 32-bit scale
//   others    one term as wide as the encoding
// In an argument each term is a variable or a constant. A text result starts with its 32-bit length, and
// its bytes beyond those listed are zero.
using Symbolic = std::vector<Term>;

struct Constraint {
    Term holds; // Never a constant.
    uint32_t site;
};

struct Followed {
    // In the order of the path. They include the status and a plaintext result, which the path pins.
    std::vector<Constraint> constraints;
    Symbolic result;    // Empty unless it was asked for and the operator returned OP_OK.
    const char *engine; // Which one served: "embedded" or "klee".
};

// The arguments' lengths or constants contradict the path at this site.
struct Contradiction {
    uint32_t site;
};

// The path cannot be followed exactly, as in "no model for pow". The reason holds no value.
struct NotModelled {
    std::string reason;
    uint32_t site;
    // What the engine could still tell. Every input that takes the path meets these, but others may too.
    std::vector<Constraint> kept{};
    bool is_too_large = false; // Whether it was a limit of the engine, and no lack of a model.
};

using Following = std::variant<Followed, Contradiction, NotModelled>;

// What a native run of a path does without taking decisions.
struct SilentWork {
    uint64_t bytes = 0;       // Copied or filled.
    uint64_t calls = 0;       // Of functions that have no model, and take only numbers.
    uint64_t conversions = 0; // Calls of those that take a pointer, as to print or parse a float.
};

class Engine {
public:
    virtual ~Engine() = default;
    // The answer depends on the arguments alone, never on what was followed before.
    virtual Following follow(Terms &terms, uint32_t op, std::span<const Symbolic> arguments, const Path &path,
                             const Outcome &outcome, bool want_result) = 0;
    // How many jumps and accesses the last follow() took. An engine that cannot count them says 0.
    virtual uint64_t steps() const { return 0; }
    // The same for its silent work, which is an estimate if the path was not followed to its end.
    virtual SilentWork silent_work() const { return {}; }
};

// `klee` is the path of KLEE's executable, or empty for the embedded engine.
std::unique_ptr<Engine> open_engine(const Pack &pack, const std::string &klee);

} // namespace opr
