/* Every if, &&, ||, ?: and loop test on a secret is a decision on the call's path, and a path that says too
   much gets its call withheld. So the shipped operators join conditions with & and |, choose by masks, and
   branch only on an error, on a length or scale, or on the result itself. They work in unsigned arithmetic
   where they can, because each signed operation adds an overflow check to the path. */
#ifndef BRANCHLESS_H
#define BRANCHLESS_H

#include "operator.h"

#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical"

typedef unsigned __int128 uint128;

static inline uint64_t choose(bool condition, uint64_t yes, uint64_t no) {
    uint64_t mask = -(uint64_t)condition;
    return (yes & mask) | (no & ~mask);
}

static inline uint128 choose128(bool condition, uint128 yes, uint128 no) {
    uint128 mask = -(uint128)condition;
    return (yes & mask) | (no & ~mask);
}

static inline int64_t smaller(int64_t a, int64_t b) { return (int64_t)choose(a < b, a, b); }

static inline int64_t larger(int64_t a, int64_t b) { return (int64_t)choose(a > b, a, b); }

static inline uint64_t magnitude(int64_t a) { return choose(a < 0, -(uint64_t)a, a); }

static inline op_order order_of(bool less, bool greater) {
    return (op_order)((uint32_t)greater - (uint32_t)less);
}

/* Stores a plaintext result. */
static inline op_status answer(bool truth, bool *out) {
    *out = truth;
    return OP_OK;
}

#endif
