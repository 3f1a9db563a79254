/* What the native runtime shares with the tables that `build` generates for a pack. */
#ifndef OPR_NATIVE_H
#define OPR_NATIVE_H

#include "hooks.h"

extern const opr_signature opr_operators[];
extern opr_entry *const opr_entries[];

const opr_trace *opr_call(uint32_t op, const opr_bytes *arguments);
void opr_interrupt(uint8_t fault);

uint64_t opr_leaked(uint32_t *site);
void opr_debug_decision(uint32_t site, uint64_t value, uint64_t ordinal);
void opr_debug_fault(uint32_t site, uint8_t fault);
void opr_debug_print(const void *format, const void *rest);

#endif
