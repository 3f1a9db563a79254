/* What _PG_init and long loops ask of the server. Every setting has the value that it starts with. */
#include "server.h"

#include <limits.h>
#include <locale.h>

#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/guc.h"

/* An extension's own hooks may prepare something from the value, so they are called as in the server. */
#define START_SETTING()                                                                                      \
    void *extra = NULL;                                                                                      \
    if (check != NULL && !check(&value, &extra, PGC_S_DEFAULT)) op_pg_fail("XX000");                         \
    if (assign != NULL) assign(value, extra);                                                                \
    *variable = value

void DefineCustomBoolVariable(const char *name, const char *summary, const char *details, bool *variable,
                              bool value, GucContext context, int flags, GucBoolCheckHook check,
                              GucBoolAssignHook assign, GucShowHook show) {
    START_SETTING();
}

void DefineCustomIntVariable(const char *name, const char *summary, const char *details, int *variable,
                             int value, int least, int most, GucContext context, int flags,
                             GucIntCheckHook check, GucIntAssignHook assign, GucShowHook show) {
    START_SETTING();
}

void DefineCustomRealVariable(const char *name, const char *summary, const char *details, double *variable,
                              double value, double least, double most, GucContext context, int flags,
                              GucRealCheckHook check, GucRealAssignHook assign, GucShowHook show) {
    START_SETTING();
}

void DefineCustomEnumVariable(const char *name, const char *summary, const char *details, int *variable,
                              int value, const struct config_enum_entry *choices, GucContext context,
                              int flags, GucEnumCheckHook check, GucEnumAssignHook assign, GucShowHook show) {
    START_SETTING();
}

void DefineCustomStringVariable(const char *name, const char *summary, const char *details, char **variable,
                                const char *first, GucContext context, int flags, GucStringCheckHook check,
                                GucStringAssignHook assign, GucShowHook show) {
    char *value = first == NULL ? NULL : strdup(first);
    START_SETTING();
}

void MarkGUCPrefixReserved(const char *prefix) {}

/* No function here takes a time zone by its name, so a setting may name any. */
bool check_timezone(char **name, void **extra, GucSource source) { return true; }

/* An extension may ask for shared memory, but the functions that would use it are missing. */
bool process_shared_preload_libraries_in_progress = false;
shmem_request_hook_type shmem_request_hook = NULL;
shmem_startup_hook_type shmem_startup_hook = NULL;
void RequestAddinShmemSpace(Size size) {}

/* The step budget and the limit on recursion end a call instead. */
volatile sig_atomic_t InterruptPending = false;
void ProcessInterrupts(void) {}
void check_stack_depth(void) {}

struct lconv *PGLC_localeconv(void) {
    static struct lconv c_locale = {
        .decimal_point = ".",
        .thousands_sep = "",
        .grouping = "",
        .int_curr_symbol = "",
        .currency_symbol = "",
        .mon_decimal_point = "",
        .mon_thousands_sep = "",
        .mon_grouping = "",
        .positive_sign = "",
        .negative_sign = "",
        .int_frac_digits = CHAR_MAX,
        .frac_digits = CHAR_MAX,
        .p_cs_precedes = CHAR_MAX,
        .p_sep_by_space = CHAR_MAX,
        .n_cs_precedes = CHAR_MAX,
        .n_sep_by_space = CHAR_MAX,
        .p_sign_posn = CHAR_MAX,
        .n_sign_posn = CHAR_MAX,
    };
    return &c_locale;
}
