/* Bitwise operators, gcd and lcm of integers. A shift takes its count modulo the width, as x86-64 does. */
#include "branchless.h"

static op_status give32(uint32_t bits, int32_t *out) {
    *out = (int32_t)bits;
    return OP_OK;
}

static op_status give64(uint64_t bits, int64_t *out) {
    *out = (int64_t)bits;
    return OP_OK;
}

op_status int4_and(int32_t a, int32_t b, int32_t *out) { return give32(a & b, out); }
op_status int4_or(int32_t a, int32_t b, int32_t *out) { return give32(a | b, out); }
op_status int4_xor(int32_t a, int32_t b, int32_t *out) { return give32(a ^ b, out); }
op_status int4_not(int32_t a, int32_t *out) { return give32(~a, out); }
op_status int4_shl(int32_t a, int32_t by, int32_t *out) { return give32((uint32_t)a << (by & 31), out); }
op_status int4_shr(int32_t a, int32_t by, int32_t *out) { return give32(a >> (by & 31), out); }

op_status int8_and(int64_t a, int64_t b, int64_t *out) { return give64(a & b, out); }
op_status int8_or(int64_t a, int64_t b, int64_t *out) { return give64(a | b, out); }
op_status int8_xor(int64_t a, int64_t b, int64_t *out) { return give64(a ^ b, out); }
op_status int8_not(int64_t a, int64_t *out) { return give64(~a, out); }
op_status int8_shl(int64_t a, int32_t by, int64_t *out) { return give64((uint64_t)a << (by & 63), out); }
op_status int8_shr(int64_t a, int32_t by, int64_t *out) { return give64(a >> (by & 63), out); }

/* The binary algorithm. Each round takes a bit off one of the numbers, so two rounds for each bit are enough.
 */
static uint64_t gcd(uint64_t a, uint64_t b, uint32_t bits) {
    uint64_t twos = 1;
    for (uint32_t round = 0; round < 2 * bits; round++) {
        bool both_even = ((a | b) & 1) == 0;
        /* From here on b is odd, unless both are even. */
        bool swaps = (a & 1) & (((b & 1) == 0) | (a < b));
        uint64_t kept = choose(swaps, a, b);
        uint64_t reduced = choose(swaps, b, a);
        a = (reduced - choose(reduced & 1, kept, 0)) >> 1;
        b = choose(both_even, kept >> 1, kept);
        twos = choose(both_even, twos << 1, twos);
    }
    return b * twos;
}

static uint128 lcm(uint64_t a, uint64_t b, uint32_t bits) {
    uint64_t divisor = gcd(a, b, bits);
    return (uint128)(a / (divisor | (divisor == 0))) * b;
}

op_status int4_gcd(int32_t a, int32_t b, int32_t *out) {
    uint64_t result = gcd(magnitude(a), magnitude(b), 32);
    if (result > INT32_MAX) return OP_OVERFLOW;
    return give32((uint32_t)result, out);
}

op_status int4_lcm(int32_t a, int32_t b, int32_t *out) {
    uint128 result = lcm(magnitude(a), magnitude(b), 32);
    if (result > INT32_MAX) return OP_OVERFLOW;
    return give32((uint32_t)result, out);
}

op_status int8_gcd(int64_t a, int64_t b, int64_t *out) {
    uint64_t result = gcd(magnitude(a), magnitude(b), 64);
    if (result > INT64_MAX) return OP_OVERFLOW;
    return give64((uint64_t)result, out);
}

op_status int8_lcm(int64_t a, int64_t b, int64_t *out) {
    uint128 result = lcm(magnitude(a), magnitude(b), 64);
    if (result > INT64_MAX) return OP_OVERFLOW;
    return give64((uint64_t)result, out);
}

/* This line marks the file as shipped with opreplay. Leave it out of a file of your own. */
