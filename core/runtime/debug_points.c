/* What only debug.so has. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "native.h"

#define UNUSED __attribute__((unused))

/* These two are defaults for a program that loads debug.so without defining them itself. */
void opr_debug_decision(UNUSED uint32_t site, UNUSED uint64_t value, UNUSED uint64_t ordinal) {}

void opr_debug_fault(UNUSED uint32_t site, UNUSED uint8_t fault) {}

/* Shows what an operator prints. `rest` holds the arguments as x86-64 lays them out on the stack, so a
   va_list that has no registers left can read them. */
void opr_debug_print(UNUSED const void *format, UNUSED const void *rest) {
#ifdef __x86_64__
    enum { ALL_INTEGERS = 48, ALL_FLOATS = 176 };
    va_list list = {{ALL_INTEGERS, ALL_FLOATS, (void *)rest, NULL}};
    int kept = errno;
    vfprintf(stderr, format, list);
    errno = kept;
#endif
}
