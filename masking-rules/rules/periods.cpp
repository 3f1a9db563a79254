// `bucket` and `truncate` keep the number of the period that a value falls in. That number never
// decreases with the value, so bisection finds each period's ends exactly, whatever the rounding.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "rules/numbers.hpp"

namespace opr::rules {
namespace {

constexpr int64_t kHour = 3'600'000'000, kDay = 24 * kHour;

// `Numbering` has `Wide period(rank, scale)` and `Wide shortest(scale)`, a count of ranks.
template <class Numbering> class Periods final : public Level {
public:
    Periods(const LevelSetup &setup, Numbering numbering, bool prefers_start = false)
        : type_(setup.type), fewest_(setup.limits.min_candidates), numbering_(std::move(numbering)),
          prefers_start_(prefers_start) {}

    void keep(const Secret &secret, Writer &kept) override {
        Wide number = period(secret.rank, secret.scale, secret.region);
        if (is_decimal(type_))
            kept.fixed(number);
        else
            kept.fixed(static_cast<int64_t>(number));
    }

    Advice advise(const Prior &prior, Reader &kept) override {
        Wide number = is_decimal(type_) ? kept.fixed<Wide>() : kept.fixed<int64_t>();
        RankInterval region{prior.region.low, prior.region.high};
        auto start = [&](Wide wanted) {
            return first_rank(region,
                              [&](Wide rank) { return period(rank, prior.any.scale, region) >= wanted; });
        };
        Domain known = between(prior.any, {start(number), start(number + 1) - 1});
        Advice advice{known, {known}};
        if (prefers_start_) advice.preferred = from_rank(type_, known.low);
        return advice;
    }

private:
    // A period that the end of the domain cuts down to a few values joins its neighbour.
    Wide period(Wide rank, uint8_t scale, RankInterval region) const {
        Wide margin = std::min(fewest_, numbering_.shortest(scale)) - 1;
        rank = std::min(std::max(rank, region.low + margin), region.high - margin);
        return numbering_.period(std::max(rank, region.low), scale);
    }

    Type type_;
    Wide fewest_;
    Numbering numbering_;
    bool prefers_start_;
};

struct Steps {
    Wide size;
    Wide period(Wide rank, uint8_t) const { return floor_divide(rank, size); }
    Wide shortest(uint8_t) const { return size; }
};

class DecimalSteps {
public:
    explicit DecimalSteps(View size)
        : size_(rank_of(OPR_DECIMAL, size)), scale_(scale_of(OPR_DECIMAL, size)) {
        for (size_t scale = 0; scale < ranks_.size(); scale++)
            ranks_[scale] = rank_at(OPR_DECIMAL, size, scale);
    }
    Wide period(Wide rank, uint8_t scale) const {
        if (ranks_[scale] < 2) return 0; // At this scale a bucket would hide nothing.
        if (scale >= scale_) return floor_divide(rank, ranks_[scale]);
        Wide unit = power_of_ten(scale_ - scale), limit = highest_rank(OPR_DECIMAL) / unit;
        return floor_divide(std::clamp(rank, -limit, limit) * unit, size_);
    }
    Wide shortest(uint8_t scale) const { return std::max<Wide>(ranks_[scale], 1); }

private:
    Wide size_;
    uint8_t scale_;
    std::array<Wide, kScales> ranks_{}; // The size, at each scale.
};

struct FloatSteps {
    Type type;
    double size;

    // Far from zero a bucket would hold one float, so the last bucket on each side runs on to the end.
    Wide period(Wide rank, uint8_t) const {
        double largest = type == OPR_FLOAT4 ? FLT_MAX : DBL_MAX, last = type == OPR_FLOAT4 ? 0x1p19 : 0x1p48;
        double value = std::fmax(std::fmin(float_value(type, rank), largest), -largest);
        double number = std::clamp(std::floor(value / size), -last, last);
        return static_cast<int64_t>(value < 0 ? std::fmin(number, -1) : number);
    }
    // The last bucket's number is 2^4 below the float's precision, so a bucket holds at least 2^4 floats.
    Wide shortest(uint8_t) const { return 16; }
};

struct Months {
    int64_t ranks_per_day, months;

    // In the proleptic Gregorian calendar, by 400-year eras that begin on 1 March.
    Wide period(Wide rank, uint8_t) const {
        Wide days = floor_divide(rank, ranks_per_day) - 60, era = floor_divide(days, 146097);
        auto day = static_cast<int32_t>(days - era * 146097);
        int32_t year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
        int32_t month = (5 * (day - (365 * year + year / 4 - year / 100)) + 2) / 153;
        return floor_divide((era * 400 + year) * 12 + month + 2, months);
    }
    Wide shortest(uint8_t) const { return Wide{28} * months * ranks_per_day; }
};

template <class Numbering>
std::unique_ptr<Level> periods(const LevelSetup &setup, Numbering numbering, bool prefers_start = false) {
    return std::make_unique<Periods<Numbering>>(setup, std::move(numbering), prefers_start);
}

} // namespace

std::unique_ptr<Level> make_bucket(LevelSetup &setup) {
    if (is_float(setup.type)) return periods(setup, FloatSteps{setup.type, setup.options.fixed<double>()});
    if (is_decimal(setup.type)) return periods(setup, DecimalSteps(setup.value()));
    Wide size = setup.options.number();
    if (size < 2) setup.options.fail("has a bucket that hides nothing");
    return periods(setup, Steps{size});
}

std::unique_ptr<Level> make_truncate(LevelSetup &setup) {
    View unit = setup.options.bytes();
    if (unit == "day" || unit == "hour") return periods(setup, Steps{unit == "day" ? kDay : kHour}, true);
    return periods(setup, Months{is_date(setup.type) ? 1 : kDay, unit == "year" ? 12 : 1}, true);
}

} // namespace opr::rules
