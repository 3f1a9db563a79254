/* Type modifiers, as in enc_decimal(12, 2) and enc_text(20). PostgreSQL calls opr_modify for every value that
   is assigned or cast to such a type, whoever wrote the statement. A value that already obeys is kept as it
   is, with its label. The operators are in operator-corpus/operators/modifiers.c. */
#include "extension/modifiers.h"

#include "extension/calls.h"
#include "extension/encrypt.h"
#include "extension/types.h"

#include "nodes/pg_list.h"
#include "utils/memutils.h"

PG_FUNCTION_INFO_V1(opr_modify);

#define MODIFIER_LABEL "constant:position"

typedef struct {
    int32 modifier;
    bytea *ciphertext;
} Encrypted;

static bytea *encrypted(int32 modifier) {
    return opr_varlena(
        opr_encrypt_plain(OPR_INT4, MODIFIER_LABEL, (OprValue){(char *)&modifier, sizeof modifier}));
}

/* A clone finds a ciphertext only if the log has its making. It replays no write, so the modifier of an
   assignment is encrypted once for the session, and that of an explicit cast once for each statement. */
static OprValue ciphertext_of(int32 modifier, bool is_explicit, FmgrInfo *function) {
    static List *of_session;
    List **kept = is_explicit ? (List **)&function->fn_extra : &of_session;
    for (int i = 0; i < list_length(*kept); i++) {
        const Encrypted *each = list_nth(*kept, i);
        if (each->modifier == modifier) return opr_value(each->ciphertext);
    }
    MemoryContext before = MemoryContextSwitchTo(is_explicit ? function->fn_mcxt : TopMemoryContext);
    Encrypted made = {modifier, encrypted(modifier)};
    *kept = lappend(*kept, memcpy(palloc(sizeof made), &made, sizeof made));
    MemoryContextSwitchTo(before);
    return opr_value(made.ciphertext);
}

static OprAnswer ask(OprOperator *op, const OprValue *arguments) {
    OprAnswer answer = opr_source->call(op, arguments, 2);
    opr_require_result(op, &answer);
    return answer;
}

static bytea *modified(bytea *value, int32 modifier, bool is_explicit, FmgrInfo *function) {
    static OprOperator obeys = {.name = "decimal_obeys"}, modify = {.name = "decimal_modify"};
    static OprOperator assign = {.name = "text_modify"}, truncate = {.name = "text_truncate"};
    if (modifier < VARHDRSZ) return value;
    OprValue given = opr_value(value);
    bool is_text = opr_type_of(given) == OPR_TEXT;
    /* A text has no more characters than bytes, and their number is no secret. */
    if (is_text && opr_plaintext_size(given) <= modifier - VARHDRSZ) return value;
    OprValue arguments[] = {given, ciphertext_of(modifier, is_explicit, function)};
    if (!is_text) return ask(&obeys, arguments).plain ? value : opr_varlena(ask(&modify, arguments).result);
    OprValue result = ask(is_explicit ? &truncate : &assign, arguments).result;
    return opr_plaintext_size(result) == opr_plaintext_size(given) ? value : opr_varlena(result);
}

Datum opr_modify(PG_FUNCTION_ARGS) {
    PG_RETURN_BYTEA_P(modified(PG_GETARG_BYTEA_PP(0), PG_GETARG_INT32(1), PG_GETARG_BOOL(2), fcinfo->flinfo));
}

bytea *opr_modified_input(bytea *value, int32 modifier) {
    return opr_source->takes_new_calls() ? modified(value, modifier, false, NULL) : value;
}
