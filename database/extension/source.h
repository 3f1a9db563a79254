/* Where the answers to calls come from. The SQL functions (calls.c, folds.c) know only this. */
#ifndef OPR_SOURCE_H
#define OPR_SOURCE_H

#include "extension/versions.h"

#include "runtime/abi.h"

#define OPR_HASH_BUILTIN "opreplay.hash"
#define OPR_COUNT_BUILTIN "opreplay.count"
#define OPR_ENCRYPT_BUILTIN "opreplay.encrypt"
#define OPR_CLOCK_BUILTIN "opreplay.clock"

typedef struct {
    char name[NAMEDATALEN];
    /* The source's own: what it found for the name, and when. Both start as zero. */
    uint32 number;
    uint64 era;
} OprOperator;

/* A ciphertext, without a varlena header. */
typedef struct {
    const char *data;
    uint32 size;
} OprValue;

typedef struct {
    uint8 status, fault;
    int8 plain;      /* a bool or an order */
    uint32 hash;     /* of the keyed hash */
    OprValue result; /* if it is encrypted; lasts until the source is next asked */
} OprAnswer;

static inline bool opr_has_result(const OprAnswer *answer) {
    return answer->status == 0 && !OPR_ENDS_CALL(answer->fault);
}

/* A plain value that is to be encrypted. encrypt.c explains the two numbers; either may be zero. */
typedef struct {
    uint8 type;
    OprValue label, value;
    uint64 digest;
    uint32 reading;
} OprPlain;

/* A source reports its own failures through ereport. An operator's failure is an answer. */
typedef struct {
    OprAnswer (*call)(OprOperator *op, const OprValue *arguments, int count);
    /* Several calls, each with `arity` of the values. Returns how many it has answered: at least one, and
       none after one that failed, or after OPR_BATCH_BYTES of results. It refuses only the first. */
    int (*calls)(OprOperator *op, const OprValue *values, int arity, int count, OprAnswer *answers);
    /* op(op(values[0], values[1]), values[2]) and so on, or the first answer that has no result. */
    OprAnswer (*fold)(OprOperator *op, const OprValue *values, int count);
    /* The encrypted number of the values in a fold's total. In a log, it is OPR_COUNT_BUILTIN(total). */
    OprAnswer (*count)(OprValue total, int64 values);
    /* The ciphertext. One that a clone does not have is an error if it is `needed`, and otherwise empty. */
    OprValue (*encrypt)(const OprPlain *plain, bool needed);
    /* Whether this session can make new calls, as ANALYZE would. */
    bool (*takes_new_calls)(void);
} OprSource;

extern const OprSource opr_live_source;
/* Chosen when the library is loaded (module.c). */
extern const OprSource *opr_source;

#endif
