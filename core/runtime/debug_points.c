/* Defaults for a program that loads debug.so without defining these itself. */
#include "native.h"

void opr_debug_decision(uint32_t site, uint64_t value, uint64_t ordinal) {
    (void)site, (void)value, (void)ordinal;
}

void opr_debug_fault(uint32_t site, uint8_t fault) { (void)site, (void)fault; }
