/* PostgreSQL's own values in the encodings of opreplay_runtime/types.py. */
#ifndef OPR_PLAIN_VALUES_H
#define OPR_PLAIN_VALUES_H

#include "extension/source.h"

/* Room for any value of a fixed size. */
typedef struct {
    char bytes[32];
} OprRoom;

/* The datum is of the type's twin. Returns false if the type cannot hold it. */
bool opr_encode(uint8 type, Datum datum, OprRoom *room, OprValue *encoded);

/* The error for that case. It quotes no value. */
pg_attribute_noreturn() void opr_refuse_unfit(uint8 type);

#endif
