/* Expressions that would work on a ciphertext's bytes, where their author means its value. */
#ifndef OPR_MISUSE_H
#define OPR_MISUSE_H

#include "extension/versions.h"

#include "nodes/nodes.h"

/* The setting opreplay.guards. Nothing is refused while it is off. */
extern bool opr_guards_are_on;

/* Reports an error if the analyzed query or expression has one. With `only_shown`, its result goes nowhere
   but to the client, which may then ask for hex by an explicit cast. */
void opr_refuse_misuse(Node *tree, bool only_shown);

/* The same for a conversion to text, which is named as in "concat()". */
void opr_refuse_hex(const char *conversion);

#endif
