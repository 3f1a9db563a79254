/* The server's snprintf and its kin are models (models/printing.c). Under `run --sanitize` no model runs, so
   there the C library's serve, whose accesses AddressSanitizer checks. */
#include "server.h"

#ifdef OPR_SANITIZED
#undef vsnprintf
#undef vsprintf

int pg_vsnprintf(char *to, size_t limit, const char *format, va_list values) {
    return vsnprintf(to, limit, format, values);
}

int pg_vsprintf(char *to, const char *format, va_list values) { return vsprintf(to, format, values); }

int pg_snprintf(char *to, size_t limit, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = vsnprintf(to, limit, format, values);
    va_end(values);
    return length;
}

int pg_sprintf(char *to, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = vsprintf(to, format, values);
    va_end(values);
    return length;
}
#endif
