// One stand-in as an anonymized log holds it. docs/anonymized-log.md gives the layout.
#pragma once

#include <vector>

#include "common/pack.hpp"

namespace opr::anonymized {

// Where a byte of a text, or the whole of any other value, came from.
enum class Mark : char { Hidden, Public, Kept, Masked };

// These structures do not own their bytes.
struct Argument {
    Type type;
    View value, column, rule;
    View marks; // One Mark for each byte of a text; one for any other value.
};

// What one pack did with the stand-in.
struct Behaviour {
    Outcome outcome;
    uint64_t path = 0; // Path::digest
    uint64_t decisions = 0;

    static Behaviour of(const Trace &trace) {
        return {trace.outcome, trace.path.digest(), trace.path.decisions};
    }
};

struct Entry {
    View op;
    std::vector<Argument> arguments;
    Behaviour recorded;
    std::optional<Behaviour> reference;
    bool disagree = false;

    Bytes serialize() const;
    // Safe on hostile input. Every value that it returns is valid for its type.
    static Entry parse(View serialized);
};

} // namespace opr::anonymized
