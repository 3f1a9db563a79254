// Adds up what became of the calls, for the owner, and notes every way in which a call ended.
#pragma once

#include "census/group.hpp"

namespace opr {

class Fates {
public:
    explicit Fates(const Pack &pack) : pack_(pack) {}

    // The group must have all of its calls and, if it has a crowd, its verdict.
    void add(const CountedGroup &group);
    // Adds a call that could not be run as it was recorded.
    void add_unreproduced(View op, const Outcome &recorded);
    messages::CensusFigures figures() const;

private:
    struct FateKey {
        uint32_t op;
        std::array<const RuledColumn *, OPR_MAX_ARGUMENTS> columns;
        std::optional<Reason> reason; // Empty without a crowd.
        std::optional<uint8_t> argument;

        auto operator<=>(const FateKey &) const = default;
    };
    struct Counts {
        uint64_t calls = 0, footprints = 0;
    };
    struct EndingKey {
        uint32_t op;
        uint8_t status, fault;
        int8_t plain;
        uint32_t site;
        bool disagree;

        auto operator<=>(const EndingKey &) const = default;
    };

    void add_ending(uint32_t op, const Outcome &outcome, bool disagree, bool published);

    const Pack &pack_;
    std::map<FateKey, Counts> fates_;
    std::map<std::string, uint64_t> unreproduced_;
    std::map<EndingKey, bool> is_published_;
};

} // namespace opr
