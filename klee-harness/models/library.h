/* What the models of formatting, parsing and sorting share. objects.h gives the rules that all models obey.

   A loop here often runs `while (i < most && !opr_known(done))`. Natively it stops as soon as it is done. An
   engine goes on to `most`, so the rounds in between must change nothing. */
#ifndef OPR_LIBRARY_H
#define OPR_LIBRARY_H

#include "unset.h"

#define OPR_UNUSED __attribute__((unused))

opr_object *opr_lookup(const void *pointer);

size_t opr_model_strnlen(uint32_t site, opr_object *object, const uint8_t *text, size_t limit);
size_t opr_model_strlen(uint32_t site, opr_object *object, const uint8_t *text);
size_t opr_model_strspn(uint32_t site, opr_object *object, opr_object *set_object, const uint8_t *text,
                        const uint8_t *set);
size_t opr_model_strcspn(uint32_t site, opr_object *object, opr_object *set_object, const uint8_t *text,
                         const uint8_t *set);
void *opr_model_memcpy(uint32_t site, opr_object *to_object, opr_object *from_object, void *to,
                       const void *from, size_t size);
void *opr_model_realloc(uint32_t site, opr_object *object, void *block, size_t size);
void opr_model_free(uint32_t site, opr_object *object, void *block);

/* The next call starts with no text for strtok to go on with. */
void opr_forget_tokens(void);

/* opr_select for unsigned numbers. */
static inline uint64_t opr_choose(bool condition, uint64_t if_true, uint64_t if_false) {
    return (uint64_t)opr_select(condition, (int64_t)if_true, (int64_t)if_false);
}

static inline uint64_t opr_least(uint64_t a, uint64_t b) { return opr_choose(a < b, a, b); }
static inline uint64_t opr_greatest(uint64_t a, uint64_t b) { return opr_choose(a < b, b, a); }

static inline bool opr_is_space(uint8_t byte) {
    return (byte == ' ') | ((uint8_t)(byte - '\t') <= '\r' - '\t');
}

/* Bytes whose place and number an engine knows. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
} opr_span;

/* All that can be read from `text` on. It pins where in its object that is. */
static inline opr_span opr_rest_of(uint32_t site, const opr_object *object, const void *text) {
    opr_check_read(site, object, text, 0);
    uint64_t offset = opr_pin(site, (uintptr_t)text - object->base);
    return (opr_span){(const uint8_t *)object->base + offset, object->readable - offset};
}

/* For a function that has decided on the first `size` bytes of a text, and goes past no NUL. */
static inline void opr_check_text_set(uint32_t site, const opr_object *object, opr_span text, uint64_t size) {
    if (object->unset == NULL) return;
    size_t most = 0;
    for (bool is_nul = false; most < text.size && !opr_known(is_nul | (most >= size)); most++)
        is_nul = text.bytes[most] == 0;
    opr_check_set(site, object, text.bytes, size, most);
}

/* Writes one of a function's results through a pointer that the operator gave it. */
static inline void opr_store(uint32_t site, const opr_object *object, void *to, const void *value,
                             size_t size) {
    opr_check_write(site, object, to, size);
    __builtin_memcpy(to, value, size);
}

static inline void opr_store_pointer(uint32_t site, const opr_object *object, void *to, const void *pointer) {
    opr_store(site, object, to, (const void *)&pointer, sizeof pointer);
}

#endif
