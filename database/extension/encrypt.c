/* Has the enclave encrypt a value that the server has:

       fee * "encrypt int4"(qty, 'sales.fee:plain')

   A label with the role `plain` marks an operand in a statement that stores nothing. Equal operands share a
   ciphertext, so most rows need no request. Any other value gets one of its own, unless it is the same for
   all rows, as now() is.

   A clone has to find an operand's ciphertext, but the log must not hold its value. So the log gets a
   *digest* of it, under a key that is in the server's files. A clone is a copy of those, with the plain
   columns. A value that may be stored gets no digest: it may be gone from the plain columns by then, and a
   clone replays no write. A clock's value is no use to a clone, so the log also gets a digest of its
   expression, the *reading* (see clocks.c). */
#include "extension/encrypt.h"

#include "extension/calls.h"
#include "extension/plain_values.h"

#include "access/xlog.h"
#include "catalog/pg_control.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "common/hmac.h"
#include "common/sha2.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

PG_FUNCTION_INFO_V1(opr_encrypt);

#define NAME_PREFIX "encrypt "
#define OPERAND_ROLE ":plain"
#define KEPT_BYTES (1 << 20)

typedef struct {
    OprValue plain, ciphertext;
} Kept;

/* One place in a statement. */
typedef struct {
    uint8 type;
    bool shares;
    uint32 reading;
    MemoryContext memory; /* Of the table and its values. */
    HTAB *kept;
    size_t kept_bytes;
} Encrypter;

/* Zero unless it is one of these functions. */
static uint8 type_of(Oid function) {
    const char *name = get_func_name(function);
    if (!name || strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0) return 0;
    for (uint8 type = 1; type <= OPR_LAST_TYPE; type++)
        if (strcmp(name + strlen(NAME_PREFIX), opr_row_of(type)->name) == 0) return type;
    return 0;
}

bool opr_is_encryption(const Node *expression) {
    if (!expression || !IsA(expression, FuncExpr)) return false;
    const FuncExpr *call = (const FuncExpr *)expression;
    if (list_length(call->args) != 2 || !IsA(lsecond(call->args), Const)) return false;
    const Const *label = lsecond(call->args);
    return !label->constisnull && label->consttype == TEXTOID && type_of(call->funcid);
}

static Node *value_in(const Node *encryption) { return linitial(((const FuncExpr *)encryption)->args); }

static OprValue label_in(const Node *encryption) {
    const Const *label = lsecond(((const FuncExpr *)encryption)->args);
    return opr_value(PG_DETOAST_DATUM_PACKED(label->constvalue));
}

static bool is_operand(OprValue label) {
    size_t size = strlen(OPERAND_ROLE);
    return label.size > size && memcmp(label.data + label.size - size, OPERAND_ROLE, size) == 0;
}

static bool may_read_a_row(Node *node, void *unused) {
    if (!node) return false;
    bool is_known = IsA(node, Const) || IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, RelabelType) ||
                    IsA(node, CoerceViaIO) || IsA(node, SQLValueFunction) || IsA(node, List);
    return !is_known || expression_tree_walker(node, may_read_a_row, unused);
}

bool opr_reads_only_clocks(Node *expression) {
    return !may_read_a_row(expression, NULL) && contain_mutable_functions(expression) &&
           !contain_volatile_functions(expression);
}

bool opr_shares_ciphertexts(const Node *encryption) {
    return is_operand(label_in(encryption)) || opr_reads_only_clocks(value_in(encryption));
}

/* The key is the random secret in the cluster's control file, which no SQL function shows. Neither half of
   the result is zero, since a log leaves such a word out. */
static uint64 digest_of(const char *purpose, uint8 type, OprValue label, OprValue value) {
    uint8 digest[PG_SHA256_DIGEST_LENGTH];
    pg_hmac_ctx *hmac = pg_hmac_create(PG_SHA256);
    bool fails = pg_hmac_init(hmac, (const uint8 *)GetMockAuthenticationNonce(), MOCK_AUTH_NONCE_LEN) < 0 ||
                 pg_hmac_update(hmac, (const uint8 *)purpose, strlen(purpose) + 1) < 0 ||
                 pg_hmac_update(hmac, &type, sizeof type) < 0 ||
                 pg_hmac_update(hmac, (const uint8 *)&label.size, sizeof label.size) < 0 ||
                 pg_hmac_update(hmac, (const uint8 *)label.data, label.size) < 0 ||
                 pg_hmac_update(hmac, (const uint8 *)value.data, value.size) < 0 ||
                 pg_hmac_final(hmac, digest, sizeof digest) < 0;
    if (fails) elog(ERROR, "cannot compute a digest: %s", pg_hmac_error(hmac));
    pg_hmac_free(hmac);
    uint64 word;
    memcpy(&word, digest, sizeof word);
    return word | UINT64CONST(0x100000001);
}

uint32 opr_reading_of(const Node *encryption) {
    if (!opr_is_encryption(encryption)) return 0;
    OprValue label = label_in(encryption);
    if (!is_operand(label) || !opr_reads_only_clocks(value_in(encryption))) return 0;
    const char *text = deparse_expression(value_in(encryption), NIL, false, false);
    uint8 type = type_of(((const FuncExpr *)encryption)->funcid);
    return (uint32)digest_of(OPR_CLOCK_BUILTIN, type, label, (OprValue){text, strlen(text)});
}

OprValue opr_encrypt_plain(uint8 type, const char *label, OprValue value) {
    OprPlain plain = {.type = type, .label = {label, strlen(label)}, .value = value};
    plain.digest = digest_of(OPR_ENCRYPT_BUILTIN, type, plain.label, value);
    return opr_source->encrypt(&plain, true);
}

static uint32 hash_value(const void *key, Size unused) {
    const OprValue *value = key;
    return hash_bytes((const unsigned char *)value->data, (int)value->size);
}

static int values_differ(const void *one, const void *other, Size unused) {
    const OprValue *a = one, *b = other;
    return a->size != b->size || memcmp(a->data, b->data, a->size) != 0;
}

static void forget_all(Encrypter *encrypter) {
    MemoryContextReset(encrypter->memory);
    HASHCTL options = {.keysize = sizeof(OprValue),
                       .entrysize = sizeof(Kept),
                       .hash = hash_value,
                       .match = values_differ,
                       .hcxt = encrypter->memory};
    encrypter->kept = hash_create("opreplay plain values", 16, &options,
                                  HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
    encrypter->kept_bytes = 0;
}

static Encrypter *encrypter_of(FunctionCallInfo call) {
    FmgrInfo *function = call->flinfo;
    if (likely(function->fn_extra)) return function->fn_extra;
    Encrypter *encrypter = MemoryContextAllocZero(function->fn_mcxt, sizeof *encrypter);
    encrypter->type = type_of(function->fn_oid);
    if (!encrypter->type) elog(ERROR, "the name of a function that encrypts has no type in it");
    encrypter->shares = opr_is_encryption(function->fn_expr) && opr_shares_ciphertexts(function->fn_expr);
    if (encrypter->shares) {
        encrypter->reading = opr_reading_of(function->fn_expr);
        encrypter->memory =
            AllocSetContextCreate(function->fn_mcxt, "opreplay encrypter", ALLOCSET_SMALL_SIZES);
        forget_all(encrypter);
    }
    return function->fn_extra = encrypter;
}

static OprValue copied(Encrypter *encrypter, OprValue value) {
    encrypter->kept_bytes += value.size;
    return (OprValue){memcpy(MemoryContextAlloc(encrypter->memory, value.size), value.data, value.size),
                      value.size};
}

static OprValue encrypted(FunctionCallInfo call, OprValue value, bool needed) {
    Encrypter *encrypter = encrypter_of(call);
    Kept *kept = encrypter->shares ? hash_search(encrypter->kept, &value, HASH_FIND, NULL) : NULL;
    if (kept) return kept->ciphertext;
    OprRoom unused;
    OprPlain plain = {.type = encrypter->type, .value = value, .reading = encrypter->reading};
    if (!opr_encode(OPR_TEXT, call->args[1].value, &unused, &plain.label)) opr_refuse_unfit(OPR_TEXT);
    if (is_operand(plain.label))
        plain.digest = digest_of(OPR_ENCRYPT_BUILTIN, plain.type, plain.label, value);
    OprValue ciphertext = opr_source->encrypt(&plain, needed);
    if (!encrypter->shares || !ciphertext.data) return ciphertext;
    Kept new = {copied(encrypter, value), copied(encrypter, ciphertext)};
    *(Kept *)hash_search(encrypter->kept, &new.plain, HASH_ENTER, NULL) = new;
    return new.ciphertext;
}

Datum opr_encrypt(PG_FUNCTION_ARGS) {
    Encrypter *encrypter = encrypter_of(fcinfo);
    OprRoom room;
    OprValue value;
    if (!opr_encode(encrypter->type, PG_GETARG_DATUM(0), &room, &value)) opr_refuse_unfit(encrypter->type);
    /* Only here is nothing in use that opr_encrypt_ahead gave. */
    if (encrypter->kept_bytes > KEPT_BYTES && !hash_search(encrypter->kept, &value, HASH_FIND, NULL))
        forget_all(encrypter);
    PG_RETURN_BYTEA_P(opr_varlena(encrypted(fcinfo, value, true)));
}

bool opr_encrypt_ahead(FunctionCallInfo call, Datum value, OprValue *ciphertext) {
    Encrypter *encrypter = encrypter_of(call);
    bool is_varlena = encrypter->type == OPR_DECIMAL || opr_varies_in_length(encrypter->type);
    if (is_varlena && (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))) return false;
    OprRoom room;
    OprValue encoded;
    if (encrypter->kept_bytes > KEPT_BYTES || !opr_encode(encrypter->type, value, &room, &encoded))
        return false;
    *ciphertext = encrypted(call, encoded, false);
    return ciphertext->data != NULL;
}
