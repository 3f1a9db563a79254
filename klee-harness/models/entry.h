/* What the generated opr_enter_NAME functions call before and after their operator. */
#ifndef OPR_ENTRY_H
#define OPR_ENTRY_H

#include "runtime/hooks.h"

void opr_begin(opr_frame *frame, uint64_t result_size);
void opr_add_text(const op_text *text);
void opr_add_buffer(const op_text_buf *buffer);
/* The result's type comes with the columns of its row that matter here, so that the table need not be part of
   the bitcode that engines run. `buffer` is where a result of varying length was meant to go. */
op_status opr_finish(uint32_t site, op_status status, uint32_t type, uint32_t encoding, uint32_t meaning,
                     bool is_plain, const opr_slot *result, const uint8_t *buffer);

#endif
