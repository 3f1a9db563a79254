/* What text search knows of characters. Under the C locale, no character beyond ASCII is in any class. */
#include "server.h"

#include <ctype.h>

#include "catalog/pg_collation_d.h"
#include "parser/scansup.h"
#include "utils/formatting.h"

/* The server's minor versions differ in which of these four forms they have. */
#define CLASS(name)                                                                                          \
    int t_##name(const char *at) { return name((uint8_t)at[0]); }                                            \
    int t_##name##_cstr(const char *at) { return t_##name(at); }                                             \
    int t_##name##_unbounded(const char *at) { return t_##name(at); }                                        \
    int t_##name##_with_len(const char *at, int size) { return t_##name(at); }

CLASS(isalnum)
CLASS(isalpha)
CLASS(isdigit)
CLASS(isprint)
CLASS(isspace)

char *lowerstr_with_len(const char *bytes, int size) { return str_tolower(bytes, size, C_COLLATION_OID); }
char *lowerstr(const char *string) { return lowerstr_with_len(string, (int)strlen(string)); }

/* What SQL takes for white space. A vertical tab is that from version 17 on. */
bool scanner_isspace(char c) {
    bool is_vertical_tab = (c == '\v') & (PG_VERSION_NUM >= 170000);
    return (c == ' ') | (c == '\t') | (c == '\n') | (c == '\r') | (c == '\f') | is_vertical_tab;
}
