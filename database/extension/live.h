#ifndef OPR_LIVE_H
#define OPR_LIVE_H

/* The hidden setting opreplay.ticket, in hex (see server/doorkeeper.hpp). It is a setting because those are
   what PostgreSQL copies to parallel workers. */
extern char *opr_ticket;

#endif
