/* Reads variable arguments, which instrumenter/variadic.cpp has laid out as an array of the caller's.

   The model of a function that takes them has that array as its last parameter, called `rest`. */
#ifndef OPR_ARGUMENTS_H
#define OPR_ARGUMENTS_H

#include "library.h"

enum { OPR_SLOT = 8 };

typedef struct {
    uint32_t site;
    const opr_object *object;
    const uint8_t *first, *next;
} opr_arguments;

/* A va_list on x86-64. */
typedef struct {
    uint32_t integers_read, floats_read;
    const uint8_t *next_argument, *saved_registers;
} opr_va_list;

static inline opr_arguments opr_arguments_at(uint32_t site, const opr_object *object, const void *rest) {
    return (opr_arguments){site, object, rest, rest};
}

static inline opr_arguments opr_arguments_in(uint32_t site, const opr_object *object,
                                             const opr_va_list *list) {
    opr_check_read(site, object, list, sizeof *list);
    return opr_arguments_at(site, opr_lookup(list->next_argument), list->next_argument);
}

/* The argument at `position`, counted from 1 as in "%2$d", or the next one if that is 0. `size` is a slot,
   or two for a long double. */
static inline const void *opr_take(opr_arguments *arguments, uint64_t position, size_t size) {
    const uint8_t *at = position ? arguments->first + (position - 1) * OPR_SLOT : arguments->next;
    at += -(uintptr_t)at % size;
    opr_check_read(arguments->site, arguments->object, at, size);
    opr_check_set(arguments->site, arguments->object, at, OPR_SLOT, OPR_SLOT);
    arguments->next = at + size;
    return at;
}

static inline uint64_t opr_take_integer(opr_arguments *arguments, uint64_t position) {
    return *(const uint64_t *)opr_take(arguments, position, OPR_SLOT);
}

static inline void *opr_take_pointer(opr_arguments *arguments, uint64_t position) {
    return *(void *const *)opr_take(arguments, position, OPR_SLOT);
}

#endif
