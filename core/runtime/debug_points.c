/* Defaults for a program that loads debug.so without defining these itself. */
#include "native.h"

#define UNUSED __attribute__((unused))

void opr_debug_decision(UNUSED uint32_t site, UNUSED uint64_t value, UNUSED uint64_t ordinal) {}

void opr_debug_fault(UNUSED uint32_t site, UNUSED uint8_t fault) {}
