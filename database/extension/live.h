#ifndef OPR_LIVE_H
#define OPR_LIVE_H

/* The hidden setting opreplay.ticket, in hex but for its scope (see server/doorkeeper.hpp). It is a setting
   because those are what PostgreSQL copies to parallel workers. */
extern char *opr_ticket;

/* See server/scope.hpp. It is empty if the connection may see every column. */
const char *opr_scope(void);

#endif
