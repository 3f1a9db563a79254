/* The interface of a pack's two libraries, operators.so and debug.so. Packs are stored in bundles, so
   codes and layouts here never change within one OPR_ABI_VERSION. */
#ifndef OPR_ABI_H
#define OPR_ABI_H

#include <stdint.h>

#define OPR_ABI_VERSION 1
#define OPR_MAX_ARGUMENTS 8
#define OPR_NO_SITE UINT32_MAX

/* The value encoding: numbers are little-endian at the size given here; a decimal is its 16-byte
   coefficient and one byte of scale; a text is its bytes. X(constant, code, name, size) */
#define OPR_TYPES(X)                                                                                         \
    X(BOOL, 1, "bool", 1)                                                                                    \
    X(INT1, 2, "int1", 1)                                                                                    \
    X(INT2, 3, "int2", 2)                                                                                    \
    X(INT4, 4, "int4", 4)                                                                                    \
    X(INT8, 5, "int8", 8)                                                                                    \
    X(UINT1, 6, "uint1", 1)                                                                                  \
    X(UINT2, 7, "uint2", 2)                                                                                  \
    X(UINT4, 8, "uint4", 4)                                                                                  \
    X(UINT8, 9, "uint8", 8)                                                                                  \
    X(FLOAT4, 10, "float4", 4)                                                                               \
    X(FLOAT8, 11, "float8", 8)                                                                               \
    X(DECIMAL, 12, "decimal", 17)                                                                            \
    X(TEXT, 13, "text", 0)                                                                                   \
    X(DATE, 14, "date", 4)                                                                                   \
    X(TIMESTAMP, 15, "timestamp", 8)                                                                         \
    X(ORDER, 16, "order", 4)

/* The ways in which a call goes wrong, other than by returning a status. X(constant, code, name) */
#define OPR_FAULTS(X)                                                                                        \
    X(NO_FAULT, 0, "none")                                                                                   \
    X(CRASH, 1, "crash")                                                                                     \
    X(HANG, 2, "hang")                                                                                       \
    X(LEAK, 3, "leak")                                                                                       \
    X(ASSERTION_FAILED, 4, "assertion-failed")                                                               \
    X(SIGNED_OVERFLOW, 5, "signed-integer-overflow")                                                         \
    X(DIVIDE_BY_ZERO, 6, "integer-divide-by-zero")                                                           \
    X(DIVISION_OVERFLOW, 7, "division-overflow")                                                             \
    X(INVALID_SHIFT, 8, "invalid-shift")                                                                     \
    X(FLOAT_CAST_OVERFLOW, 9, "float-cast-overflow")                                                         \
    X(INDEX_OUT_OF_BOUNDS, 10, "index-out-of-bounds")                                                        \
    X(BAD_READ, 11, "out-of-bounds-read")                                                                    \
    X(BAD_WRITE, 12, "out-of-bounds-write")                                                                  \
    X(BAD_POINTER, 13, "pointer-out-of-bounds")                                                              \
    X(NULL_DEREFERENCE, 14, "null-dereference")                                                              \
    X(USE_AFTER_FREE, 15, "use-after-free")                                                                  \
    X(INVALID_FREE, 16, "invalid-free")                                                                      \
    X(STACK_OVERFLOW, 17, "stack-overflow")                                                                  \
    X(UNDEFINED_BEHAVIOUR, 18, "undefined-behaviour")                                                        \
    X(INVALID_RESULT, 19, "invalid-result")

#define OPR_CONSTANT(constant, code, ...) OPR_##constant = (code),
enum opr_type { OPR_TYPES(OPR_CONSTANT) };
enum opr_fault { OPR_FAULTS(OPR_CONSTANT) };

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
