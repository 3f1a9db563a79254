// Lets a call that gdb records compute what it computes anywhere else.
//
// gdb cannot record AVX instructions, so it has the C library avoid them. That takes FMA from functions such
// as pow, whose last digit may then change. So the debuggee defines those functions itself. In a rehearsal,
// which runs outside gdb, they note the C library's results, and in the recording they return the notes.
#pragma once

#include "common/wire.hpp"

namespace opr::runner {

void start_noting_math();
Bytes noted_math();
void answer_math_from(Bytes notes);

} // namespace opr::runner
