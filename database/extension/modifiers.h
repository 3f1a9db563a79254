#ifndef OPR_MODIFIERS_H
#define OPR_MODIFIERS_H

#include "extension/source.h"

/* For COPY, which applies no cast. A session with no key can only restore or replicate what was stored
   before, so there the value is taken as it is. */
bytea *opr_modified_input(bytea *value, int32 modifier);

#endif
