"""What the owner expects of the operator in prices.c."""

from decimal import ROUND_HALF_UP, Decimal

from opreplay.oracle import OperatorError


def round_price(price: Decimal, places: int) -> Decimal:
    if places < 0:
        raise OperatorError("invalid-argument")
    if places >= -int(price.as_tuple().exponent):
        return price
    return price.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
