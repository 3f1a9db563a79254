// `noise` and `pseudonym` draw from a hash of the value under the owner's key, so a value that repeats
// gets the same stand-in and nothing is learnt by averaging.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "common/digest.hpp"
#include "rules/numbers.hpp"

namespace opr::rules {
namespace {

// Equal numbers are hashed alike whatever their width or scale.
Bytes spelling(Type type, View value) {
    if (is_bytes(type)) return "t" + Bytes(value);
    Wide rank = rank_of(type, value);
    if (is_float(type))
        return "f" + from_rank(OPR_FLOAT8, float_rank(OPR_FLOAT8, float_value(type, rank) + 0.0));
    return "n" + canonical(OPR_DECIMAL, from_rank(OPR_DECIMAL, rank, scale_of(type, value)));
}

// The rank at this fraction of 2^64 of the way through the ranks, or through a float's values.
Wide part_way(Type type, RankInterval ranks, uint64_t fraction) {
    if (is_float(type)) {
        double share = std::ldexp(static_cast<double>(fraction), -64);
        double value = float_value(type, ranks.low) * (1 - share) + float_value(type, ranks.high) * share;
        return std::clamp(float_rank(type, value), ranks.low, ranks.high);
    }
    RankDistance count = distance(ranks.low, ranks.high) + 1;
    RankDistance offset =
        (count >> 64) * fraction + (RankDistance{static_cast<uint64_t>(count)} * fraction >> 64);
    return static_cast<Wide>(static_cast<RankDistance>(ranks.low) + offset);
}

// Noise takes two levels. The first allows only the moved value. If the path forbids that, the second
// keeps the side on which the secret lies, so that the stand-in can move back and stay within the amount.
// Where either side has fewer than `min_candidates` values, the second keeps nothing and offers no mask.
// Refusing only the smaller side would tell the side all the same.
class Noise final : public Level {
public:
    explicit Noise(LevelSetup &setup)
        : type_(setup.type), host_(setup.host), moves_back_(setup.options.byte()),
          purpose_("noise" + Bytes(setup.options.rest())), ratio_(setup.options.fixed<double>()),
          min_candidates_(setup.limits.min_candidates), least_(min_candidates_ / 2) {
        if (ratio_ == 0) interval_ = setup.options.raw(is_float(type_) ? 8 : encoded_size(OPR_DECIMAL));
    }

    void keep(const Secret &secret, Writer &kept) override {
        Bytes subject = purpose_ + spelling(type_, secret.bytes);
        RankInterval ranks = reach(secret.rank, secret.scale, secret.region, least_);
        // A domain or `min_candidates` that changes the reach makes another amount, which needs its own draw.
        if (ranks != reach(secret.rank, secret.scale, {lowest_rank(type_), highest_rank(type_)}, 0))
            for (Wide end : {ranks.low, ranks.high})
                subject += spelling(type_, from_rank(type_, end, secret.scale));
        auto hash = host_.keyed_hash(subject);
        Wide moved = part_way(type_, ranks, Reader({hash.data(), hash.size()}).fixed<uint64_t>());
        kept.fixed(moved);
        if (moves_back_ && may_tell_side(origins(moved, secret.scale, secret.region), moved))
            kept.byte(secret.rank >= moved);
    }

    Advice advise(const Prior &prior, Reader &kept) override {
        Wide moved = kept.fixed<Wide>();
        uint8_t scale = prior.any.scale;
        RankInterval region{prior.region.low, prior.region.high};
        RankInterval known = origins(moved, scale, region);
        RankInterval mask{moved, moved};
        if (moves_back_) {
            if (!may_tell_side(known, moved)) return {between(prior.any, known), {}};
            known = kept.byte() ? RankInterval{moved, known.high} : RankInterval{known.low, moved - 1};
            RankInterval near = reach(moved, scale, region, least_);
            mask = {std::max(known.low, near.low), std::min(known.high, near.high)};
        }
        Domain confined = between(prior.any, mask);
        confined.intersect(type_, prior.declared);
        return {between(prior.any, known), {confined}, from_rank(type_, moved, scale)};
    }

private:
    // The values that some key moves to `moved`.
    RankInterval origins(Wide moved, uint8_t scale, RankInterval region) const {
        auto around = [&](Wide rank) { return reach(rank, scale, region, least_); };
        return {first_rank(region, [&](Wide rank) { return around(rank).high >= moved; }),
                first_rank(region, [&](Wide rank) { return around(rank).low > moved; }) - 1};
    }

    // With no value below `moved`, the side tells nothing.
    bool may_tell_side(RankInterval known, Wide moved) const {
        RankDistance below = distance(known.low, moved), others = distance(moved, known.high) + 1;
        return below == 0 || std::min(below, others) >= min_candidates_;
    }

    // Where a value can be moved to. Neither end decreases as the value grows.
    RankInterval reach(Wide rank, uint8_t scale, RankInterval region, RankDistance least) const {
        if (is_float(type_)) {
            double value = float_value(type_, rank), largest = type_ == OPR_FLOAT4 ? FLT_MAX : DBL_MAX;
            if (!std::isfinite(value) || (value == 0 && ratio_ != 0)) return {rank, rank};
            if (ratio_ != 0 && value > 0) region.low = std::max<Wide>(region.low, 1);
            if (ratio_ != 0 && value < 0) region.high = std::min<Wide>(region.high, -2);
            double amount = ratio_ == 0 ? Reader(interval_).fixed<double>() : 0;
            double shrunk = value * (1 - ratio_), grown = value * (1 + ratio_);
            Wide low = float_rank(type_, std::fmax((value < 0 ? grown : shrunk) - amount, -largest));
            Wide high = float_rank(type_, std::fmin((value < 0 ? shrunk : grown) + amount, largest));
            return {std::clamp(low, region.low, rank), std::clamp(high, rank, region.high)};
        }
        // A ratio of a small whole number, or an interval finer than the scale, would move nothing.
        RankDistance amount =
            ratio_ == 0 ? rank_at(OPR_DECIMAL, interval_, scale) : share_of(rank < 0 ? -rank : rank);
        if (ratio_ != 0 || amount == 0) amount = std::max<RankDistance>({amount, least, 1});
        return {rank - static_cast<Wide>(std::min(amount, distance(region.low, rank))),
                rank + static_cast<Wide>(std::min(amount, distance(rank, region.high)))};
    }

    // In whole numbers, because a rounded product could grow by more than 1 from one rank to the next.
    RankDistance share_of(RankDistance size) const {
        auto fraction = static_cast<uint64_t>(std::ldexp(ratio_, 64));
        return (size >> 64) * fraction + (RankDistance{static_cast<uint64_t>(size)} * fraction >> 64);
    }

    Type type_;
    const RuleHost &host_;
    bool moves_back_;
    Bytes purpose_; // Holds the amount: two amounts of one draw would give the value away.
    double ratio_;
    RankDistance min_candidates_, least_;
    Bytes interval_;
};

// Without the key a token rules out no value, so `known` stays whole. What it gives away is equality.
class Pseudonym final : public Level {
public:
    explicit Pseudonym(const LevelSetup &setup) : type_(setup.type), host_(setup.host) {}

    void keep(const Secret &secret, Writer &kept) override {
        kept.raw({host_.keyed_hash("pseudonym" + spelling(type_, secret.bytes)).data(), kTokenSize});
    }

    Advice advise(const Prior &prior, Reader &kept) override {
        View token = kept.raw(kTokenSize);
        return {prior.any, {prior.any}, is_bytes(type_) ? text(prior, token) : number(prior, token)};
    }

private:
    static constexpr size_t kTokenSize = 16;

    static Bytes text(const Prior &prior, View token) {
        constexpr ByteSet plain =
            ByteSet::range('a', 'z') | ByteSet::range('A', 'Z') | ByteSet::range('0', '9');
        Bytes text;
        Digest block;
        for (const ByteSet &alphabet : prior.declared.bytes) {
            if (text.size() % block.bytes.size() == 0) block = sha256({token, block.view()});
            ByteSet choices = (alphabet & plain).size() > 1 ? alphabet & plain : alphabet;
            auto draw = static_cast<uint8_t>(block.bytes[text.size() % block.bytes.size()]);
            text.push_back(static_cast<char>(choices.nth(draw % choices.size())));
        }
        return text;
    }

    std::optional<Bytes> number(const Prior &prior, View token) const {
        const Domain &declared = prior.declared;
        if (declared.empty(type_)) return std::nullopt;
        RankInterval ranks{declared.low, declared.high}, usual = ordinary(declared.scale);
        bool open = ranks.low == prior.any.low || ranks.high == prior.any.high;
        if (open && usual.low < ranks.high && ranks.low < usual.high)
            ranks = {std::max(ranks.low, usual.low), std::min(ranks.high, usual.high)};
        if (is_float(type_)) {
            Wide finite = highest_rank(type_) - 2;
            ranks = {std::clamp(ranks.low, -finite - 1, finite), std::clamp(ranks.high, -finite - 1, finite)};
        }
        return from_rank(type_, part_way(type_, ranks, Reader(token).fixed<uint64_t>()), declared.scale);
    }

    // Readable values, with room to add two without overflow.
    RankInterval ordinary(uint8_t scale) const {
        constexpr Wide first_day = -10957, last_day = 14609, day = 86'400'000'000; // 1970 to 2039
        if (is_date(type_)) return {first_day, last_day};
        if (is_timestamp(type_)) return {first_day * day, last_day * day};
        constexpr double largest_float = 1e9;
        constexpr int decimal_whole_digits = 12, most_decimal_digits = 37, integer_digits = 15;
        if (is_float(type_)) return {0, float_rank(type_, largest_float)};
        if (is_decimal(type_))
            return {0, power_of_ten(std::min(scale + decimal_whole_digits, most_decimal_digits))};
        return {0, std::min(highest_rank(type_) / 2, power_of_ten(integer_digits))};
    }

    Type type_;
    const RuleHost &host_;
};

} // namespace

std::unique_ptr<Level> make_noise(LevelSetup &setup) { return std::make_unique<Noise>(setup); }
std::unique_ptr<Level> make_pseudonym(LevelSetup &setup) { return std::make_unique<Pseudonym>(setup); }

} // namespace opr::rules
