/* Which types hold ciphertext: the encrypted types, and the domains, arrays, rows and ranges made of them. */
#ifndef OPR_CONTAINERS_H
#define OPR_CONTAINERS_H

#include "extension/versions.h"

/* False for an anonymous record, whose type does not tell. */
bool opr_holds_ciphertext(Oid type);

/* Whether it holds ciphertext, and two equal values always have the same plaintext, byte for byte. That is
   not so for 1.0 and 1.00, or for 0 and -0. */
bool opr_equal_means_same(Oid type);

#endif
