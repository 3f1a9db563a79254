#include "server/clock.hpp"

#include <algorithm>
#include <ctime>
#include <fstream>

namespace opr {
namespace {

// The counter is compared with the real clock after at most this many ticks, which is a few milliseconds.
constexpr uint64_t kLongestUnset = 10'000'000;
// A measured rate is trusted for only this fraction of the time over which it was measured.
constexpr uint64_t kTrustDivisor = 16;

uint64_t nanoseconds(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec);
}

bool kernel_uses_counter() {
    std::string name;
    std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> name;
    return name == "tsc";
}

} // namespace

CallClock::CallClock()
    : uses_counter_(kernel_uses_counter()), first_tick_(ticks()), first_time_(nanoseconds(CLOCK_MONOTONIC)) {}

uint64_t CallClock::set() {
    time_ = nanoseconds(CLOCK_REALTIME);
    if (!uses_counter_) return time_;
    set_at_ = ticks();
    uint64_t measured = set_at_ - first_tick_;
    __uint128_t passed = nanoseconds(CLOCK_MONOTONIC) - first_time_;
    rate_ = static_cast<uint64_t>((passed << kFraction) / std::max<uint64_t>(measured, 1));
    valid_for_ = std::min(kLongestUnset, measured / kTrustDivisor);
    return time_;
}

} // namespace opr
