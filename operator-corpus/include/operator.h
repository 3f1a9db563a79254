/* What an operator's source includes. Every non-static function that returns op_status is an operator:
   its arguments come by value, and its last parameter points to the result. */
#ifndef OPERATOR_H
#define OPERATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes, usually UTF-8, not NUL-terminated and not to be written. */
typedef struct {
    const uint8_t *data;
    uint32_t len;
} op_text;

/* A text result: write up to cap bytes at data, and set len. */
typedef struct {
    uint8_t *data;
    uint32_t len;
    uint32_t cap;
} op_text_buf;

/* The same for bytes that are not characters. */
typedef op_text op_bytea;
typedef op_text_buf op_bytea_buf;

/* In the order in which they are written. */
typedef struct {
    uint8_t bytes[16];
} op_uuid;

typedef int32_t op_date;        /* days since 2000-01-01, as in PostgreSQL */
typedef int64_t op_timestamp;   /* microseconds since 2000-01-01 00:00:00, as in PostgreSQL */
typedef int64_t op_timestamptz; /* the same, in UTC */

/* Exactly coefficient / 10^scale. The coefficient has at most OP_DECIMAL_DIGITS digits, and the scale is
   0 to OP_DECIMAL_DIGITS. Like a text's length, the scale is not secret. */
typedef struct {
    __int128 coefficient;
    int32_t scale;
} op_decimal;

#define OP_DECIMAL_DIGITS 38
#define OP_TEXT_MAX (1 << 20)

/* Like a bool, an op_order result is plaintext to the database. */
typedef enum { OP_LESS = -1, OP_EQUAL = 0, OP_GREATER = 1 } op_order;

typedef enum {
    OP_OK,
    OP_OVERFLOW,
    OP_DIVISION_BY_ZERO,
    OP_INVALID_ARGUMENT,
    OP_RESULT_TOO_LONG,
    OP_UNDERFLOW,
    OP_DATETIME_OVERFLOW,
    OP_NEGATIVE_LENGTH,
    OP_INVALID_ESCAPE,
    OP_INVALID_POWER,
    OP_NOT_SUPPORTED,
    OP_NULL, /* no error: the result is SQL's NULL */
    /* op_status_of_sqlstate gives further statuses. This makes room for them in C++. */
    OP_STATUS_LIMIT = 255,
} op_status;

#ifdef __cplusplus
extern "C" {
/* Without this, what OP_STEP_BUDGET defines would be private to its file. */
extern const uint64_t op_step_budget;
#endif

/* The status for one of PostgreSQL's error codes, such as "22023". */
op_status op_status_of_sqlstate(const char *sqlstate);

/* Ends the call from any depth, as if the operator had returned this status, which must not be OP_OK. */
__attribute__((noreturn)) void op_raise(op_status status);

/* A call is stopped as a hang after 2^21 decisions, plus 64 for each byte of text. One source file of a pack
   may set another first number, up to 2^30:  OP_STEP_BUDGET(50000000); */
#define OP_STEP_BUDGET(decisions) const uint64_t op_step_budget = (decisions)

/* New memory is zeroed, but a call that uses it unwritten is recorded as "uninitialized-memory". One source
   file of a pack may say that its operators mean to rely on those zeros:  OP_ZEROED_MEMORY; */
extern const bool op_zeroed_memory;
#define OP_ZEROED_MEMORY const bool op_zeroed_memory = true

/* Ends the call with the outcome "assertion-failed" unless the condition holds. */
#define OP_ASSERT(condition) ((condition) ? (void)0 : op_assertion_failed())
__attribute__((noreturn)) void op_assertion_failed(void);

#ifdef __cplusplus
}
#endif

#endif
