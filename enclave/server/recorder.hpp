#pragma once

#include <functional>

#include "log/journal.hpp"
#include "server/clock.hpp"

namespace opr {

// Keeps a journal moving: takes the times of calls, and decides when they are finished and chunks sealed.
class Recorder {
public:
    // `seal` moves the journal's chunk into the log, or throws FileError.
    Recorder(Journal &journal, std::function<void()> seal) : journal_(journal), seal_(std::move(seal)) {}

    void set_query(View text);
    // Must come before each call, and may take long. If it throws, the call must not run.
    void make_room() {
        if (journal_.full()) seal();
    }
    void expect(View value) const { journal_.expect(value); }
    void begin(View op, uint32_t op_number, std::span<KnownCiphertext> arguments, size_t largest_result);
    void answer(const Outcome &outcome, uint32_t hash, KnownCiphertext *result) {
        journal_.answer(outcome, hash, result);
    }
    // Ends the last call's time. A call that follows at once ends it too, for one look at the clock.
    void finish() {
        if (began_) finish(clock_.now());
    }

    // A little of the work that nobody waits for. False if there is none.
    bool work();
    // Seals calls that have waited long enough, if it can.
    void rest();

private:
    void finish(uint64_t now);
    void seal();

    Journal &journal_;
    std::function<void()> seal_;
    CallClock clock_;
    uint64_t began_ = 0; // Nanoseconds since 1970, until the call is finished.
};

} // namespace opr
