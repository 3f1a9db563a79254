// One stand-in as an anonymized log holds it. docs/anonymized-log.md gives the layout.
#pragma once

#include <memory>
#include <vector>

#include "anonymized/diagnosis.hpp"

namespace opr::anonymized {

// What a log has a stand-in for. Only calls keep their positions; the others are numbered from 0.
enum class Holds : uint8_t { Calls, Failures, Paths };

// The fault's name, or else the status's.
const char *outcome_name(const Outcome &outcome);

// Where a byte of a text, or the whole of any other value, came from.
enum class Mark : char { Hidden, Public, Kept, Masked };

// An Argument and an Entry do not own the bytes of their Views.
struct Argument {
    Type type;
    View value, column, rule;
    View marks; // One Mark for each byte of a text; one for any other value.
};

size_t mark_count(const Argument &argument);

// What one pack did with the stand-in.
struct Behaviour {
    Outcome outcome;
    uint64_t path = 0; // Path::digest
    uint64_t decisions = 0, leaked = 0;
    Type type = OPR_BOOL; // Of the result.
    Bytes result;         // Empty unless the outcome has one.
    bool result_left_out = false;

    bool shows_result() const { return outcome.has_result() && !result_left_out; }
    static Behaviour of(Type result, const Trace &trace);
    void write(Writer &writer) const;
    static Behaviour read(Reader &reader);
};

struct Entry {
    View op;
    std::vector<Argument> arguments;
    Behaviour recorded;
    std::optional<Behaviour> reference;
    bool disagree = false;
    // Set in a log of failures, and only there. It is a pointer so that a million calls do not pay for it.
    std::shared_ptr<const Diagnosis> diagnosis{};

    Bytes serialize() const;
    // Safe on hostile input. Every value that it returns is valid for its type.
    static Entry parse(View serialized, Holds holds);
};

} // namespace opr::anonymized
