/* The functions of <string.h> that are given a size. Each checks its ranges and then pins the size. */
#include "objects.h"

void *opr_model_memmove(uint32_t site, opr_object *to_object, opr_object *from_object, void *to,
                        const void *from, size_t size) {
    opr_check_read(site, from_object, from, size);
    opr_check_write(site, to_object, to, size);
    return __builtin_memmove(to, from, opr_pin(site, size));
}

void *opr_model_memcpy(uint32_t site, opr_object *to_object, opr_object *from_object, void *to,
                       const void *from, size_t size) {
    return opr_model_memmove(site, to_object, from_object, to, from, size);
}

void *opr_model_memset(uint32_t site, opr_object *object, void *to, int byte, size_t size) {
    opr_check_write(site, object, to, size);
    return __builtin_memset(to, byte, opr_pin(site, size));
}

int opr_model_memcmp(uint32_t site, opr_object *a_object, opr_object *b_object, const uint8_t *a,
                     const uint8_t *b, size_t size) {
    opr_check_read(site, a_object, a, size);
    opr_check_read(site, b_object, b, size);
    size = opr_pin(site, size);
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
    bool missing = true;
    size_t end = size;
    for (size_t i = size; i > 0 && !opr_known(!missing); i--) {
        missing &= text[i - 1] != (uint8_t)byte;
        end -= missing;
    }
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
    return opr_branch(site, missing) ? NULL : text + index;
}
