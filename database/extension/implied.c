#include "extension/implied.h"

#include "runtime/abi.h"

/* How two values may stand. Each recorded call rules some of it out. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, ORDERS = LESS | EQUAL | GREATER };
enum { MATCHES = 8, DIFFERS = 16, PATTERNS = MATCHES | DIFFERS };
#define THREE_WAY 0

static const struct {
    const char *suffix;
    uint8 among, true_for;
} kinds[] = {
    {"lt", ORDERS, LESS},       {"le", ORDERS, LESS | EQUAL},    {"eq", ORDERS, EQUAL},
    {"gt", ORDERS, GREATER},    {"ge", ORDERS, GREATER | EQUAL}, {"ne", ORDERS, LESS | GREATER},
    {"cmp", ORDERS, THREE_WAY}, {"like", PATTERNS, MATCHES},     {"not_like", PATTERNS, DIFFERS},
};
#define KINDS lengthof(kinds)

/* The index's number for each comparison of a type that has been asked about. */
static uint32 numbers[OPR_LAST_TYPE + 1][KINDS];

uint32 opr_comparison_number(const char *name) {
    for (uint32 type = 1; type <= OPR_LAST_TYPE; type++) {
        /* Only for a type with a twin does the catalog declare commutators and negators. */
        const opr_type_row *row = opr_row_of(type);
        if (row->sql_twin[0] == '\0') continue;
        size_t size = strlen(row->name);
        if (strncmp(name, row->name, size) != 0 || name[size] != '_') continue;
        uint32 found = 0;
        for (uint32 kind = 0; kind < KINDS; kind++) {
            char sibling[NAMEDATALEN];
            snprintf(sibling, sizeof sibling, "%s_%s", row->name, kinds[kind].suffix);
            numbers[type][kind] = opr_recorded_operator(sibling);
            if (strcmp(name, sibling) == 0) found = 1 + type * KINDS + kind;
        }
        return found;
    }
    return 0;
}

static uint8 left_possible(uint32 kind, int8 result) {
    if (kinds[kind].true_for == THREE_WAY) return result < 0 ? LESS : result > 0 ? GREATER : EQUAL;
    return result ? kinds[kind].true_for : kinds[kind].among & ~kinds[kind].true_for;
}

static uint8 mirrored(uint8 orders) {
    return (orders & EQUAL) | (orders & LESS ? GREATER : 0) | (orders & GREATER ? LESS : 0);
}

static bool settles(uint32 kind, uint8 possible, int8 *answer) {
    for (*answer = kinds[kind].true_for == THREE_WAY ? -1 : 0; *answer <= 1; ++*answer)
        if (possible && (possible & ~left_possible(kind, *answer)) == 0) return true;
    return false;
}

const opr_indexed_call *opr_implied(uint32 comparison, const opr_call_key *key, int8 *answer) {
    if (comparison == 0 || key->arity != 2) return NULL;
    uint32 type = (comparison - 1) / KINDS, asked = (comparison - 1) % KINDS;
    uint8 among = kinds[asked].among, possible = among;
    for (uint32 kind = 0; kind < KINDS; kind++) {
        if (kinds[kind].among != among || numbers[type][kind] == OPR_UNRECORDED) continue;
        for (int swap = 0; swap <= (among == ORDERS); swap++) {
            opr_call_key other = {.op = numbers[type][kind],
                                  .arity = 2,
                                  .arguments = {key->arguments[swap], key->arguments[!swap]}};
            uint64 offset = opr_recorded_call(&other);
            if (!offset) continue;
            const opr_indexed_call *call = opr_call_at(&opr_recorded, offset);
            if (call->status || OPR_ENDS_CALL(call->fault)) continue;
            uint8 left = left_possible(kind, call->plain);
            possible &= swap ? mirrored(left) : left;
            if (settles(asked, possible, answer)) return call;
        }
    }
    return NULL;
}
