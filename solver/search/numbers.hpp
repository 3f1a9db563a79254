// Seeded guesses at numbers, dates and timestamps.
#pragma once

#include "search/ranks.hpp"

namespace opr {

struct Number {
    Type type;
    uint8_t scale;
    Wide rank;
};

class NumberGuesser {
public:
    NumberGuesser(Type type, uint8_t scale, const Ranks &allowed, Random &random)
        : type_(type), scale_(scale), allowed_(allowed), random_(random) {}

    // A value that a person might have typed, or the nearest thing to one that is allowed.
    Wide ordinary();
    // Any magnitude, the ends of what is allowed, special values, and values related to `near`: the path's
    // constants and the other arguments.
    Wide wild(std::span<const Number> near);
    // The same quantity in this type, which may not be allowed.
    Wide convert(const Number &number) const;
    // The value rounded to `digits` significant digits; a timestamp to a day, a second or a millisecond.
    Wide rounded(Wide rank, unsigned digits) const;
    // The range that ordinary() draws from when it is free to.
    Ranks everyday_range() const;
    // A wider one that is still easy to read: up to twelve digits of either sign, or the years 1900 to 2099.
    Ranks moderate_range() const;
    // How far a value is from the everyday range, whatever its sign.
    Bits oddness(Wide rank) const;

private:
    // The kinds of guess. Only nearest_in() is sure to give a value that is allowed.
    Wide everyday();
    Wide nearest_in(Ranks::Run run, Wide wish);
    Wide moderate();
    Wide any_magnitude();
    Wide special();
    Wide related_to(Wide rank);
    Wide from_quantity(long double quantity) const;

    Type type_;
    uint8_t scale_;
    const Ranks &allowed_;
    Random &random_;
};

} // namespace opr
