/* The functions of <string.h> that copy or clear, made from those in memory.c and strings.c. */
#include "library.h"

void *opr_model_mempcpy(uint32_t site, opr_object *to_object, opr_object *from_object, uint8_t *to,
                        const void *from, size_t size) {
    opr_model_memcpy(site, to_object, from_object, to, from, size);
    return to + size;
}

void opr_model_bcopy(uint32_t site, opr_object *from_object, opr_object *to_object, const void *from,
                     void *to, size_t size) {
    opr_model_memmove(site, to_object, from_object, to, from, size);
}

void opr_model_bzero(uint32_t site, opr_object *object, void *to, size_t size) {
    opr_model_memset(site, object, to, 0, size);
}

void *opr_model_stpcpy(uint32_t site, opr_object *to_object, opr_object *from_object, uint8_t *to,
                       const uint8_t *from) {
    size_t length = opr_pin(site, opr_model_strlen(site, from_object, from));
    opr_model_memcpy(site, to_object, from_object, to, from, length + 1);
    return to + length;
}

void *opr_model_stpncpy(uint32_t site, opr_object *to_object, opr_object *from_object, uint8_t *to,
                        const uint8_t *from, size_t size) {
    size_t length = opr_pin(site, opr_model_strnlen(site, from_object, from, size));
    opr_model_memcpy(site, to_object, from_object, to, from, length);
    return opr_model_memset(site, to_object, to + length, 0, size - length);
}

size_t opr_model_strlcpy(uint32_t site, opr_object *to_object, opr_object *from_object, uint8_t *to,
                         const uint8_t *from, size_t size) {
    size_t length = opr_model_strlen(site, from_object, from);
    if (opr_branch(site, size == 0)) return length;
    size_t copied = opr_pin(site, opr_least(length, size - 1));
    opr_model_memcpy(site, to_object, from_object, to, from, copied);
    opr_model_memset(site, to_object, to + copied, 0, 1);
    return length;
}

size_t opr_model_strlcat(uint32_t site, opr_object *to_object, opr_object *from_object, uint8_t *to,
                         const uint8_t *from, size_t size) {
    size_t kept = opr_model_strnlen(site, to_object, to, size);
    return kept + opr_model_strlcpy(site, to_object, from_object, to + kept, from, size - kept);
}

/* In the C locale this is a copy, which has no NUL if it is cut short. */
size_t opr_model_strxfrm(uint32_t site, opr_object *to_object, opr_object *from_object, uint8_t *to,
                         const uint8_t *from, size_t size) {
    size_t length = opr_model_strlen(site, from_object, from);
    opr_model_memcpy(site, to_object, from_object, to, from, opr_least(length + 1, size));
    return length;
}
