#include "search/numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace opr {
namespace {

constexpr Wide kSecond = 1'000'000, kDay = 86'400 * kSecond;
constexpr int kFirstEverydayDay = -3652, kEverydayDays = 14610;  // 1990 to 2029
constexpr int kFirstModerateDay = -36524, kModerateDays = 73049; // 1900 to 2099

// What rounded() makes of a timestamp for these numbers of digits. More digits give a millisecond.
constexpr unsigned kDigitsOfDay = 3, kDigitsOfSecond = 4;
constexpr Wide kMillisecond = 1000;
constexpr unsigned kMostFloatDigits = 17, kMostDecimalDigits = 38;

// How far nearest_in() goes into a run of dates or timestamps: about ten years.
constexpr Wide kReachInDays = 3650;
// A run this long has choice enough, so ordinary() does not prefer a longer one to it.
constexpr Bits kAmpleRun = 8;
// The powers of two that any_magnitude() draws from: mostly moderate ones, else down to subnormal floats.
constexpr int kModerateExponent = 40, kFloat4Exponent = 140, kFloat8Exponent = 1060;
// After this many guesses that are not allowed, wild() takes any value that is.
constexpr int kWildTries = 3;

Wide wrapping_sum(Wide a, Wide b) { return static_cast<Wide>(static_cast<Bits>(a) + static_cast<Bits>(b)); }
Wide wrapping_product(Wide a, Wide b) {
    return static_cast<Wide>(static_cast<Bits>(a) * static_cast<Bits>(b));
}

} // namespace

Wide NumberGuesser::from_quantity(long double quantity) const {
    if (is_float(type_)) return float_rank(type_, static_cast<double>(quantity));
    long double scaled = std::round(quantity * static_cast<long double>(power_of_ten(scale_)));
    return std::fabs(scaled) < 1e38L ? static_cast<Wide>(scaled) : highest_rank(type_);
}

Wide NumberGuesser::convert(const Number &number) const {
    if (number.type == type_ && number.scale == scale_) return number.rank;
    if (is_date(number.type) && is_timestamp(type_)) return number.rank * kDay;
    if (is_timestamp(number.type) && is_date(type_)) return number.rank / kDay;
    if (is_float(number.type)) return from_quantity(float_value(number.type, number.rank));
    return from_quantity(static_cast<long double>(number.rank) /
                         static_cast<long double>(power_of_ten(number.scale)));
}

Wide NumberGuesser::rounded(Wide rank, unsigned digits) const {
    if (is_float(type_)) {
        char text[40];
        double value = float_value(type_, rank);
        int decimals = static_cast<int>(std::min(digits, kMostFloatDigits)) - 1;
        std::from_chars(
            text, std::to_chars(text, std::end(text), value, std::chars_format::scientific, decimals).ptr,
            value);
        return float_rank(type_, value);
    }
    Wide unit = 1;
    if (is_timestamp(type_))
        unit = digits <= kDigitsOfDay ? kDay : digits <= kDigitsOfSecond ? kSecond : kMillisecond;
    else if (!is_date(type_))
        for (Wide rest = rank / power_of_ten(std::min(digits, kMostDecimalDigits)); rest != 0; rest /= 10)
            unit *= 10;
    return rank - rank % unit;
}

Ranks NumberGuesser::everyday_range() const {
    if (!is_moment(type_)) return {from_quantity(2), from_quantity(9999)};
    Wide unit = is_date(type_) ? 1 : kDay;
    return {kFirstEverydayDay * unit, (kFirstEverydayDay + kEverydayDays) * unit - 1};
}

Ranks NumberGuesser::moderate_range() const {
    if (!is_moment(type_)) return {-from_quantity(1e12L), from_quantity(1e12L)};
    Wide unit = is_date(type_) ? 1 : kDay;
    return {kFirstModerateDay * unit, (kFirstModerateDay + kModerateDays) * unit - 1};
}

Bits NumberGuesser::oddness(Wide rank) const {
    Ranks usual = everyday_range();
    if (usual.lowest() >= 0 && rank < 0) rank = -(rank + 1);
    return static_cast<Bits>(rank < usual.lowest() ? usual.lowest() - rank
                                                   : std::max<Wide>(0, rank - usual.highest()));
}

Wide NumberGuesser::moderate() {
    if (is_moment(type_)) {
        Wide rank = moderate_range().any(random_);
        return rounded(rank, random_.one_in(2) ? kDigitsOfDay : kDigitsOfSecond);
    }
    return is_float(type_) ? -everyday() - 1 : wrapping_product(everyday(), -1);
}

Wide NumberGuesser::everyday() {
    if (is_moment(type_)) {
        Wide day = kFirstEverydayDay + static_cast<Wide>(random_.below(kEverydayDays));
        if (is_date(type_)) return day;
        return day * kDay + (random_.one_in(4) ? 0 : random_.below(86'400) * kSecond);
    }
    // Every number of digits from one to four is as likely, and 0 and 1 are left out as too special.
    auto limit = static_cast<uint64_t>(power_of_ten(1 + static_cast<unsigned>(random_.below(4))));
    auto whole = static_cast<int64_t>(2 + random_.below(limit - 2));
    int64_t hundredths = whole * 100 + (random_.one_in(3) ? 0 : static_cast<int64_t>(random_.below(100)));
    if (is_float(type_)) return float_rank(type_, static_cast<double>(hundredths) / 100);
    if (scale_ < 2) return hundredths / (scale_ ? 10 : 100);
    return wrapping_product(hundredths, power_of_ten(scale_ - 2u));
}

// Returns a value some way into the run, from the end that is nearer to the wish.
Wide NumberGuesser::nearest_in(Ranks::Run run, Wide wish) {
    bool upward = wish < run.low;
    Wide end = upward ? run.low : run.high, rank;
    if (is_float(type_)) {
        double start = float_value(type_, end),
               room = float_value(type_, run.high) - float_value(type_, run.low);
        double step = std::fmin(room, std::fmax(std::fabs(start), 1000)) * random_.fraction();
        rank = std::clamp(float_rank(type_, upward ? start + step : start - step), run.low, run.high);
    } else {
        Wide reach = is_timestamp(type_) ? kReachInDays * kDay
                     : is_date(type_)
                         ? kReachInDays
                         : std::max<Wide>(end < 0 ? -end : end,
                                          power_of_ten(std::min(scale_ + 3u, kMostDecimalDigits)));
        auto step = static_cast<Wide>(random_.up_to(
            std::min(static_cast<Bits>(reach), static_cast<Bits>(run.high) - static_cast<Bits>(run.low))));
        rank = upward ? end + step : end - step;
        if (!is_timestamp(type_)) return rank;
    }
    for (unsigned digits : {4, 6, 9, 12})
        if (Wide simpler = rounded(rank, digits); simpler >= run.low && simpler <= run.high) return simpler;
    return rank;
}

Wide NumberGuesser::ordinary() {
    Wide wish = everyday();
    if (allowed_.has(wish)) return wish;
    // Of the runs above and below the wish, take the one with more values, so that -5.5 is preferred to NaN.
    auto runs = allowed_.runs();
    auto above = std::partition_point(runs.begin(), runs.end(),
                                      [&](const Ranks::Run &run) { return run.high < wish; });
    auto length = [](const Ranks::Run &run) {
        return std::min<Bits>(static_cast<Bits>(run.high) - static_cast<Bits>(run.low), kAmpleRun);
    };
    bool downward = above == runs.end() || (above != runs.begin() && length(above[-1]) > length(*above));
    return nearest_in(above[downward ? -1 : 0], wish);
}

Wide NumberGuesser::any_magnitude() {
    bool negative = random_.one_in(3);
    if (is_float(type_)) {
        int range =
            random_.one_in(3) ? (type_ == OPR_FLOAT4 ? kFloat4Exponent : kFloat8Exponent) : kModerateExponent;
        double size = std::ldexp(1 + random_.fraction(),
                                 static_cast<int>(random_.below(2 * static_cast<uint64_t>(range))) - range);
        return float_rank(type_, negative ? -size : size);
    }
    auto size = static_cast<Wide>(random_.up_to(
        all_ones(1 + static_cast<unsigned>(random_.below(width_of(type_) - !is_unsigned(type_))))));
    return negative ? -size : size;
}

// Returns a value at or near the end of a run, or near zero.
Wide NumberGuesser::special() {
    auto runs = allowed_.runs();
    const Ranks::Run &run = runs[random_.below(runs.size())];
    auto inward = static_cast<Wide>(random_.one_in(2) ? 0 : random_.below(4));
    switch (random_.below(4)) {
    case 0: return run.low + inward;
    case 1: return run.high - inward;
    case 2: return static_cast<Wide>(random_.below(3)) - 1;
    default: return from_quantity(static_cast<long double>(random_.below(5)) - 2);
    }
}

// Returns the same value, a near or a far neighbour, its negative, or a multiple of it.
Wide NumberGuesser::related_to(Wide rank) {
    Wide sign = random_.one_in(2) ? 1 : -1;
    auto factor =
        static_cast<Wide>(1 + random_.up_to(all_ones(1 + static_cast<unsigned>(random_.below(20)))));
    switch (random_.below(6)) {
    case 0: return rank;
    case 1: return wrapping_sum(rank, sign * static_cast<Wide>(1 + random_.below(16)));
    case 2:
        return wrapping_sum(rank, sign * static_cast<Wide>(random_.up_to(all_ones(
                                             static_cast<unsigned>(random_.below(width_of(type_) - 1))))));
    case 3: return is_float(type_) ? -rank - 1 : wrapping_product(rank, -1);
    default:
        if (!is_float(type_)) return wrapping_product(rank, sign * factor);
        return float_rank(type_,
                          float_value(type_, rank) * (random_.one_in(2) ? static_cast<double>(sign * factor)
                                                                        : 2 * random_.fraction()));
    }
}

Wide NumberGuesser::wild(std::span<const Number> near) {
    for (int tries = 0; tries < kWildTries; tries++) {
        Wide rank;
        // Four guesses in ten are related to a value in `near`, if there is one.
        switch (random_.below(near.empty() ? 6 : 10)) {
        case 0: rank = special(); break;
        case 1: return allowed_.any(random_);
        case 2: rank = moderate(); break;
        case 3: rank = everyday(); break;
        case 4:
        case 5: rank = any_magnitude(); break;
        default: rank = related_to(convert(near[random_.below(near.size())]));
        }
        if (allowed_.has(rank)) return rank;
    }
    return allowed_.any(random_);
}

} // namespace opr
