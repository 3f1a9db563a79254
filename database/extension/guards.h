#ifndef OPR_GUARDS_H
#define OPR_GUARDS_H

/* Installs the hooks that check statements, and that note the objects which they create. */
void opr_init_guards(void);

#endif
