/* Answers from recorded calls, for a clone that has no enclave.

   A call is looked up by its operator and its arguments, so order does not matter. But a statement that is
   run as it was recorded asks for one call after another, so the call after the last one found is tried
   first. That saves the hash tables' cache misses, and gives each of two equal calls the ciphertext that it
   got. */
#include "extension/replay.h"

#include "extension/clocks.h"
#include "extension/implied.h"
#include "extension/planning.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"

#include <time.h>

#include "mailbox/mailbox.h"

#define MILLISECOND 1000000

static bool replays_delays;

static struct {
    const char *text;
    TimestampTz start;
    uint32 query; /* Its mark, or zero if it is none of the recorded ones. */
    uint64 next;  /* The call to try first. */
} statement = {.start = DT_NOBEGIN, .next = OPR_INDEX_START};

typedef struct {
    OprOperator *op;
    const OprValue *arguments;
    int arity;
    uint64 count; /* See opr_asked_of. */
    bool folds;
} Question;

/* An operator's era holds its comparison's number plus one. */
static void prepare(OprOperator *op) {
    if (unlikely(op->era == 0)) {
        opr_open_index();
        op->number = opr_recorded_operator(op->name);
        op->era = 1 + opr_comparison_number(op->name);
    }
    TimestampTz start = GetCurrentStatementStartTimestamp();
    if (likely(statement.start == start && statement.text == debug_query_string)) return;
    statement.start = start;
    statement.text = debug_query_string;
    const char *text = debug_query_string ? debug_query_string : "";
    opr_call_key key = {.op = OPR_FIRST_CALL, .query = opr_query_mark(text, strlen(text))};
    uint64 first = opr_recorded_call(&key);
    statement.query = first ? key.query : 0;
    if (first) statement.next = first;
}

static bool is_of_another_query(const opr_indexed_call *call) {
    return call->result && statement.query && call->query != statement.query;
}

static const opr_indexed_call *expected(const Question *question) {
    if (statement.next >= opr_recorded.calls.size) return NULL;
    const opr_indexed_call *call = opr_call_at(&opr_recorded, statement.next);
    if (call->op != question->op->number || call->arity != question->arity ||
        opr_asked_of(call) != question->count || call->fault != OPR_NO_FAULT || is_of_another_query(call))
        return NULL;
    for (int i = 0; i < question->arity; i++) {
        OprValue argument = question->arguments[i];
        if (!opr_value_is(&opr_recorded, opr_arguments_of(call)[i], argument.data, argument.size))
            return NULL;
    }
    return call;
}

static const opr_indexed_call *looked_up(opr_call_key key) {
    uint64 offset = key.op == OPR_UNRECORDED ? 0 : opr_recorded_call(&key);
    if (offset && is_of_another_query(opr_call_at(&opr_recorded, offset))) {
        key.query = statement.query;
        uint64 own = opr_recorded_call(&key);
        if (own) offset = own;
    }
    return offset ? opr_call_at(&opr_recorded, offset) : NULL;
}

/* Its label is "constant", or has a role after a colon (opreplay_runtime/labels.py). */
static bool is_constant(OprValue value) {
    const uint32 start = 3;
    uint32 size = value.size > start ? (uint8)value.data[start - 1] : 0;
    if (size >= 0x80 || start + size > value.size) return false;
    const char *label = value.data + start;
    return memchr(label, ':', size) || (size == strlen("constant") && memcmp(label, "constant", size) == 0);
}

static const char *likely_cause(const Question *question, const opr_call_key *key) {
    if (opr_statement_writes())
        return "A clone replays reads, not a history of writes. It has the rows as they were when it was "
               "made, "
               "so a recorded write has changed them already and cannot be run again.";
    for (int i = 0; i < question->arity; i++)
        if (!key->arguments[i] && is_constant(question->arguments[i]))
            return psprintf(
                "Argument %d is a constant that is not in the log. Each encryption of a constant gives "
                "another ciphertext, so take the statement from `opreplay log queries`.",
                i + 1);
    for (int i = 0; i < question->arity; i++)
        if (!key->arguments[i])
            return psprintf(
                "No recorded call has seen argument %d. Its row was written later, or the recorded "
                "plan did not read it, or no recorded query uses its column.",
                i + 1);
    if (question->arity == 0 && question->count)
        return "No recorded query had this plain value encrypted under this label. It was written later, or "
               "it "
               "is random, or the recorded plan did not read its row.";
    if (question->folds)
        return "An aggregate's intermediate values depend on the order of its rows, so a parallel plan, a "
               "synchronized scan or another join order can differ from the recorded run. Record and replay "
               "with max_parallel_workers_per_gather = 0 and synchronize_seqscans = off.";
    if (key->op == OPR_UNRECORDED && question->op->era == 1) return "No recorded query calls this operator.";
    return "The arguments are in the log, but not together in such a call. The query asks something new, or "
           "its plan does: another sort, join or index compares other pairs.";
}

pg_attribute_noreturn() static void refuse(const Question *question, const opr_call_key *key) {
    const char *cause = likely_cause(question, key);
    ereport(
        ERROR, errcode(ERRCODE_NO_DATA_FOUND),
        errmsg("this call of %s is not in the log, and a clone cannot make new calls", question->op->name),
        errhint("%s%s", cause, opr_logs_were_pruned() ? " The call may also have been pruned." : ""));
}

static int64 nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64CONST(1000) * MILLISECOND + now.tv_nsec;
}

/* Most calls are far shorter than any sleep, so the last two milliseconds are spun. */
static void delay(int64 nanoseconds) {
    for (int64 end = nanoseconds_now() + nanoseconds; nanoseconds > 0;
         nanoseconds = end - nanoseconds_now()) {
        CHECK_FOR_INTERRUPTS();
        if (nanoseconds > 2 * MILLISECOND) pg_usleep(1000);
    }
}

/* A given answer takes the place of the call's own. */
static OprAnswer replayed(const opr_indexed_call *call, int8 plain) {
    statement.next = (const char *)call - opr_recorded.calls.start + opr_call_size(call->arity);
    if (unlikely(replays_delays)) delay((int64)call->duration * OPR_DURATION_STEP);
    OprAnswer answer = {call->status, call->fault, plain, call->hash, {NULL, 0}};
    if (call->result) {
        const opr_indexed_value *result = opr_value_at(&opr_recorded, call->result);
        answer.result = (OprValue){opr_bytes_of(result), result->size};
    }
    return answer;
}

/* If the log does not tell, it leaves in `key` what was looked for. */
static inline bool find(const Question *question, opr_call_key *key, OprAnswer *answer) {
    prepare(question->op);
    const opr_indexed_call *call = expected(question);
    if (unlikely(!call)) {
        *key = (opr_call_key){.op = question->op->number, .count = question->count, .arity = question->arity};
        for (int i = 0; i < question->arity; i++)
            key->arguments[i] = opr_recorded_value(question->arguments[i]);
        call = looked_up(*key);
    }
    int8 plain = call ? call->plain : 0;
    if (!call) call = opr_implied(question->op->era - 1, key, &plain);
    if (call) *answer = replayed(call, plain);
    return call != NULL;
}

static OprAnswer answer(Question question) {
    opr_call_key key;
    OprAnswer found;
    if (likely(find(&question, &key, &found))) return found;
    bool compares = question.op->era > 1;
    if (compares && opr_planner_takes_a_guess()) return (OprAnswer){0};
    refuse(&question, &key);
}

static OprAnswer replay_call(OprOperator *op, const OprValue *arguments, int count) {
    return answer((Question){op, arguments, count, 0, false});
}

/* It stops where the enclave did, so that the calls come in the recorded order. */
static int replay_calls(OprOperator *op, const OprValue *values, int arity, int count, OprAnswer *answers) {
    opr_call_key key;
    answers[0] = replay_call(op, values, arity);
    int done = 1;
    for (size_t bytes = 0; done < count && opr_has_result(&answers[done - 1]); done++) {
        if ((bytes += answers[done - 1].result.size) >= OPR_BATCH_BYTES) break;
        if (!find(&(Question){op, values += arity, arity, 0, false}, &key, &answers[done])) break;
    }
    return done;
}

static OprAnswer replay_fold(OprOperator *op, const OprValue *values, int count) {
    OprAnswer total = {.result = values[0]};
    for (int i = 1; i < count && total.result.data; i++)
        total = answer((Question){op, (OprValue[]){total.result, values[i]}, 2, 0, true});
    return total;
}

static OprAnswer replay_count(OprValue total, int64 values) {
    static OprOperator count = {.name = OPR_COUNT_BUILTIN};
    return answer((Question){&count, &total, 1, (uint32)values, true});
}

static OprValue replay_encrypt(const OprPlain *plain, bool needed) {
    static OprOperator encrypt = {.name = OPR_ENCRYPT_BUILTIN};
    Question question = {&encrypt, NULL, 0, plain->digest, false};
    opr_call_key key;
    OprAnswer found;
    if (find(&question, &key, &found)) return found.result;
    if (needed) refuse(&question, &key);
    return (OprValue){NULL, 0};
}

OprValue opr_replay_clock(uint32 reading) {
    static OprOperator clock = {.name = OPR_CLOCK_BUILTIN};
    prepare(&clock);
    const opr_indexed_call *call = looked_up((opr_call_key){.op = clock.number, .count = reading});
    if (!call) return (OprValue){NULL, 0};
    const opr_indexed_value *result = opr_value_at(&opr_recorded, call->result);
    return (OprValue){opr_bytes_of(result), result->size};
}

static bool never(void) { return false; }

void opr_init_replay(void) {
    static const OprSource source = {replay_call,  replay_calls,   replay_fold,
                                     replay_count, replay_encrypt, never};
    DefineCustomStringVariable("opreplay.replay_index", "In a clone, the folder of the recorded calls.", NULL,
                               &opr_index_folder, "", PGC_SIGHUP, 0, NULL, NULL, NULL);
    DefineCustomBoolVariable("opreplay.replay_delays", "In a clone, makes each call take as long as it did.",
                             NULL, &replays_delays, false, PGC_USERSET, 0, NULL, NULL, NULL);
    if (opr_index_folder[0] == '\0') return;
    opr_source = &source;
    opr_watch_planning();
    opr_stop_clocks();
}
