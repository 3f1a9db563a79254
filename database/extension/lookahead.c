/* Makes a sequential scan's calls a page at a time, since a round trip costs more than most operators.

   A scan knows the visible rows of its page. So the first call of a site on a page asks for the rest of the
   page as well, leaving out the rows that an earlier condition has rejected. The executor runs as it always
   does, and finds the answers ready. An operator's failure is reported only when it reaches that row,
   unless it ends the worker.

   All of this is prediction. An answer is used only if the executor comes with the ciphertexts that it was
   asked for, so a parameter that changes, or a scan that starts again, costs calls but cannot change a
   result. */
#include "extension/lookahead.h"

#include "extension/calls.h"
#include "extension/encrypt.h"

#include "access/heapam.h"
#include "nodes/extensible.h"
#include "storage/bufmgr.h"

#include "mailbox/mailbox.h"

/* A scan that stops after a few rows should pay for no others. */
#define CALLS_BEFORE_LOOKING_AHEAD 64
/* Constants are sent for each row. */
#define LONGEST_ARGUMENT 2048
#define TAG_SIZE 16

/* SKIPPED is a row for which the executor will make no call, because of a condition or a NULL. */
typedef enum { UNKNOWN, SKIPPED, ANSWERED } Knowledge;

struct OprSite {
    ExtensibleNode node;
    SeqScanState *scan;
    const OprSite *gate;
    OprOrigin origins[OPR_MAX_ARGUMENTS];
    uint64 position, calls; /* Where its last call was, and how many there were on the way there. */
    BlockNumber page;
    uint8 known[MaxHeapTuplesPerPage + 1]; /* This and `rows` go by a row's offset in the page. */
    struct Row {
        uint64 arguments; /* Their fingerprint. */
        OprAnswer answer;
    } *rows;
    char *results;
    size_t room;
    bool is_steady;
    struct Row last; /* If so, its last call. */
};

static const char site_name[] = "opreplay site";

OprSite *opr_add_site(SeqScanState *scan, const OprSite *gate, FunctionCallInfo call,
                      const OprOrigin *origins) {
    OprSite *site = MemoryContextAlloc(scan->ss.ps.state->es_query_cxt, sizeof *site);
    *site = (OprSite){{T_ExtensibleNode, site_name}, scan, gate, .page = InvalidBlockNumber};
    memcpy(site->origins, origins, call->nargs * sizeof *origins);
    call->context = (Node *)site;
    return site;
}

void opr_add_steady_site(SeqScanState *scan, FunctionCallInfo call) {
    opr_add_site(scan, NULL, call, (OprOrigin[OPR_MAX_ARGUMENTS]){0})->is_steady = true;
}

static Knowledge knowledge(const OprSite *site, BlockNumber page, OffsetNumber row) {
    if (site->page != page) return UNKNOWN;
    return site->known[row] == ANSWERED && !opr_has_result(&site->rows[row].answer) ? UNKNOWN
                                                                                    : site->known[row];
}

static bool is_fit(OprValue value) { return value.size >= TAG_SIZE && value.size <= LONGEST_ARGUMENT; }

static bool read_datum(Datum datum, OprValue *value) {
    if (VARATT_IS_EXTERNAL(datum) || VARATT_IS_COMPRESSED(datum)) return false;
    *value = opr_value((struct varlena *)DatumGetPointer(datum));
    return is_fit(*value);
}

/* A ciphertext ends in its tag, which is as good as random. */
static uint64 fingerprint(const OprValue *values, int arity) {
    uint64 mixed = 0, tag;
    for (int i = 0; i < arity; i++) {
        memcpy(&tag, values[i].data + values[i].size - sizeof tag, sizeof tag);
        mixed = mixed * UINT64CONST(0x9E3779B97F4A7C15) + tag;
    }
    return mixed;
}

/* ANSWERED if the operator is to be called for a later row, with `values`. `now` has this row's. */
static Knowledge predict(const OprSite *site, HeapScanDesc scan, OffsetNumber row, const OprValue *now,
                         int arity, OprValue *values) {
    for (const OprSite *gate = site->gate; gate; gate = gate->gate) {
        Knowledge known = knowledge(gate, site->page, row);
        if (known != ANSWERED) return known;
        if (!gate->rows[row].answer.plain) return SKIPPED;
    }
    Page page = BufferGetPage(scan->rs_cbuf);
    HeapTupleData tuple = {.t_data = (HeapTupleHeader)PageGetItem(page, PageGetItemId(page, row))};
    for (int i = 0; i < arity; i++) {
        OprOrigin origin = site->origins[i];
        if (origin.site) {
            Knowledge known = knowledge(origin.site, site->page, row);
            if (known != ANSWERED) return known;
            if (!is_fit(values[i] = origin.site->rows[row].answer.result)) return UNKNOWN;
        } else if (origin.column) {
            bool is_null;
            Datum datum = heap_getattr(&tuple, origin.column, scan->rs_base.rs_rd->rd_att, &is_null);
            if (is_null) return SKIPPED;
            bool is_known = origin.encryption
                                ? opr_encrypt_ahead(origin.encryption, datum, &values[i]) && is_fit(values[i])
                                : read_datum(datum, &values[i]);
            if (!is_known) return UNKNOWN;
        } else {
            values[i] = now[i];
        }
    }
    return ANSWERED;
}

/* The source's results last only until it is next asked. */
static void keep_results(OprSite *site, OprAnswer *answers, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++) size += answers[i].result.size;
    if (size == 0) return;
    if (size > site->room) {
        char *smaller = site->results;
        site->results = MemoryContextAlloc(site->scan->ss.ps.state->es_query_cxt, 2 * size);
        site->room = 2 * size;
        if (smaller) pfree(smaller);
    }
    char *next = site->results;
    for (int i = 0; i < count; next += answers[i++].result.size)
        if (answers[i].result.size)
            answers[i].result.data = memcpy(next, answers[i].result.data, answers[i].result.size);
}

static void look_ahead(OprSite *site, HeapScanDesc scan, OprOperator *op, const OprValue *now, int arity) {
    OffsetNumber rows[OPR_LARGEST_BATCH] = {scan->rs_vistuples[scan->rs_cindex]};
    OprValue values[OPR_LARGEST_BATCH * OPR_MAX_ARGUMENTS], *next = values + arity;
    OprAnswer answers[OPR_LARGEST_BATCH];
    memcpy(values, now, arity * sizeof *now);
    if (!site->rows)
        site->rows = MemoryContextAlloc(site->scan->ss.ps.state->es_query_cxt,
                                        lengthof(site->known) * sizeof *site->rows);
    site->page = scan->rs_cblock;
    memset(site->known, UNKNOWN, sizeof site->known);
    int calls = 1;
    for (int at = scan->rs_cindex + 1; at < (int)scan->rs_ntuples && calls < OPR_LARGEST_BATCH; at++) {
        OffsetNumber row = scan->rs_vistuples[at];
        Knowledge known = predict(site, scan, row, now, arity, next);
        if (known == UNKNOWN) break;
        if (known == SKIPPED) {
            site->known[row] = SKIPPED;
            continue;
        }
        rows[calls++] = row;
        next += arity;
    }
    int answered = opr_source->calls(op, values, arity, calls, answers);
    keep_results(site, answers, answered);
    for (int i = 0; i < answered; i++) {
        site->rows[rows[i]] = (struct Row){fingerprint(values + (ptrdiff_t)i * arity, arity), answers[i]};
        site->known[rows[i]] = ANSWERED;
    }
}

/* Whether the scan has come far enough since it last started again or turned back. */
static bool is_under_way(OprSite *site, HeapScanDesc scan) {
    if (!scan || !scan->rs_inited || !(scan->rs_base.rs_flags & SO_ALLOW_PAGEMODE)) return false;
    uint64 position = (uint64)scan->rs_cblock << 32 | (uint32)scan->rs_cindex;
    if (position <= site->position) site->calls = 0;
    site->position = position;
    return ++site->calls > CALLS_BEFORE_LOOKING_AHEAD;
}

static bool answer_again(OprSite *site, OprOperator *op, FunctionCallInfo fcinfo, OprAnswer *answer) {
    OprValue now[OPR_MAX_ARGUMENTS];
    for (int i = 0; i < PG_NARGS(); i++)
        if (!read_datum(PG_GETARG_DATUM(i), &now[i])) return false;
    uint64 arguments = fingerprint(now, PG_NARGS());
    if (site->calls == 0 || site->last.arguments != arguments) {
        OprAnswer fresh = opr_source->call(op, now, PG_NARGS());
        keep_results(site, &fresh, 1);
        site->last = (struct Row){arguments, fresh};
        site->calls++;
    }
    *answer = site->last.answer;
    return true;
}

bool opr_answer_ahead(OprOperator *op, FunctionCallInfo fcinfo, OprAnswer *answer) {
    OprSite *site = (OprSite *)fcinfo->context;
    if (!IsA(site, ExtensibleNode) || site->node.extnodename != site_name) return false;
    if (site->is_steady) return answer_again(site, op, fcinfo, answer);
    HeapScanDesc scan = (HeapScanDesc)site->scan->ss.ss_currentScanDesc;
    OprValue now[OPR_MAX_ARGUMENTS];
    bool looks_ahead = is_under_way(site, scan);
    for (int i = 0; looks_ahead && i < PG_NARGS(); i++) looks_ahead = read_datum(PG_GETARG_DATUM(i), &now[i]);
    if (!looks_ahead) {
        /* Later sites must not go by its old answers. */
        site->page = InvalidBlockNumber;
        return false;
    }
    OffsetNumber row = scan->rs_vistuples[scan->rs_cindex];
    if (site->page != scan->rs_cblock || site->known[row] != ANSWERED ||
        site->rows[row].arguments != fingerprint(now, PG_NARGS()))
        look_ahead(site, scan, op, now, PG_NARGS());
    *answer = site->rows[row].answer;
    return true;
}
