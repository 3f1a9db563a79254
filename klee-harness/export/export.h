/* What the wrappers of `build --export` call, to turn an operator's texts into C's and back. */
#ifndef OP_EXPORT_H
#define OP_EXPORT_H

#include "operator.h"

/* Whether a C string could not hold the text. */
bool op_export_has_nul(op_text text);

/* A writable copy of the text, followed by this many zero bytes and no more. It is never a leak. */
char *op_export_copy(op_text text, uint32_t zeros);
void op_export_release(char *copy);

/* Puts the text, and a NUL, at the start of the result's buffer. Returns false if they do not fit. */
bool op_export_start_with(op_text text, op_text_buf *result);

/* These make a result of what a function gave back. A null pointer is SQL's NULL. A block from malloc now
   belongs to the caller, so it is no leak. */
op_status op_export_give_string(const char *string, op_text_buf *result);
op_status op_export_give_bytes(const char *bytes, uint64_t length, op_text_buf *result);

#endif
