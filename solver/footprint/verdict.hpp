// The solver's answer to a footprint.
#pragma once

#include <bitset>

#include "footprint/footprint.hpp"

namespace opr {

enum class Reason : uint8_t {
    Released,
    TooFewCandidates,
    SpanTooNarrow,
    TooManyPinned,
    TooManyBits,
    MaskConflict,
    NoModel,
    Unsolved,
    NotVerified,
    NotReproduced,
    TooFewPlausible,
    NotListed,
    RelationKept,
    OutOfWork,
};

enum class Method : uint8_t { None, Search, ByteSets, Smt };
enum class EngineUsed : uint8_t { None, Embedded, Klee };
// A bound never understates what is revealed.
enum class Precision : uint8_t { Exact, Bound, Estimate };

constexpr size_t kPicturedBytes = 128;

// What a released call gives away about one argument.
struct Figure {
    float rule_bits = 0, path_bits = 0;
    float candidate_bits = 0; // log2 of the candidates that are left.
    Precision precision = Precision::Exact;
    std::bitset<kPicturedBytes> pinned;
    Relation relation = Relation::None;
};

// Of a withheld call it holds no value at all: there, a value on the path may be the secret itself.
struct Verdict {
    Reason reason = Reason::Released;
    Method method = Method::None;
    EngineUsed engine = EngineUsed::None;
    // Withheld.
    std::optional<uint8_t> argument;
    bool of_mask = false; // Whether the release check passed, and it was that argument's mask that failed.
    std::vector<uint32_t> sites; // A site of the reference pack has kReferenceSite set.
    std::string detail;
    // Released.
    StandIn stand_in;
    std::vector<Figure> figures;

    static constexpr uint32_t kReferenceSite = 1u << 31;

    static Verdict withheld(Reason why, std::optional<uint8_t> argument = {}, std::string detail = "",
                            std::vector<uint32_t> sites = {});
    bool released() const { return reason == Reason::Released; }
    Bytes serialize() const;
    static Verdict parse(View bytes);
};

} // namespace opr
