/* An operator's locale is always "C". What these functions return lasts until the call ends. */
#include <limits.h>
#include <locale.h>
#include <string.h>

#include "library.h"

enum { LONGEST_MESSAGE = 64 };

/* A zeroed block that is no leak, and cannot be freed. */
static void *lasting_block(uint32_t site, size_t size) {
    void *block = opr_allocate_zeros(site, size);
    if (block == NULL) opr_fault(site, OPR_CRASH);
    opr_heap->state = OPR_FIXED;
    return block;
}

static bool is_called(uint32_t site, opr_object *object, const uint8_t *name, const char *wanted) {
    opr_span rest = opr_rest_of(site, object, name);
    for (size_t i = 0; i < rest.size && opr_branch(site, rest.bytes[i] == (uint8_t)wanted[i]); i++)
        if (wanted[i] == 0) return true;
    return false;
}

char *opr_model_setlocale(uint32_t site, opr_object *object, OPR_UNUSED int category, const uint8_t *name) {
    if (object->state != OPR_NULL && !is_called(site, object, name, "") &&
        !is_called(site, object, name, "C") && !is_called(site, object, name, "POSIX"))
        return NULL;
    char *chosen = lasting_block(site, sizeof "C");
    chosen[0] = 'C';
    return chosen;
}

/* Every string but the decimal point is empty, and every number is CHAR_MAX, which means "not given". */
struct lconv *opr_model_localeconv(uint32_t site) {
    struct lconv *conventions = lasting_block(site, sizeof *conventions + sizeof ".");
    char *point = (char *)(conventions + 1), **strings = (char **)conventions;
    point[0] = '.';
    size_t numbers = offsetof(struct lconv, int_frac_digits);
    for (size_t i = 0; i < numbers / sizeof *strings; i++) strings[i] = point + 1;
    conventions->decimal_point = point;
    __builtin_memset((char *)conventions + numbers, CHAR_MAX, sizeof *conventions - numbers);
    return conventions;
}

char *opr_model_strerror(uint32_t site, int number) {
    char *message = lasting_block(site, LONGEST_MESSAGE), local[LONGEST_MESSAGE] = {0};
    (void)strerror_r(number, local, sizeof local);
    __builtin_memcpy(message, local, sizeof local - 1);
    return message;
}
