// Makes a hang last. A shrunk hang is only just over the step budget, and compiled plainly it ends in a
// millisecond, which shows a DBA nothing.
//
// No run could wait for a long hang to end. So each way of growing the input is tried once, to see how much
// longer the run gets, and the best is repeated as often as that rate calls for.
#pragma once

#include "hunt/examiner.hpp"

namespace opr {

struct Prolonged {
    Input input;
    // Whether it was seen to run for kTimesBudget times the step budget.
    bool is_long;
};

constexpr uint64_t kTimesBudget = 64;

Prolonged prolong(Examiner &examiner, const Spaces &spaces, const Input &hang);

} // namespace opr
