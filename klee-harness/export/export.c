#include "export.h"

#include <stdlib.h>
#include <string.h>

/* op_export_keep says that the block which a pointer lies in, if it is one of malloc's, is no leak. A plain
   function does not say whether its caller should free a result, so nothing here frees one.
   op_export_excuse says the same of a block that may still be freed, as a std::string will free its own. */
#ifdef OPR_SANITIZED
#include <sanitizer/lsan_interface.h>
static void op_export_keep(const void *pointer) { __lsan_ignore_object(pointer); }
static void op_export_excuse(const void *pointer) { __lsan_ignore_object(pointer); }
void op_export_release(char *copy) { free(copy); }
#else
/* These two are in models/export.c. */
void op_export_keep(const void *pointer);
void op_export_excuse(const void *pointer);
/* The copy is kept, and so ends with the call. */
void op_export_release(char *copy) { (void)copy; }
#endif

bool op_export_has_nul(op_text text) { return memchr(text.data, 0, text.len) != NULL; }

char *op_export_copy(op_text text, uint32_t zeros) {
    char *copy = calloc((size_t)text.len + zeros, 1);
    op_export_keep(copy);
    return memcpy(copy, text.data, text.len);
}

bool op_export_start_with(op_text text, op_text_buf *result) {
    if (text.len >= result->cap) return false;
    memcpy(result->data, text.data, text.len);
    result->data[text.len] = 0;
    return true;
}

op_status op_export_give_string(const char *string, op_text_buf *result) {
    if (string == NULL) return OP_NULL;
    return op_export_give_bytes(string, strlen(string), result);
}

op_status op_export_give_bytes(const char *bytes, uint64_t length, op_text_buf *result) {
    if (bytes == NULL) return OP_NULL;
    op_export_excuse(bytes);
    if (length > result->cap) return OP_RESULT_TOO_LONG;
    if (bytes != (const char *)result->data) memmove(result->data, bytes, length);
    result->len = (uint32_t)length;
    return OP_OK;
}
