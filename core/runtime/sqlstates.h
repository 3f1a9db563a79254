/* From PostgreSQL's error codes to statuses. */
#ifndef OPR_SQLSTATES_H
#define OPR_SQLSTATES_H

#include "abi.h"
#include "operator.h"

enum { OPR_SQLSTATE_LENGTH = 5 };

/* OP_OK if no status has this code. */
static inline op_status opr_status_with(const char *sqlstate) {
#define OPR_SQLSTATE_ROW(code, status) {code, status},
    static const struct {
        char code[OPR_SQLSTATE_LENGTH + 1];
        uint8_t status;
    } rows[] = {OPR_SQLSTATES(OPR_SQLSTATE_ROW)};
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        size_t same = 0;
        while (same < OPR_SQLSTATE_LENGTH && rows[row].code[same] == sqlstate[same]) same++;
        if (same == OPR_SQLSTATE_LENGTH) return (op_status)rows[row].status;
    }
    return OP_OK;
}

/* A code that has no status stands for its class, which is its first two characters, or else for XX000. */
static inline op_status opr_status_nearest(const char *sqlstate) {
    const char of_class[] = {sqlstate[0], sqlstate[1], '0', '0', '0'};
    op_status status = opr_status_with(sqlstate);
    if (status == OP_OK) status = opr_status_with(of_class);
    return status == OP_OK ? opr_status_with("XX000") : status;
}

#endif
