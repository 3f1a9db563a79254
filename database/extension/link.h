/* This backend's connection to its worker in the enclave. */
#ifndef OPR_LINK_H
#define OPR_LINK_H

#include "extension/source.h"

typedef enum {
    OPR_EXCHANGED,
    OPR_RETIRED, /* The worker left without taking the request. */
    OPR_DIED,
} OprExchange;

/* The setting opreplay.socket. */
extern char *opr_socket_path;

/* False also if an error interrupted the last exchange, whose reply may yet come. */
bool opr_link_is_up(void);
/* Replaces any earlier link. */
void opr_link_open(void);
/* The reply lasts until the next exchange. Unless it is OPR_EXCHANGED, the link is down. */
OprExchange opr_link_exchange(OprValue request, OprValue *reply);

#endif
