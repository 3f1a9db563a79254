/* The functions of <string.h> that stop at a byte. Each scans what is left of its object, and running off
   the end without meeting that byte is an out-of-bounds read. */
#include "unset.h"

/* How many bytes, up to `limit`, can be read at `text`. */
static size_t available(uint32_t site, const opr_object *object, const void *text, size_t limit) {
    opr_check_read(site, object, text, 0);
    size_t left = object->readable - ((uintptr_t)text - object->base);
    return opr_pin(site, (uint64_t)opr_select(limit < left, (int64_t)limit, (int64_t)left));
}

/* The index of the first byte that is `one` or `other`, or `limit`. Sets `missing` if there is none. */
static size_t scan(uint32_t site, const opr_object *object, const uint8_t *text, size_t limit, uint8_t one,
                   uint8_t other, bool *missing) {
    size_t size = available(site, object, text, limit), index = 0, i = 0;
    *missing = true;
    for (; i < size && !opr_known(!*missing); i++) {
        *missing &= (text[i] != one) & (text[i] != other);
        index += *missing;
    }
    opr_check_set(site, object, text, index + 1, i);
    opr_check(site, !*missing | (size == limit), opr_blame(object, OPR_BAD_READ));
    return index;
}

const void *opr_model_memchr(uint32_t site, opr_object *object, const uint8_t *text, int byte, size_t size) {
    bool missing;
    size_t index = scan(site, object, text, size, (uint8_t)byte, (uint8_t)byte, &missing);
    return opr_branch(site, missing) ? NULL : text + index;
}

size_t opr_model_strnlen(uint32_t site, opr_object *object, const uint8_t *text, size_t limit) {
    bool missing;
    return scan(site, object, text, limit, 0, 0, &missing);
}

size_t opr_model_strlen(uint32_t site, opr_object *object, const uint8_t *text) {
    return opr_model_strnlen(site, object, text, SIZE_MAX);
}

const void *opr_model_strchr(uint32_t site, opr_object *object, const uint8_t *text, int byte) {
    bool missing;
    size_t index = scan(site, object, text, SIZE_MAX, (uint8_t)byte, 0, &missing);
    return opr_branch(site, text[index] == (uint8_t)byte) ? text + index : NULL;
}

void *opr_model_strcpy(uint32_t site, opr_object *to_object, opr_object *from_object, void *to,
                       const uint8_t *from) {
    size_t size = opr_model_strlen(site, from_object, from) + 1;
    opr_check_apart(site, to_object, from_object, to, size, from, size);
    return opr_model_memmove(site, to_object, from_object, to, from, size);
}

void *opr_model_strncpy(uint32_t site, opr_object *to_object, opr_object *from_object, void *to,
                        const uint8_t *from, size_t size) {
    size_t length = opr_model_strnlen(site, from_object, from, size);
    opr_check_apart(site, to_object, from_object, to, size, from, length + (length < size));
    return opr_model_memmove(site, to_object, from_object, opr_model_memset(site, to_object, to, 0, size),
                             from, length);
}

void *opr_model_strncat(uint32_t site, opr_object *to_object, opr_object *from_object, uint8_t *to,
                        const uint8_t *from, size_t limit) {
    uint8_t *end = to + opr_model_strlen(site, to_object, to);
    size_t length = opr_model_strnlen(site, from_object, from, limit);
    opr_check_apart(site, to_object, from_object, end, length + 1, from, length + (length < limit));
    opr_model_memmove(site, to_object, from_object, opr_model_memset(site, to_object, end, 0, length + 1),
                      from, length);
    return to;
}

void *opr_model_strcat(uint32_t site, opr_object *to_object, opr_object *from_object, uint8_t *to,
                       const uint8_t *from) {
    return opr_model_strncat(site, to_object, from_object, to, from, SIZE_MAX);
}

void *opr_model_memccpy(uint32_t site, opr_object *to_object, opr_object *from_object, uint8_t *to,
                        const uint8_t *from, int byte, size_t size) {
    bool missing;
    size_t count = scan(site, from_object, from, size, (uint8_t)byte, (uint8_t)byte, &missing);
    missing = opr_branch(site, missing);
    count += !missing;
    opr_check_apart(site, to_object, from_object, to, count, from, count);
    opr_model_memmove(site, to_object, from_object, to, from, count);
    return missing ? NULL : to + count;
}

void *opr_model_strndup(uint32_t site, opr_object *object, const uint8_t *text, size_t limit) {
    size_t length = opr_model_strnlen(site, object, text, limit);
    void *copy = opr_allocate_zeros(site, length + 1);
    return copy == NULL ? NULL : opr_model_memmove(site, opr_heap, object, copy, text, length);
}

void *opr_model_strdup(uint32_t site, opr_object *object, const uint8_t *text) {
    return opr_model_strndup(site, object, text, SIZE_MAX);
}

const void *opr_model_strrchr(uint32_t site, opr_object *object, const uint8_t *text, int byte) {
    return opr_model_memrchr(site, object, text, byte, opr_model_strlen(site, object, text) + 1);
}

const void *opr_model_strstr(uint32_t site, opr_object *text_object, opr_object *needle_object,
                             const uint8_t *text, const uint8_t *needle) {
    size_t size = opr_model_strlen(site, text_object, text),
           needle_size = opr_model_strlen(site, needle_object, needle);
    return opr_model_memmem(site, text_object, needle_object, text, size, needle, needle_size);
}

/* How many of the text's first bytes are in the set, or are not. */
static size_t span(uint32_t site, opr_object *object, opr_object *set_object, const uint8_t *text,
                   const uint8_t *set, bool inside) {
    size_t members = opr_pin(site, opr_model_strlen(site, set_object, set));
    size_t size = available(site, object, text, SIZE_MAX), index = 0, i = 0;
    bool going = true;
    for (; i < size && !opr_known(!going); i++) {
        bool listed = false;
        for (size_t member = 0; member < members; member++) listed |= text[i] == set[member];
        going &= (listed == inside) & (text[i] != 0);
        index += going;
    }
    opr_check_set(site, object, text, index + 1, i);
    opr_check(site, !going, opr_blame(object, OPR_BAD_READ));
    return index;
}

size_t opr_model_strspn(uint32_t site, opr_object *object, opr_object *set_object, const uint8_t *text,
                        const uint8_t *set) {
    return span(site, object, set_object, text, set, true);
}

size_t opr_model_strcspn(uint32_t site, opr_object *object, opr_object *set_object, const uint8_t *text,
                         const uint8_t *set) {
    return span(site, object, set_object, text, set, false);
}

static int compare(uint32_t site, const opr_object *a_object, const opr_object *b_object, const uint8_t *a,
                   const uint8_t *b, size_t limit, bool fold_case) {
    size_t a_size = available(site, a_object, a, limit), b_size = available(site, b_object, b, limit);
    size_t size = a_size < b_size ? a_size : b_size;
    opr_comparison result = {.same = true};
    bool ended = false, uses_unset = false;
    bool may_be_unset = a_object->unset != NULL || b_object->unset != NULL;
    for (size_t i = 0; i < size && !opr_known(ended | !result.same); i++) {
        if (may_be_unset)
            uses_unset |= !ended & result.same & opr_is_either_unset(a_object, b_object, a + i, b + i);
        int x = fold_case ? opr_model_tolower(site, a[i]) : a[i];
        int y = fold_case ? opr_model_tolower(site, b[i]) : b[i];
        opr_compare_next(&result, (uint8_t)opr_select(ended, 0, x), (uint8_t)opr_select(ended, 0, y));
        ended |= x == 0;
    }
    opr_check_value_set(site, uses_unset);
    opr_check(site, ended | !result.same | (size == limit),
              opr_blame(a_size < b_size ? a_object : b_object, OPR_BAD_READ));
    return opr_comparison_sign(&result);
}

int opr_model_strncmp(uint32_t site, opr_object *a_object, opr_object *b_object, const uint8_t *a,
                      const uint8_t *b, size_t limit) {
    return compare(site, a_object, b_object, a, b, limit, false);
}

int opr_model_strcmp(uint32_t site, opr_object *a_object, opr_object *b_object, const uint8_t *a,
                     const uint8_t *b) {
    return compare(site, a_object, b_object, a, b, SIZE_MAX, false);
}

int opr_model_strncasecmp(uint32_t site, opr_object *a_object, opr_object *b_object, const uint8_t *a,
                          const uint8_t *b, size_t limit) {
    return compare(site, a_object, b_object, a, b, limit, true);
}

int opr_model_strcasecmp(uint32_t site, opr_object *a_object, opr_object *b_object, const uint8_t *a,
                         const uint8_t *b) {
    return compare(site, a_object, b_object, a, b, SIZE_MAX, true);
}
