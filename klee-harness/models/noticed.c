#include "noticed.h"

enum { FAULT_SHIFT = 8, SITE_SHIFT = 16 };

static uint64_t noticed; /* 0, or the fault and its site, above the byte that the status takes */

void opr_forget_noticed(void) { noticed = 0; }

__attribute__((cold)) static void note(uint32_t site, uint32_t fault, bool happened) {
    uint64_t code = (uint64_t)site << SITE_SHIFT | fault << FAULT_SHIFT;
    noticed = (uint64_t)opr_select(happened & (noticed == 0), (int64_t)code, (int64_t)noticed);
    opr_note_fault(site, fault);
}

void opr_notice(uint32_t site, uint32_t fault, bool happened) {
    if (!opr_known(!happened)) note(site, fault, happened);
}

op_status opr_pin_status(uint32_t site, op_status status) {
    return (op_status)(uint8_t)opr_pin(site, status | noticed);
}

void opr_check_apart(uint32_t site, const opr_object *to_object, const opr_object *from_object,
                     const void *to, uint64_t to_size, const void *from, uint64_t from_size) {
    if (to_object != from_object) return;
    uint64_t target = (uintptr_t)to - to_object->base, source = (uintptr_t)from - from_object->base;
    bool overlap = (target < source + from_size) & (source < target + to_size);
    opr_notice(site, OPR_OVERLAPPING_COPY, overlap & (to_size != 0) & (from_size != 0));
}
