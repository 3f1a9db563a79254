/* Keeps the floating-point environment of one call from reaching the next, or the program that makes the
   calls: the rounding mode, flushing to zero, traps, and the flags that say which exceptions have occurred.
 */
#ifndef OPR_FLOAT_STATE_H
#define OPR_FLOAT_STATE_H

#include <fenv.h>

#ifdef __x86_64__

/* Here fesetenv takes longer than most calls, so the control register is asked first. Whatever <fenv.h> does
   to the modes of long double, it does to this register too. */
enum { OPR_DEFAULT_MXCSR = 0x1F80, OPR_MXCSR_FLAGS = 0x3F };

static inline void opr_reset_float_modes(void) {
    if ((__builtin_ia32_stmxcsr() & ~OPR_MXCSR_FLAGS) != OPR_DEFAULT_MXCSR) fesetenv(FE_DFL_ENV);
}

static inline void opr_reset_float_state(void) {
    __builtin_ia32_ldmxcsr(OPR_DEFAULT_MXCSR);
    if (fetestexcept(FE_ALL_EXCEPT) != 0) fesetenv(FE_DFL_ENV);
}

#else

static inline void opr_reset_float_modes(void) { fesetenv(FE_DFL_ENV); }
static inline void opr_reset_float_state(void) { fesetenv(FE_DFL_ENV); }

#endif

#endif
