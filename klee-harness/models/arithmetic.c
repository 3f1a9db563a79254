/* div and the conversions of byte order. */
#include <stdlib.h>

#include "library.h"

static void check_division(uint32_t site, int64_t dividend, int64_t divisor, int64_t least) {
    opr_check(site, divisor != 0, OPR_DIVIDE_BY_ZERO);
    opr_check(site, (dividend != least) | (divisor != -1), OPR_DIVISION_OVERFLOW);
}

div_t opr_model_div(uint32_t site, int dividend, int divisor) {
    check_division(site, dividend, divisor, INT32_MIN);
    return (div_t){.quot = dividend / divisor, .rem = dividend % divisor};
}

ldiv_t opr_model_ldiv(uint32_t site, long dividend, long divisor) {
    check_division(site, dividend, divisor, INT64_MIN);
    return (ldiv_t){.quot = dividend / divisor, .rem = dividend % divisor};
}

uint32_t opr_model_htonl(OPR_UNUSED uint32_t site, uint32_t value) { return __builtin_bswap32(value); }
uint16_t opr_model_htons(OPR_UNUSED uint32_t site, uint16_t value) { return __builtin_bswap16(value); }
int opr_model_toascii(OPR_UNUSED uint32_t site, int c) { return c & 0x7F; }
