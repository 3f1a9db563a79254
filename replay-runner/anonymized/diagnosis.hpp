// What a log of failures says about a stand-in, beyond what it did: how that is wrong, and how it was found.
#pragma once

#include <vector>

#include "common/pack.hpp"

namespace opr::anonymized {

struct Behaviour;

enum class Symptom : uint8_t {
    Outcome, // The recorded fault, or an error status that the owner counts as a failure.
    WrongResult,
    WrongStatus,
};

// How much of a real call the search was given.
enum class Level : uint8_t { Symptom, Shape, Path };
const char *level_name(Level level);

// An oracle's opinion. The result has the type of the recorded behaviour's, and is empty unless the status
// is ok.
struct Expected {
    uint8_t status;
    View result;
};

// It does not own the bytes of its Views.
struct Diagnosis {
    Symptom symptom = Symptom::Outcome;
    Level level = Level::Symptom;
    std::optional<Expected> expected;
    // Each with its length in front. They stay so, because a hostile file could hold millions of them.
    View packed_statements;

    std::vector<View> statements() const;
    // As `show` spells it.
    const char *symptom_name(const Behaviour &recorded) const;
    bool is_shown_by(const Behaviour &recorded) const;
    // Whether a pack that behaves so `now` has no fault, and gives what is expected. Where nothing is, it
    // must only have stopped giving the status that was counted as a failure.
    bool is_mended_by(const Behaviour &now, const Behaviour &recorded) const;

    void write(Writer &writer) const;
    // Safe on hostile input.
    static Diagnosis read(Reader &reader, const Behaviour &recorded);
};

} // namespace opr::anonymized
