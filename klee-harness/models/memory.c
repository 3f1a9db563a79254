/* The functions of <string.h> that are given a size. Each checks its ranges and then pins the size. */
#include "unset.h"

void *opr_model_memmove(uint32_t site, opr_object *to_object, opr_object *from_object, void *to,
                        const void *from, size_t size) {
    opr_check_read(site, from_object, from, size);
    opr_check_writable(site, to_object, to, size);
    size = opr_pin(site, size);
    opr_note_copied(site, to_object, from_object, to, from, size);
    return __builtin_memmove(to, from, size);
}

/* A copy onto itself is allowed, because compilers make one of `*a = *b` when both are the same struct. */
void *opr_model_memcpy(uint32_t site, opr_object *to_object, opr_object *from_object, void *to,
                       const void *from, size_t size) {
    if (to_object == from_object)
        opr_check_apart(site, to_object, from_object, to, (uint64_t)opr_select(to == from, 0, (int64_t)size),
                        from, size);
    return opr_model_memmove(site, to_object, from_object, to, from, size);
}

void *opr_model_memset(uint32_t site, opr_object *object, void *to, int byte, size_t size) {
    opr_check_writable(site, object, to, size);
    size = opr_pin(site, size);
    opr_note_filled(object, to, size);
    return __builtin_memset(to, byte, size);
}

/* What follows the first difference is not used. */
static void check_compared(uint32_t site, const opr_object *a_object, const opr_object *b_object,
                           const uint8_t *a, const uint8_t *b, size_t size) {
    bool same = true, uses_unset = false;
    for (size_t i = 0; i < size && !opr_known(!same); i++) {
        uses_unset |= same & opr_is_either_unset(a_object, b_object, a + i, b + i);
        same &= a[i] == b[i];
    }
    opr_check_value_set(site, uses_unset);
}

int opr_model_memcmp(uint32_t site, opr_object *a_object, opr_object *b_object, const uint8_t *a,
                     const uint8_t *b, size_t size) {
    opr_check_read(site, a_object, a, size);
    opr_check_read(site, b_object, b, size);
    size = opr_pin(site, size);
    if (a_object->unset != NULL || b_object->unset != NULL)
        check_compared(site, a_object, b_object, a, b, size);
    opr_comparison result = {.same = true};
    for (size_t i = 0; i < size && !opr_known(!result.same); i++) opr_compare_next(&result, a[i], b[i]);
    return opr_comparison_sign(&result);
}

int opr_model_bcmp(uint32_t site, opr_object *a_object, opr_object *b_object, const uint8_t *a,
                   const uint8_t *b, size_t size) {
    return opr_model_memcmp(site, a_object, b_object, a, b, size);
}

/* In the searches below, whether there is a match is a decision, since a pointer must belong to one object.
   Where the match is stays symbolic. */

const void *opr_model_memrchr(uint32_t site, opr_object *object, const uint8_t *text, int byte, size_t size) {
    opr_check_read(site, object, text, size);
    size = opr_pin(site, size);
    bool missing = true, uses_unset = false;
    size_t end = size;
    for (size_t i = size; i > 0 && !opr_known(!missing); i--) {
        uses_unset |= missing & opr_is_unset(object, text + i - 1);
        missing &= text[i - 1] != (uint8_t)byte;
        end -= missing;
    }
    opr_check_value_set(site, uses_unset);
    return opr_branch(site, missing) ? NULL : text + (end - 1);
}

const void *opr_model_memmem(uint32_t site, opr_object *text_object, opr_object *needle_object,
                             const uint8_t *text, size_t size, const uint8_t *needle, size_t needle_size) {
    opr_check_read(site, text_object, text, size);
    opr_check_read(site, needle_object, needle, needle_size);
    size = opr_pin(site, size);
    needle_size = opr_pin(site, needle_size);
    bool missing = true;
    size_t index = 0;
    for (size_t start = 0; start + needle_size <= size && !opr_known(!missing); start++) {
        bool same = true;
        for (size_t i = 0; i < needle_size && !opr_known(!same); i++) same &= text[start + i] == needle[i];
        missing &= !same;
        index += missing;
    }
    opr_check_set(site, needle_object, needle, needle_size, needle_size);
    opr_check_set(site, text_object, text, index + needle_size, size);
    return opr_branch(site, missing) ? NULL : text + index;
}
