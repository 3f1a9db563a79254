/* What the generated opr_enter_NAME functions call before and after their operator. */
#ifndef OPR_ENTRY_H
#define OPR_ENTRY_H

#include "runtime/hooks.h"

void opr_begin(opr_frame *frame, uint64_t result_size);
void opr_add_text(const op_text *text);
void opr_add_buffer(const op_text_buf *buffer);
/* `buffer` is where a text result was meant to go. */
op_status opr_finish(uint32_t site, op_status status, uint32_t type, const opr_slot *result,
                     const uint8_t *buffer);

#endif
