/* The functions of <string.h> that search or split a string, made from those in strings.c. */
#include "library.h"

static uint8_t *rest_of_tokens;

void opr_forget_tokens(void) { rest_of_tokens = NULL; }

const void *opr_model_strpbrk(uint32_t site, opr_object *object, opr_object *set_object, const uint8_t *text,
                              const uint8_t *set) {
    const uint8_t *found = text + opr_model_strcspn(site, object, set_object, text, set);
    return opr_branch(site, *found == 0) ? NULL : found;
}

const void *opr_model_strchrnul(uint32_t site, opr_object *object, const uint8_t *text, int byte) {
    opr_span rest = opr_rest_of(site, object, text);
    bool is_missing = true;
    size_t index = 0;
    for (size_t i = 0; i < rest.size && !opr_known(!is_missing); i++) {
        is_missing &= (rest.bytes[i] != (uint8_t)byte) & (rest.bytes[i] != 0);
        index += is_missing;
    }
    opr_check_text_set(site, object, rest, index + 1);
    opr_check(site, !is_missing, opr_blame(object, OPR_BAD_READ));
    return rest.bytes + index;
}

const void *opr_model_strcasestr(uint32_t site, opr_object *object, opr_object *needle_object,
                                 const uint8_t *text, const uint8_t *needle) {
    size_t size = opr_pin(site, opr_model_strlen(site, object, text));
    size_t needle_size = opr_pin(site, opr_model_strlen(site, needle_object, needle));
    bool is_missing = true;
    size_t index = 0;
    for (size_t start = 0; start + needle_size <= size && !opr_known(!is_missing); start++) {
        bool is_same = true;
        for (size_t i = 0; i < needle_size && !opr_known(!is_same); i++)
            is_same &= opr_model_tolower(site, text[start + i]) == opr_model_tolower(site, needle[i]);
        is_missing &= !is_same;
        index += is_missing;
    }
    return opr_branch(site, is_missing) ? NULL : text + index;
}

/* Ends the token at `text` with a NUL, and returns where that is. `is_last` says that one was there. */
static uint8_t *cut(uint32_t site, opr_object *object, opr_object *set_object, uint8_t *text,
                    const uint8_t *set, bool *is_last) {
    uint8_t *end = text + opr_model_strcspn(site, object, set_object, text, set);
    *is_last = *end == 0;
    if (object->writable == 0)
        opr_check(site, *is_last, OPR_BAD_WRITE);
    else
        *end = 0;
    return end;
}

/* With the place pinned, an engine reads the text as plain bytes, and not as choices among all of them. */
static uint8_t *settled(uint32_t site, const opr_object *object, const uint8_t *text) {
    return (uint8_t *)opr_rest_of(site, object, text).bytes;
}

static uint8_t *next_token(uint32_t site, opr_object *set_object, const uint8_t *set, uint8_t **rest) {
    opr_object *object = opr_lookup(*rest);
    uint8_t *text = settled(site, object, *rest);
    *rest = text + opr_model_strspn(site, object, set_object, text, set);
    if (opr_branch(site, **rest == 0)) return NULL;
    uint8_t *token = settled(site, object, *rest);
    bool is_last;
    *rest = cut(site, object, set_object, token, set, &is_last);
    *rest += !is_last;
    return token;
}

void *opr_model_strtok(uint32_t site, opr_object *object, opr_object *set_object, uint8_t *text,
                       const uint8_t *set) {
    if (object->state != OPR_NULL) rest_of_tokens = text;
    return next_token(site, set_object, set, &rest_of_tokens);
}

void *opr_model_strtok_r(uint32_t site, opr_object *object, opr_object *set_object, opr_object *rest_object,
                         uint8_t *text, const uint8_t *set, uint8_t **rest) {
    opr_check_write(site, rest_object, (const void *)rest, sizeof *rest);
    if (object->state != OPR_NULL) *rest = text;
    return next_token(site, set_object, set, rest);
}

void *opr_model_strsep(uint32_t site, opr_object *rest_object, opr_object *set_object, uint8_t **rest,
                       const uint8_t *set) {
    opr_check_write(site, rest_object, (const void *)rest, sizeof *rest);
    opr_object *object = opr_lookup(*rest);
    if (object->state == OPR_NULL) return NULL;
    bool is_last;
    uint8_t *token = settled(site, object, *rest), *end = cut(site, object, set_object, token, set, &is_last);
    *rest = opr_branch(site, is_last) ? NULL : end + 1;
    return token;
}
