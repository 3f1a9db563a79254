/* What a ciphertext shows to anyone. Every value of an encrypted type has these. */
#ifndef OPR_TYPES_H
#define OPR_TYPES_H

#include "extension/source.h"

static inline uint8 opr_type_of(OprValue value) { return (uint8)value.data[1]; }

/* Negative if the bytes are too few to be a ciphertext. There must be at least four. */
int64 opr_plaintext_size(OprValue value);

#endif
