/* Encrypted types for PostgreSQL. opreplay_database/catalog.py writes their SQL. */
#include "extension/guards.h"
#include "extension/link.h"
#include "extension/live.h"
#include "extension/replay.h"
#include "extension/scans.h"
#include "extension/sight.h"

#include "fmgr.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

const OprSource *opr_source = &opr_live_source;

static const char *show_nothing(void) { return ""; }

void _PG_init(void) {
    DefineCustomStringVariable("opreplay.socket", "The socket of the enclave.", NULL, &opr_socket_path, "",
                               PGC_SIGHUP, 0, NULL, NULL, NULL);
    DefineCustomStringVariable("opreplay.ticket", "Shows the enclave that this session has authenticated.",
                               NULL, &opr_ticket, "", PGC_SUSET,
                               GUC_NO_SHOW_ALL | GUC_NO_RESET_ALL | GUC_DISALLOW_IN_FILE | GUC_SUPERUSER_ONLY,
                               NULL, NULL, show_nothing);
    opr_init_guards();
    opr_init_replay();
    opr_watch_scans();
    opr_init_sight();
    MarkGUCPrefixReserved("opreplay");
}
