/* The interface of a pack's two libraries, operators.so and debug.so. Packs are stored in bundles, so
   codes and layouts here never change within one OPR_ABI_VERSION. */
#ifndef OPR_ABI_H
#define OPR_ABI_H

#include <stdbool.h>
#include <stdint.h>

#include "runtime/tables.h"

#define OPR_ABI_VERSION 1
#define OPR_MAX_ARGUMENTS 8
#define OPR_NO_SITE UINT32_MAX

#define OPR_TYPE_CONSTANT(constant, code, ...) OPR_##constant = (code),
enum opr_type { OPR_TYPES(OPR_TYPE_CONSTANT) };
#define OPR_FAULT_CONSTANT(constant, code, ...) constant = (code),
enum opr_fault { OPR_FAULTS(OPR_FAULT_CONSTANT) };

/* A row of the table in opreplay_runtime/types.py, which explains the columns. */
typedef struct {
    const char *name;
    uint8_t size;
    uint8_t encoding; /* an opr_encoding */
    uint8_t meaning;  /* an opr_meaning */
    bool is_plain_result;
    const char *c_type;
    const char *sql_twin; /* empty if there is none */
} opr_type_row;

/* The code must be from 1 to OPR_LAST_TYPE. */
static inline const opr_type_row *opr_row_of(unsigned type) {
#define OPR_TYPE_ROW(constant, code, ...) {__VA_ARGS__},
    static const opr_type_row rows[] = {{"", 0, 0, 0, false, "", ""}, OPR_TYPES(OPR_TYPE_ROW)};
    return &rows[type];
}

static inline bool opr_is_bytes(unsigned type) { return opr_row_of(type)->encoding == OPR_ENCODING_BYTES; }

static inline bool opr_varies_in_length(unsigned type) {
    return opr_is_bytes(type) && opr_row_of(type)->size == 0;
}

typedef struct {
    const uint8_t *data;
    uint32_t len;
} opr_bytes;

/* What one call did. It stays valid until the next call into the same library. */
typedef struct {
    uint8_t status;     /* an op_status; 0 after any fault but a leak */
    uint8_t fault;      /* an opr_fault */
    uint8_t unchecked;  /* whether a function with no model was given a pointer, and so could read anything */
    uint32_t site;      /* where the fault was, or where leaked memory was allocated; else OPR_NO_SITE */
    uint64_t leaked;    /* bytes not freed */
    opr_bytes result;   /* encoded; empty unless the operator returned OP_OK */
    uint64_t decisions; /* two-way decisions: branches and checks */
    opr_bytes bits;     /* one bit for each of them, most significant first, padded with zeros */
    opr_bytes pins;     /* the many-way decisions (switch arms, sizes, the status) as LEB128 numbers */
} opr_trace;

typedef struct {
    const char *name;
    uint8_t arity;
    uint8_t arguments[OPR_MAX_ARGUMENTS];
    uint8_t result;
} opr_signature;

/* A library exports this, as `opr_pack`. It holds the state of one call, so only one thread may use it. */
typedef struct {
    uint32_t abi_version;
    const char *digest; /* of the sources: 64 hex digits */
    const char *build;  /* of the bitcode: equal builds number their decisions alike */
    uint32_t operator_count;
    const opr_signature *operators; /* sorted by name */
    /* The arguments must be valid encodings of the operator's types. */
    const opr_trace *(*call)(uint32_t op, const opr_bytes *arguments);
    /* For a signal handler: ends the running call with this fault. Returns only if none is running. */
    void (*interrupt)(uint8_t fault);
} opr_pack_interface;

/* debug.so alone calls these, which the program that loads it may define and export:
     opr_debug_decision(uint32_t site, uint64_t value, uint64_t ordinal)   after each decision
     opr_debug_fault(uint32_t site, uint8_t fault)                         before a fault unwinds */

#endif
