/* The functions of <wchar.h> that std::wstring is made of. They decide what those for bytes decide. */
#include "library.h"

/* A count that is too large to multiply gives a size that no object has. */
static size_t size_of(size_t count) {
    return opr_choose(count > SIZE_MAX / sizeof(wchar_t), SIZE_MAX, count * sizeof(wchar_t));
}

/* The index of the first `wanted`, or `limit`. Sets `missing` if there is none. */
static size_t scan(uint32_t site, const opr_object *object, const wchar_t *text, size_t limit, wchar_t wanted,
                   bool *missing) {
    opr_span rest = opr_rest_of(site, object, text);
    text = (const wchar_t *)rest.bytes;
    size_t count = opr_pin(site, opr_least(limit, rest.size / sizeof *text)), index = 0, i = 0;
    *missing = true;
    for (; i < count && !opr_known(!*missing); i++) {
        *missing &= text[i] != wanted;
        index += *missing;
    }
    opr_check_set(site, object, text, (index + 1) * sizeof *text, i * sizeof *text);
    opr_check(site, !*missing | (count == limit), opr_blame(object, OPR_BAD_READ));
    return index;
}

const wchar_t *opr_model_wmemchr(uint32_t site, opr_object *object, const wchar_t *text, wchar_t wanted,
                                 size_t count) {
    bool missing;
    size_t index = scan(site, object, text, count, wanted, &missing);
    return opr_branch(site, missing) ? NULL : text + index;
}

size_t opr_model_wcsnlen(uint32_t site, opr_object *object, const wchar_t *text, size_t limit) {
    bool missing;
    return scan(site, object, text, limit, 0, &missing);
}

size_t opr_model_wcslen(uint32_t site, opr_object *object, const wchar_t *text) {
    return opr_model_wcsnlen(site, object, text, SIZE_MAX);
}

int opr_model_wmemcmp(uint32_t site, opr_object *a_object, opr_object *b_object, const wchar_t *a,
                      const wchar_t *b, size_t count) {
    opr_check_read(site, a_object, a, size_of(count));
    opr_check_read(site, b_object, b, size_of(count));
    count = opr_pin(site, count);
    opr_comparison result = {.same = true};
    size_t compared = 0, i = 0;
    for (; i < count && !opr_known(!result.same); i++) {
        compared += result.same;
        result.less |= result.same & (a[i] < b[i]);
        result.same &= a[i] == b[i];
    }
    opr_check_set(site, a_object, a, compared * sizeof *a, i * sizeof *a);
    opr_check_set(site, b_object, b, compared * sizeof *b, i * sizeof *b);
    return opr_comparison_sign(&result);
}

wchar_t *opr_model_wmemcpy(uint32_t site, opr_object *to_object, opr_object *from_object, wchar_t *to,
                           const wchar_t *from, size_t count) {
    return opr_model_memcpy(site, to_object, from_object, to, from, size_of(count));
}

wchar_t *opr_model_wmempcpy(uint32_t site, opr_object *to_object, opr_object *from_object, wchar_t *to,
                            const wchar_t *from, size_t count) {
    return opr_model_wmemcpy(site, to_object, from_object, to, from, count) + count;
}

wchar_t *opr_model_wmemmove(uint32_t site, opr_object *to_object, opr_object *from_object, wchar_t *to,
                            const wchar_t *from, size_t count) {
    return opr_model_memmove(site, to_object, from_object, to, from, size_of(count));
}

wchar_t *opr_model_wmemset(uint32_t site, opr_object *object, wchar_t *to, wchar_t character, size_t count) {
    opr_check_writable(site, object, to, size_of(count));
    count = opr_pin(site, count);
    opr_note_filled(object, to, count * sizeof *to);
    for (size_t i = 0; i < count; i++) to[i] = character;
    return to;
}
