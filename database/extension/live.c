/* Answers from the enclave, and the two SQL functions through which a client authenticates. */
#include "extension/live.h"

#include "extension/calls.h"
#include "extension/link.h"

#include "access/xact.h"
#include "lib/stringinfo.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/plancache.h"

#include "mailbox/mailbox.h"

PG_FUNCTION_INFO_V1(opr_challenge);
PG_FUNCTION_INFO_V1(opr_authenticate);

#define TICKET_DIGITS (2 * (size_t)OPR_TICKET_SIZE)
/* One byte more than a log keeps, so that the enclave sees that it is too long. */
#define LONGEST_QUERY ((1 << 20) + 1)
#define ATTEMPTS 4
#define USUAL_OPERATORS 64

char *opr_ticket;

static StringInfoData request;
static opr_reply reply;
static OprValue body;
/* Counts links. Each has a worker of its own, which must be told the ticket, the query and the operators. */
static uint64 era;
static const char *told_query;
static TimestampTz told_start;

static inline void put(const void *data, size_t size) {
    if (unlikely(request.len + size >= (size_t)request.maxlen)) enlargeStringInfo(&request, (int)size);
    memcpy(request.data + request.len, data, size);
    request.len += (int)size;
}

static void begin_request(char kind) {
    if (unlikely(!request.data)) {
        MemoryContext before = MemoryContextSwitchTo(TopMemoryContext);
        initStringInfo(&request);
        MemoryContextSwitchTo(before);
    }
    request.data[0] = kind;
    request.len = 1;
}

static void put_values(const OprValue *values, int count) {
    for (int i = 0; i < count; i++) {
        put(&values[i].size, sizeof values[i].size);
        put(values[i].data, values[i].size);
    }
}

pg_attribute_noreturn() static void refused(void) {
    int size = (int)body.size;
    if (reply.verdict == OPR_NOT_AUTHENTICATED)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("the enclave refuses: %.*s", size, body.data),
                errhint("Connect with `opreplay sql`, which proves that it holds the key."));
    if (reply.verdict == OPR_OUT_OF_SCOPE)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("the enclave refuses: %.*s", size, body.data),
                errhint("`opreplay db grant` grants a column, and with --former a name that it had. A label "
                        "that names no column cannot be granted: the owner must write the value again, "
                        "and then REINDEX and ANALYZE its table."));
    if (reply.verdict == OPR_CANNOT_RECORD)
        ereport(ERROR, errcode(ERRCODE_DISK_FULL),
                errmsg("the enclave cannot record the call: %.*s", size, body.data),
                errhint("No call runs unrecorded. Free some space; no recorded call is lost."));
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("the enclave refuses: %.*s", size, body.data));
}

/* False if the request should be made again, on a new link. A worker's death is an error only for a request
   that could have caused it. */
static bool send_request(bool runs_operator) {
    OprValue whole;
    OprExchange end = opr_link_exchange((OprValue){request.data, request.len}, &whole);
    if (end == OPR_DIED && runs_operator)
        ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION), errmsg("the enclave died during a call"),
                errhint("If recording is on, the call is in the log. The next statement starts afresh."));
    if (end != OPR_EXCHANGED) return false;
    if (whole.size < sizeof reply) elog(ERROR, "the enclave's reply is too short");
    memcpy(&reply, whole.data, sizeof reply);
    body = (OprValue){whole.data + sizeof reply, whole.size - sizeof reply};
    if (unlikely(reply.verdict != OPR_DONE)) refused();
    return true;
}

static bool tell(char kind, const char *data, size_t size) {
    begin_request(kind);
    put(data, size);
    return send_request(false);
}

const char *opr_scope(void) { return opr_ticket + strnlen(opr_ticket, TICKET_DIGITS); }

static bool be_linked(void) {
    if (likely(opr_link_is_up())) return true;
    era++;
    told_start = DT_NOBEGIN;
    opr_link_open();
    if (!opr_ticket[0]) return true;
    char ticket[OPR_TICKET_SIZE];
    begin_request(OPR_ASK_RESUME);
    put(ticket, hex_decode(opr_ticket, opr_scope() - opr_ticket, ticket));
    put(opr_scope(), strlen(opr_scope()));
    return send_request(false);
}

/* Each run of a statement has operators of its own. A short one would spend half its requests on finding
 * them. */
static bool find_number(OprOperator *op) {
    static HTAB *found;
    if (!found) {
        HASHCTL layout = {.keysize = sizeof op->name, .entrysize = sizeof *op};
        found = hash_create("opreplay operators", USUAL_OPERATORS, &layout, HASH_ELEM | HASH_STRINGS);
    }
    OprOperator *known = hash_search(found, op->name, HASH_FIND, NULL);
    if (!known || known->era != era) {
        if (!tell(OPR_ASK_OPERATOR, op->name, strlen(op->name))) return false;
        known = hash_search(found, op->name, HASH_ENTER, NULL);
        memcpy(&known->number, body.data, sizeof known->number);
        known->era = era;
    }
    op->number = known->number;
    op->era = era;
    return true;
}

static bool be_ready(OprOperator *op) {
    if (!be_linked()) return false;
    TimestampTz start = GetCurrentStatementStartTimestamp();
    if (unlikely(told_start != start || told_query != debug_query_string)) {
        const char *text = debug_query_string ? debug_query_string : "";
        if (!tell(OPR_ASK_QUERY, text, strnlen(text, LONGEST_QUERY))) return false;
        told_start = start;
        told_query = debug_query_string;
    }
    return likely(!op || op->era == era) || find_number(op);
}

pg_attribute_noreturn() static void give_up(void) {
    ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("the enclave keeps closing the connection"));
}

static OprAnswer answer_of(opr_reply head, OprValue result) {
    return (OprAnswer){head.status, head.fault, head.plain, head.hash, result};
}

/* The request holds the operator or, if there is none, the count. */
static OprAnswer ask(char kind, OprOperator *op, int64 counted, const OprValue *values, int count) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!be_ready(op)) continue;
        begin_request(kind);
        if (op)
            put(&op->number, sizeof op->number);
        else
            put(&counted, sizeof counted);
        put_values(values, count);
        if (send_request(true)) return answer_of(reply, body);
    }
    give_up();
}

static OprAnswer live_call(OprOperator *op, const OprValue *arguments, int count) {
    return ask(OPR_ASK_CALL, op, 0, arguments, count);
}

static int live_calls(OprOperator *op, const OprValue *values, int arity, int count, OprAnswer *answers) {
    OprValue all = ask(OPR_ASK_CALLS, op, 0, values, arity * count).result;
    int answered = 0;
    for (size_t at = 0; answered == 0 || (answered < count && at < all.size); answered++) {
        opr_item item = {.size = all.size};
        if (all.size - at >= sizeof item) memcpy(&item, all.data + at, sizeof item);
        OprValue result = {all.data + at + sizeof item, item.size};
        if ((at += sizeof item + item.size) > all.size) elog(ERROR, "the enclave's reply is too short");
        answers[answered] = answer_of(item.head, result);
    }
    return answered;
}

static OprAnswer live_fold(OprOperator *op, const OprValue *values, int count) {
    return ask(OPR_ASK_FOLD, op, 0, values, count);
}

static OprAnswer live_count(OprValue total, int64 values) {
    return ask(OPR_ASK_COUNT, NULL, values, &total, 1);
}

static OprValue live_encrypt(const OprPlain *plain, bool needed) {
    opr_plain_head head = {plain->digest, plain->reading, plain->type};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (!be_ready(NULL)) continue;
        begin_request(OPR_ASK_ENCRYPT);
        put(&head, sizeof head);
        put_values(&plain->label, 1);
        put(plain->value.data, plain->value.size);
        if (send_request(false)) return body;
    }
    give_up();
}

static bool sees_everything(void) { return opr_ticket[0] && !opr_scope()[0]; }

const OprSource opr_live_source = {live_call,  live_calls,   live_fold,
                                   live_count, live_encrypt, sees_everything};

static void relay(char kind, OprValue message) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++)
        if (be_linked() && tell(kind, message.data, message.size)) return;
    give_up();
}

Datum opr_challenge(PG_FUNCTION_ARGS) {
    relay(OPR_ASK_CHALLENGE, opr_value(PG_GETARG_VARLENA_PP(0)));
    PG_RETURN_BYTEA_P(opr_varlena(body));
}

Datum opr_authenticate(PG_FUNCTION_ARGS) {
    relay(OPR_ASK_PROOF, opr_value(PG_GETARG_VARLENA_PP(0)));
    if (body.size < OPR_TICKET_SIZE) elog(ERROR, "the enclave's reply is too short");
    char digits[TICKET_DIGITS + 1] = {0};
    hex_encode(body.data, OPR_TICKET_SIZE, digits);
    char *ticket = psprintf("%s%.*s", digits, (int)body.size - OPR_TICKET_SIZE, body.data + OPR_TICKET_SIZE);
    /* A plan has been guarded for the scope under which it was made (sight.c). */
    ResetPlanCache();
    /* From this source it outlasts a rollback and RESET ALL, as the enclave's trust does. */
    SetConfigOption("opreplay.ticket", ticket, PGC_SUSET, PGC_S_OVERRIDE);
    PG_RETURN_VOID();
}
