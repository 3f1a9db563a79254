// Joins a column's levels. What is kept of a value is its length or scale, then where it lies against the
// declared domain and whether it is on the declared list (if there are such), then what each level keeps.
//
// A value outside the declared domain is not judged as if it were inside. The footprint says so, and
// `known` is the part of the type that it lies in, which counts as revealed. Its stand-in is still inside.
//
// A query's constant borrows its column's domain. That holds only for a value inside it, and the list only
// for a value on it. Any other is judged as if they were not declared.
#include <algorithm>
#include <cmath>
#include <map>

#include "rules/numbers.hpp"
#include "rules/value_list.hpp"

namespace opr {
namespace rules {

Bytes LevelSetup::value() {
    View encoded = options.bytes();
    if (!is_valid(type, encoded)) options.fail("holds a value of another type");
    return Bytes(encoded);
}

namespace {

constexpr uint64_t kSpecificationVersion = 1;
// Two counts of bits that differ by less than this differ only by rounding.
constexpr double kRoundingError = 1e-9;
constexpr uint8_t kAllowsBoundary = 1, kBorrowsDomain = 2;
enum Side : uint8_t { kInside, kBelow, kAbove };

Maker *maker_of(View name, const Reader &reader) {
    static const std::map<View, Maker *> makers = {
        {"hide", make_hide},           {"public", make_public},         {"constant", make_constant},
        {"range", make_range},         {"partial", make_partial},       {"bucket", make_bucket},
        {"truncate", make_truncate},   {"noise", make_noise},           {"format", make_format},
        {"phone", make_format},        {"card", make_format},           {"email", make_email},
        {"pseudonym", make_pseudonym}, {"substitute", make_substitute}, {"custom", make_custom}};
    auto found = makers.find(name);
    if (found == makers.end()) reader.fail("names an unknown rule");
    return found->second;
}

class LayeredRule final : public ColumnRule {
public:
    LayeredRule(Type type, View specification, RuleHost host) : type_(type), host_(std::move(host)) {
        Reader reader(specification, "rule specification");
        if (reader.number() != kSpecificationVersion) reader.fail("is from another version of opreplay");
        read_domain(reader);
        uint8_t flags = reader.byte();
        allows_boundary_ = flags & kAllowsBoundary;
        borrows_domain_ = flags & kBorrowsDomain;
        for (LevelSetup listed = setup_of(reader.bytes()); !listed.options.done();)
            allowed_.push_back(canonical(type, listed.value()));
        std::ranges::sort(allowed_);
        for (uint64_t left = reader.count(); left > 0; left--) {
            Bytes name(reader.bytes());
            Limits limits = Limits::read(reader);
            LevelSetup setup = setup_of(reader.bytes(), limits);
            levels_.push_back({name, limits, maker_of(name, reader)(setup)});
        }
        if (!reader.done()) list_.emplace(type, reader.bytes());
        if (levels_.empty() || !reader.done()) reader.fail("is malformed");
        needs_rank_ = !is_bytes(type) && (bounded_ || levels_.size() > 1 || levels_[0].name != "hide");
    }

    unsigned levels() const override { return levels_.size(); }
    View name(unsigned level) const override { return levels_.at(level).name; }

    bool allows(View secret) const override {
        return (allows_boundary_ && is_boundary(type_, secret)) ||
               (!allowed_.empty() && std::ranges::binary_search(allowed_, canonical(type_, secret)));
    }

    void keep(unsigned level, View bytes, Bytes &kept) override {
        Writer writer(kept);
        Secret secret;
        secret.bytes = bytes;
        if (is_bytes(type_)) {
            writer.number(bytes.size());
            if (bounded_) writer.number(first_outside_alphabet(bytes));
        } else if (is_decimal(type_)) {
            secret.scale = scale_of(type_, bytes);
            writer.byte(secret.scale);
        }
        if (needs_rank_) {
            secret.rank = rank_of(type_, bytes);
            const RankInterval &declared = declared_[secret.scale];
            Side side = secret.rank < declared.low ? kBelow : secret.rank > declared.high ? kAbove : kInside;
            if (bounded_) writer.byte(side);
            secret.region = region(side, secret.scale);
        }
        if (list_) writer.byte(list_->has(bytes));
        for (unsigned at = 0; at <= level; at++) levels_[at].rule->keep(secret, writer);
    }

    Guidance guidance(unsigned level, View kept) override {
        Reader reader(kept, "footprint");
        Prior prior = read_prior(reader);
        bool is_inside = prior.region == prior.declared, drops_domain = borrows_domain_ && !is_inside;
        if (drops_domain) prior.region = prior.declared = prior.any;
        Guidance guidance;
        guidance.limits = levels_.at(level).limits;
        guidance.known = prior.region;
        guidance.open_bits = (prior.region == prior.declared ? prior.declared : prior.any).bits(type_);
        guidance.is_bounded = has_both_bounds_ && is_inside;
        if (list_) add_listing(reader.byte() && is_inside, prior, guidance);
        Advice advice;
        bool may_identify = is_bytes(type_);
        double fewest_bits = std::log2(guidance.limits.min_candidates);
        for (unsigned at = 0; at <= level; at++) {
            advice = levels_[at].rule->advise(prior, reader);
            std::optional<Domain> &without_table = guidance.known_without_table;
            if (levels_[at].name == "substitute") {
                if (!without_table) without_table = guidance.known;
            } else if (without_table) {
                without_table->intersect(type_, advice.known);
            }
            guidance.known.intersect(type_, advice.known);
            if (level > 0) fewest_bits = std::min(fewest_bits, bits_within(prior.region, advice.known));
            may_identify |= levels_[at].rule->may_identify();
        }
        if (guidance.known_without_table == guidance.known) guidance.known_without_table.reset();
        if (levels_[level].name == "public") {
            guidance.is_public = true;
            guidance.list_part.reset();
            guidance.known = std::move(advice.known);
            return guidance;
        }
        // The owner chose each rule, but not what they leave together: fewer than the limit, and than any
        // one.
        bool is_too_narrow = level > 0 && guidance.known.bits(type_) < fewest_bits - kRoundingError;
        if (!is_too_narrow && (may_identify || !identifies(guidance))) {
            for (Domain &mask : advice.masks)
                if (drops_domain || confine(mask)) guidance.masks.push_back(std::move(mask));
            guidance.preferred = std::move(advice.preferred);
        }
        if (guidance.masks.empty())
            guidance.masks.push_back(Domain::nothing(type_));
        else if (guidance.masks.size() == 1 && guidance.masks[0] == guidance.known)
            guidance.masks.clear();
        return guidance;
    }

private:
    struct NamedLevel {
        Bytes name;
        Limits limits;
        std::unique_ptr<Level> rule;
    };

    LevelSetup setup_of(View options, Limits limits = {}) const {
        return {type_, Reader(options, "rule specification"), limits, host_};
    }

    void add_listing(bool is_member, const Prior &prior, Guidance &guidance) {
        if (borrows_domain_ && !is_member) return;
        guidance.listing = is_member ? Listing::Member : Listing::Stranger;
        if (!is_member) return;
        guidance.list_part = list_->part_for(prior.declared);
        guidance.list_digest = ListPart::read(*guidance.list_part).digest;
    }

    void read_domain(Reader &reader) {
        if (is_bytes(type_)) {
            View members = reader.bytes();
            bounded_ = !members.empty();
            if (bounded_) alphabet_ = {};
            for (char member : members) alphabet_.add(member);
            return;
        }
        View low = reader.bytes(), high = reader.bytes();
        for (View bound : {low, high})
            if (!bound.empty() && !is_valid(type_, bound)) reader.fail("holds a value of another type");
        bounded_ = !low.empty() || !high.empty();
        has_both_bounds_ = !low.empty() && !high.empty();
        for (size_t scale = 0; scale < (is_decimal(type_) ? kScales : 1); scale++)
            declared_.push_back(ranks_between(type_, low, high, scale));
    }

    size_t first_outside_alphabet(View text) const {
        return std::ranges::find_if(text, [&](char byte) { return !alphabet_.has(byte); }) - text.begin();
    }

    RankInterval region(Side side, uint8_t scale) const {
        const RankInterval &declared = declared_[scale];
        if (side == kInside) return declared;
        return side == kBelow ? RankInterval{lowest_rank(type_), declared.low - 1}
                              : RankInterval{declared.high + 1, highest_rank(type_)};
    }

    Prior read_prior(Reader &reader) const {
        Prior prior;
        if (!is_bytes(type_)) {
            uint8_t scale = is_decimal(type_) ? reader.below(kScales) : 0;
            prior.any = Domain::like(type_, from_rank(type_, 0, scale));
            prior.declared = between(prior.any, declared_[scale]);
            prior.region =
                between(prior.any, region(bounded_ ? Side(reader.below(kAbove + 1)) : kInside, scale));
            return prior;
        }
        size_t length = reader.below(kLargestText + 1);
        prior.any.bytes.assign(length, ByteSet::all());
        prior.declared.bytes.assign(length, alphabet_);
        prior.region = prior.declared;
        size_t outsider = bounded_ ? reader.below(length + 1) : length;
        for (size_t at = outsider; at < length; at++)
            prior.region.bytes[at] = at == outsider ? ~alphabet_ : ByteSet::all();
        return prior;
    }

    // Whether the rule has left a single possible value that the owner has not allowed, as noise does with
    // NaN and zero. The release check would take a mask of that one value for the owner's wish.
    bool identifies(const Guidance &guidance) const {
        const Domain &known = guidance.known;
        return known.low == known.high && guidance.open_bits > 0 &&
               !allows(from_rank(type_, known.low, known.scale));
    }

    double bits_within(Domain region, const Domain &known) const {
        region.intersect(type_, known);
        return region.bits(type_);
    }

    // False if nothing is left of the mask.
    bool confine(Domain &mask) const {
        for (ByteSet &set : mask.bytes)
            if (bounded_ && set.size() > 1) set = set & alphabet_;
        if (!is_bytes(type_) && mask.low < mask.high) {
            mask.low = std::max(mask.low, declared_[mask.scale].low);
            mask.high = std::min(mask.high, declared_[mask.scale].high);
        }
        return !mask.empty(type_);
    }

    Type type_;
    RuleHost host_;
    bool bounded_ = false, has_both_bounds_ = false, needs_rank_ = false, allows_boundary_ = false;
    bool borrows_domain_ = false;
    ByteSet alphabet_ = ByteSet::all();
    std::vector<RankInterval> declared_; // For each scale.
    std::optional<ValueList> list_;
    std::vector<Bytes> allowed_;
    std::vector<NamedLevel> levels_;
};

} // namespace
} // namespace rules

std::unique_ptr<ColumnRule> make_rule(Type type, View specification, const RuleHost &host) {
    return std::make_unique<rules::LayeredRule>(type, specification, host);
}

} // namespace opr
