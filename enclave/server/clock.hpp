// The time of day, for each recorded call. clock_gettime waits for all earlier instructions and then takes as
// long as a small operator. So where the kernel itself trusts the CPU's counter, that is read, and it is set
// by the real clock every few milliseconds.
#pragma once

#include <cstdint>

namespace opr {

class CallClock {
public:
    CallClock();

    // Nanoseconds since 1970. Like the real clock, it can go back.
    uint64_t now() {
        uint64_t passed = ticks() - set_at_;
        return passed < valid_for_ ? time_ + (passed * rate_ >> kFraction) : set();
    }

private:
    static constexpr unsigned kFraction = 32;

    static uint64_t ticks() {
#if defined(__x86_64__)
        return __builtin_ia32_rdtsc();
#else
        return 0;
#endif
    }
    uint64_t set();

    bool uses_counter_;
    uint64_t first_tick_, first_time_;
    // When the real clock was last read, in ticks and in nanoseconds, and for how many ticks that holds.
    uint64_t set_at_ = 0, time_ = 0, valid_for_ = 0;
    uint64_t rate_ = 0; // Nanoseconds a tick, with kFraction more bits.
};

} // namespace opr
