// Dates are days since 2000, and timestamps microseconds.
#pragma once

#include "common/value.hpp"

namespace opr {

constexpr int64_t kMicrosecondsASecond = 1'000'000, kSecondsADay = 86'400;
constexpr int64_t kMicrosecondsADay = kSecondsADay * kMicrosecondsASecond;
constexpr int64_t kDaysInACentury = 36'525;

} // namespace opr
