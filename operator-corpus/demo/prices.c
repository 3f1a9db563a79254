/* The operator of `opreplay demo` and of the walkthrough. It has a bug on purpose. */
#include "operator.h"

/* Rounds to `places` digits after the point. An exact half should go away from zero. */
op_status round_price(op_decimal price, int32_t places, op_decimal *out) {
    if (places < 0) return OP_INVALID_ARGUMENT;
    if (places >= price.scale) {
        *out = price;
        return OP_OK;
    }
    __int128 unit = 1;
    for (int32_t place = places; place < price.scale; place++) unit *= 10;
    __int128 size = price.coefficient < 0 ? -price.coefficient : price.coefficient;
    __int128 kept = (size + (unit - 1) / 2) / unit;
    *out = (op_decimal){price.coefficient < 0 ? -kept : kept, places};
    return OP_OK;
}
