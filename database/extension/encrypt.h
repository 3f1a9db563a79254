/* The functions "encrypt TYPE"(value, label). */
#ifndef OPR_ENCRYPT_H
#define OPR_ENCRYPT_H

#include "extension/source.h"

#include "fmgr.h"
#include "nodes/nodes.h"

Datum opr_encrypt(PG_FUNCTION_ARGS);

/* For a value that is no secret from anyone, such as a type's modifier: a clone can always look it up. The
   result lasts until the source is next asked. */
OprValue opr_encrypt_plain(uint8 type, const char *label, OprValue value);

/* Whether the expression is a call of one of them, with a constant label. */
bool opr_is_encryption(const Node *expression);
/* Whether such a call gives one ciphertext for equal values, as long as its statement runs. */
bool opr_shares_ciphertexts(const Node *encryption);
/* What a call that shares them will give for a later row. False if that cannot be told yet. */
bool opr_encrypt_ahead(FunctionCallInfo call, Datum value, OprValue *ciphertext);

/* Whether the expression has one value in a whole statement, though it is no constant: now(), say. */
bool opr_reads_only_clocks(Node *expression);
/* The number by which a log knows the encryption of such an expression, or zero. */
uint32 opr_reading_of(const Node *encryption);

#endif
