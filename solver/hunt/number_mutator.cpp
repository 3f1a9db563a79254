// Numbers, dates and timestamps for a hunt. Bugs gather at a few kinds of value, which uniform draws never
// hit: few digits, exact halves, powers, the ends of months, and one argument's mirror or multiple.
#include <algorithm>
#include <chrono>
#include <cmath>

#include "hunt/calendar.hpp"
#include "hunt/mutator.hpp"
#include "operator.h"

namespace opr {
namespace {

// Arithmetic wraps around, as Wide's would not. A result outside the type is clamped afterwards.
Wide sum(Wide a, Wide b) { return static_cast<Wide>(static_cast<Bits>(a) + static_cast<Bits>(b)); }
Wide product(Wide a, Wide b) { return static_cast<Wide>(static_cast<Bits>(a) * static_cast<Bits>(b)); }

// One value in the making, at one scale.
class NumberMaker {
public:
    NumberMaker(Inspiration &from, const Space &space, uint8_t scale)
        : from_(from), random_(from.random), type_(space.type), scale_(scale),
          guesser_(type_, scale, space.ranks(scale), random_), has_values_(!space.ranks(scale).empty()) {}

    Bytes encoded(Wide rank) const {
        return from_rank(type_, std::clamp(rank, lowest_rank(type_), highest_rank(type_)), scale_);
    }
    Wide convert(const Number &number) const { return guesser_.convert(number); }
    Wide whole(Wide number) const { return convert({OPR_INT8, 0, number}); }
    Wide nudge() { return static_cast<Wide>(random_.below(3)) - 1; }
    Wide negated(Wide rank) const { return is_float(type_) ? -rank - 1 : product(rank, -1); }

    Wide plus(Wide a, Wide b) const {
        return is_float(type_) ? float_rank(type_, float_value(type_, a) + float_value(type_, b)) : sum(a, b);
    }

    Wide scaled(Wide rank, Wide factor, bool divides) const {
        if (!is_float(type_)) return divides ? rank / factor : product(rank, factor);
        double value = float_value(type_, rank), by = static_cast<double>(factor);
        return float_rank(type_, divides ? value / by : value * by);
    }

    Wide constant() {
        const Number &number = from_.pick(from_.numbers);
        // Code sees a decimal's coefficient, and may have written a number of seconds or days for a
        // timestamp.
        if (is_decimal(type_) && !is_float(number.type) && random_.one_in(2)) return number.rank;
        if (is_timestamp(type_) && random_.one_in(2))
            return product(convert(number), random_.one_in(2) ? kMicrosecondsASecond : kMicrosecondsADay);
        return convert(number);
    }

    Wide fresh() {
        if (from_.wild && has_values_ && random_.one_in(2))
            return random_.one_in(4) ? extreme() : guesser_.wild({});
        if (is_moment(type_)) return random_.one_in(8) ? with_sign(constant() + nudge()) : moment();
        switch (random_.below(8)) {
        case 0: return whole(static_cast<Wide>(random_.below(8)) - 2);
        case 1: return whole(random_.below(40));
        case 2: return with_sign(plus(constant(), whole(nudge())));
        case 3: return with_sign(power());
        default: return with_sign(few_digits());
        }
    }

    Wide changed(Wide rank, std::span<const Number> others) {
        switch (random_.below(12)) {
        case 0: return sum(rank, nudge());
        case 1: return plus(rank, step());
        case 2: return plus(rank, either_sign(constant()));
        case 3: return negated(rank);
        case 4: return scaled(rank, random_.one_in(2) ? 10 : 2, random_.one_in(2));
        case 5: return guesser_.rounded(rank, 1 + static_cast<unsigned>(random_.below(6)));
        case 6: return from_.wild ? rank ^ Wide { 1 } << random_.below(width_of(type_) - 1) : fresh();
        case 7:
        case 8: return fresh();
        default: return related(rank, convert(from_.pick(others)));
        }
    }

private:
    Wide with_sign(Wide rank) { return random_.one_in(4) ? negated(rank) : rank; }
    Wide either_sign(Wide rank) { return random_.one_in(2) ? negated(rank) : rank; }

    Wide related(Wide rank, Wide other) {
        switch (random_.below(8)) {
        case 0: return other;
        case 1: return negated(other);
        case 2: return plus(other, step());
        case 3:
        case 4: return plus(either_sign(other), either_sign(constant()));
        case 5: return either_sign(scaled(other, 2 + random_.below(10), random_.one_in(3)));
        case 6: return plus(rank, either_sign(other));
        default: return other <= 0 || is_float(type_) ? sum(other, nudge()) : rank - rank % other;
        }
    }

    Wide step() {
        constexpr int64_t kUnits[] = {1, kMicrosecondsASecond, 3600 * kMicrosecondsASecond,
                                      kMicrosecondsADay};
        Wide count = 1 + random_.below(random_.one_in(2) ? 3 : 31);
        return either_sign(is_timestamp(type_) ? count * from_.pick(kUnits) : whole(count));
    }

    Wide power() {
        constexpr unsigned kOrdinaryBits = 40, kOrdinaryDigits = 12;
        unsigned bits = from_.wild ? width_of(type_) - 1 : kOrdinaryBits;
        unsigned digits = from_.wild ? bits * 3 / 10 + 1 : kOrdinaryDigits;
        Wide exact = random_.one_in(2) ? Wide{1} << random_.below(bits)
                                       : power_of_ten(static_cast<unsigned>(random_.below(digits)));
        return is_decimal(type_) && random_.one_in(2) ? exact + nudge() : whole(exact + nudge());
    }

    // Such as 17, 4837.15, 0.005 or 999.99.
    Wide few_digits() {
        auto digits = static_cast<unsigned>(1 + random_.below(random_.one_in(4) ? 12 : 6));
        Wide coefficient = random_.up_to(static_cast<Bits>(power_of_ten(digits) - 1));
        if (random_.one_in(3)) {
            Wide unit = power_of_ten(1 + static_cast<unsigned>(random_.below(digits)));
            const Wide endings[] = {0, unit / 2, unit / 2, unit - 1};
            coefficient += from_.pick(endings) - coefficient % unit;
        }
        if (!is_float(type_)) return coefficient;
        return convert(
            {OPR_DECIMAL, static_cast<uint8_t>(random_.below(random_.one_in(4) ? 9 : 4)), coefficient});
    }

    Wide extreme() {
        if (!is_float(type_) || random_.one_in(2)) {
            auto inward = static_cast<Wide>(random_.below(3));
            return random_.one_in(2) ? lowest_rank(type_) + inward : highest_rank(type_) - inward;
        }
        return random_.one_in(2) ? nudge() - 1 : with_sign(power());
    }

    Wide day() {
        using namespace std::chrono;
        constexpr int kNotedYears[] = {1900, 1969, 1970, 1999, 2000, 2024, 2038, 2099};
        constexpr int kFirstYear = 1900, kYears = 200, kFirstWildYear = -400, kWildYears = 10'500;
        int number = random_.one_in(4) ? from_.pick(kNotedYears)
                     : from_.wild      ? kFirstWildYear + static_cast<int>(random_.below(kWildYears))
                                       : kFirstYear + static_cast<int>(random_.below(kYears));
        // The turn of the year and the end of February are where calendars go wrong.
        unsigned month_number = random_.one_in(3) ? 1 + 2 * random_.below(2) : 1 + random_.below(12);
        Wide first = (sys_days(year(number) / month(month_number) / 1) - sys_days(2000y / 1 / 1)).count();
        return first + (random_.one_in(2) ? static_cast<Wide>(random_.below(5)) - 2 : random_.below(31));
    }

    Wide moment() {
        if (is_date(type_)) return day();
        Wide midnight = day() * kMicrosecondsADay;
        switch (random_.below(6)) {
        case 0: return midnight + step();
        case 1: return midnight + random_.below(kSecondsADay) * kMicrosecondsASecond;
        case 2: return midnight + random_.below(kMicrosecondsADay);
        case 3: return midnight + random_.below(48) * kMicrosecondsADay / 48;
        default: return midnight;
        }
    }

    Inspiration &from_;
    Random &random_;
    Type type_;
    uint8_t scale_;
    NumberGuesser guesser_;
    bool has_values_;
};

uint8_t any_scale(Inspiration &from, const Space &space) {
    if (!is_decimal(space.type)) return 0;
    if (space.size()) return static_cast<uint8_t>(*space.size());
    unsigned most = from.wild && from.random.one_in(2) ? OP_DECIMAL_DIGITS : from.random.one_in(4) ? 10 : 4;
    return static_cast<uint8_t>(from.random.below(most + 1));
}

} // namespace

Bytes fresh_number(Inspiration &from, const Space &space) {
    NumberMaker maker(from, space, any_scale(from, space));
    return maker.encoded(is_truth(space.type) ? from.random.below(2) : maker.fresh());
}

Bytes changed_number(Inspiration &from, const Space &space, View value, std::span<const Number> others) {
    if (is_truth(space.type)) return fresh_number(from, space);
    NumberMaker maker(from, space,
                      from.random.one_in(4) ? any_scale(from, space) : scale_of(space.type, value));
    return maker.encoded(maker.changed(rank_of(space.type, value), others));
}

Bytes moved_number(Type type, View value, double amount) {
    Wide rank = rank_of(type, value);
    if (is_float(type)) return from_rank(type, float_rank(type, float_value(type, rank) + amount));
    // Far more than any type holds, and yet safe to convert.
    constexpr double kLargestStep = 0x1p126;
    uint8_t scale = scale_of(type, value);
    double step = std::round(amount * static_cast<double>(power_of_ten(scale)));
    rank = sum(rank, static_cast<Wide>(std::fabs(step) < kLargestStep ? step : 0));
    return from_rank(type, std::clamp(rank, lowest_rank(type), highest_rank(type)), scale);
}

Bytes steered_number(Inspiration &from, const Space &space, View value, const Compared &compared) {
    // The code compares a decimal's coefficient, so the sides are not brought to its scale.
    NumberMaker sides(from, space, 0), maker(from, space, scale_of(space.type, value));
    Wide had = sides.convert(compared.left), wanted = sides.convert(compared.right);
    Wide rank = rank_of(space.type, value), gap = maker.plus(wanted, maker.negated(had));
    switch (from.random.below(4)) {
    case 0: rank = wanted; break;
    case 1: rank = maker.plus(rank, maker.negated(gap)); break;
    default: rank = maker.plus(rank, gap);
    }
    return maker.encoded(from.random.one_in(3) ? sum(rank, maker.nudge()) : rank);
}

} // namespace opr
