/* The replay index: verified logs in a form that a clone can look calls up in, for C and C++.

   It is a folder of files that are only ever mapped, so the kernel decides how much of it is in memory.

       values       every distinct ciphertext, in full
       calls        every call, in the logs' order
       value_slots  a hash table of the values
       call_slots   a hash table of the calls
       header       an opr_index_header, then the operators' names, each ending in a zero byte

   A value or a call is named by its offset in its file, which is never zero. Hashes only say where to look:
   a match is always decided on whole ciphertexts.

   Operators are functions, so the same call made twice gave two ciphertexts of one value. Such ciphertexts
   are equivalent, and so are the results of calls on equivalent arguments. One of them, the representative,
   stands for all in the table of calls. */
#ifndef OPR_INDEX_H
#define OPR_INDEX_H

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "runtime/abi.h"

#define OPR_INDEX_FORMAT 1
#define OPR_INDEX_START 8
#define OPR_OFFSET_MASK ((UINT64_C(1) << 48) - 1)
#define OPR_TAG_SIZE 16
#define OPR_DURATION_STEP 100
/* As a key's operator: the first call of the key's query. */
#define OPR_FIRST_CALL UINT32_MAX

typedef struct {
    uint32_t format;
    uint32_t pruned; /* Whether calls were erased from the logs. */
} opr_index_header;

/* The ciphertext follows, padded to a multiple of 8 bytes. */
typedef struct {
    uint64_t representative;
    uint32_t size;
    uint32_t keyed_in; /* The indexer's last pass that put it into a key. */
} opr_indexed_value;

/* The arguments follow. */
typedef struct {
    uint64_t result;   /* A value, or zero. */
    uint32_t op;       /* Into the header's names. */
    uint32_t query;    /* See opr_query_mark. */
    uint32_t count;    /* What the count built-in was asked to encrypt. See also opr_asked_of. */
    uint32_t hash;     /* What the hash built-in gave. */
    uint32_t duration; /* In OPR_DURATION_STEP nanoseconds. */
    uint8_t arity, status, fault;
    int8_t plain;
} opr_indexed_call;

typedef struct {
    char *start;
    uint64_t size;
} opr_region;

/* A table's size is a power of two, and it is never full. A slot is zero, or an offset below the top 16 bits
   of its hash. */
typedef struct {
    opr_region values, calls, value_slots, call_slots;
} opr_index;

typedef struct {
    uint32_t op;
    uint64_t count; /* See opr_asked_of. */
    uint32_t arity;
    uint32_t query;                        /* Zero for any. */
    uint64_t arguments[OPR_MAX_ARGUMENTS]; /* Representatives. */
} opr_call_key;

/* A slot that holds what was looked for, or the empty one where that belongs. */
typedef struct {
    uint64_t *slot;
    uint64_t hash;
} opr_place;

static inline uint64_t opr_found(opr_place place) { return *place.slot & OPR_OFFSET_MASK; }

static inline opr_indexed_value *opr_value_at(const opr_index *index, uint64_t offset) {
    return (opr_indexed_value *)(index->values.start + offset);
}

static inline opr_indexed_call *opr_call_at(const opr_index *index, uint64_t offset) {
    return (opr_indexed_call *)(index->calls.start + offset);
}

static inline const char *opr_bytes_of(const opr_indexed_value *value) { return (const char *)(value + 1); }

static inline const uint64_t *opr_arguments_of(const opr_indexed_call *call) {
    return (const uint64_t *)(call + 1);
}

/* The number that a call was asked with. The encryption of a plain value has no arguments, and its number is
   that value's digest or a clock's reading (extension/encrypt.c). */
static inline uint64_t opr_asked_of(const opr_indexed_call *call) {
    return call->arity ? call->count : (uint64_t)call->hash << 32 | call->count;
}

static inline uint64_t opr_value_size(uint64_t bytes) {
    return sizeof(opr_indexed_value) + (bytes + 7) / 8 * 8;
}

static inline uint64_t opr_call_size(uint64_t arity) { return sizeof(opr_indexed_call) + 8 * arity; }

static inline bool opr_value_is(const opr_index *index, uint64_t offset, const char *data, uint32_t size) {
    const opr_indexed_value *value = opr_value_at(index, offset);
    return value->size == size && memcmp(opr_bytes_of(value), data, size) == 0;
}

/* One step in a finished index. */
static inline uint64_t opr_representative(const opr_index *index, uint64_t offset) {
    for (uint64_t next; (next = opr_value_at(index, offset)->representative) != offset;) offset = next;
    return offset;
}

static inline uint64_t opr_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

/* Tells a statement's calls from others', whatever its spacing. Only a choice among equivalent answers
   depends on it, so a collision does no harm. Never zero. */
static inline uint32_t opr_query_mark(const char *text, size_t size) {
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        if (!isspace((unsigned char)text[i]) && text[i] != ';') hash = opr_mix(hash, (unsigned char)text[i]);
    return (uint32_t)hash | 1;
}

static inline uint64_t *opr_slot(opr_region table, uint64_t at) {
    return (uint64_t *)table.start + (at & (table.size / 8 - 1));
}

static inline bool opr_may_hold(opr_place place) { return (*place.slot ^ place.hash) <= OPR_OFFSET_MASK; }

static inline opr_place opr_find_value(const opr_index *index, const char *data, uint32_t size) {
    opr_place place = {NULL, 0};
    if (size >= OPR_TAG_SIZE) memcpy(&place.hash, data + size - OPR_TAG_SIZE, sizeof place.hash);
    for (uint64_t at = place.hash; *(place.slot = opr_slot(index->value_slots, at)); at++)
        if (opr_may_hold(place) && opr_value_is(index, opr_found(place), data, size)) break;
    return place;
}

static inline bool opr_has_key(const opr_index *index, const opr_indexed_call *call,
                               const opr_call_key *key) {
    if (key->query && call->query != key->query) return false;
    if (key->op == OPR_FIRST_CALL) return true;
    if (call->op != key->op || opr_asked_of(call) != key->count || call->arity != key->arity) return false;
    for (uint32_t i = 0; i < key->arity; i++)
        if (opr_representative(index, opr_arguments_of(call)[i]) != key->arguments[i]) return false;
    return true;
}

static inline opr_place opr_find_call(const opr_index *index, const opr_call_key *key) {
    opr_place place = {NULL, opr_mix(opr_mix(0, (uint64_t)key->op << 32 | key->query), key->count)};
    for (uint32_t i = 0; i < key->arity; i++) place.hash = opr_mix(place.hash, key->arguments[i]);
    for (uint64_t at = place.hash; *(place.slot = opr_slot(index->call_slots, at)); at++)
        if (opr_may_hold(place) && opr_has_key(index, opr_call_at(index, opr_found(place)), key)) break;
    return place;
}

#endif
