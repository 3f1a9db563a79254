/* See start.c. */
#ifndef OPR_START_H
#define OPR_START_H

#include "objects.h"

/* A global or a block, and what the constructors left in it. The instrumenter knows the layout. */
typedef struct {
    void *place;
    const void *content;
    uint64_t size;
} opr_start_part;

/* The newest block that the constructors left. Neither it nor an older one is a call's leak. */
extern const opr_object *opr_start_heap;

void opr_reset_globals(void); /* from the instrumenter */
void opr_restore_start_state(void);

#endif
