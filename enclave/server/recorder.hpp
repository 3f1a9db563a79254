#pragma once

#include <functional>

#include "log/journal.hpp"

namespace opr {

// Keeps a journal moving: decides when calls are settled and chunks sealed, and takes their times.
class Recorder {
public:
    // `seal` moves the journal's chunk into the log, or throws FileError.
    Recorder(Journal &journal, std::function<void()> seal) : journal_(journal), seal_(std::move(seal)) {}

    void set_query(View text);
    // Must come before each call, and may take long. If it throws, the call must not run.
    void make_room() {
        if (journal_.crowded()) drain();
    }
    void begin(View op, uint32_t op_number, std::span<const View> arguments, size_t largest_result);
    void answer(const Outcome &outcome, uint32_t hash, View result) {
        journal_.answer(outcome, hash, result);
    }
    // Ends the last call's time. A call that follows at once ends it too, for one look at the clock.
    void stop_clock();

    // A little of the work that nobody waits for. False if there is none, or it cannot be done now.
    bool work();
    // Seals calls that have waited long enough, if it can.
    void rest();
    void drain();

private:
    uint64_t read_clock();

    Journal &journal_;
    std::function<void()> seal_;
    uint64_t began_ = 0; // Nanoseconds since 1970, while a call's time runs.
};

} // namespace opr
