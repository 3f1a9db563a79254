/* Keeps the floating-point environment of one call from reaching the next, or the program that makes them. */
#ifndef OPR_FLOAT_STATE_H
#define OPR_FLOAT_STATE_H

#include <fenv.h>
#include <stddef.h>

/* The instrumenter defines this in a pack that can read which exceptions have occurred. */
extern const char opr_reads_float_flags __attribute__((weak));

/* Clearing the flags takes several times as long as a division, so it is done only where it can be seen. */
static inline void opr_clear_float_flags(void) {
    if (&opr_reads_float_flags != NULL) feclearexcept(FE_ALL_EXCEPT);
}

/* The modes are the rounding, flushing to zero, and traps. */
static inline void opr_reset_float_modes(void) {
#ifdef __x86_64__
    /* fesetenv takes longer than most calls, so the control register is asked first. Whatever <fenv.h> does
       to the modes of long double, it does to this register too. */
    enum { DEFAULT_MODES = 0x1F80, FLAGS = 0x3F };
    if ((__builtin_ia32_stmxcsr() & ~FLAGS) == DEFAULT_MODES) return;
#endif
    fesetenv(FE_DFL_ENV);
}

#endif
