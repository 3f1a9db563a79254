// `substitute` keeps which replacement a value gets. Someone who has the table then knows that the secret
// is one of the values with that replacement and that length, so those are what `known` lists.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "rules/numbers.hpp"

namespace opr::rules {
namespace {

// Past this many bits, the listed values are too few to change a count of the others.
constexpr double kBitsWorthExcluding = 32;

struct HashOfView : std::hash<View> {
    using is_transparent = void;
};

class Substitute final : public Level {
public:
    explicit Substitute(LevelSetup &setup) : type_(setup.type), pad_(setup.options.bytes()) {
        std::map<Bytes, size_t> numbers;
        auto group = [&](const Bytes &replacement) {
            auto [found, added] = numbers.emplace(replacement, groups_.size());
            if (added) groups_.push_back({replacement, {}});
            return found->second;
        };
        group(setup.value());
        while (!setup.options.done()) {
            Bytes value = canonical(type_, setup.value());
            size_t number = group(setup.value());
            if (number == kDefault) continue;
            group_of_[value] = number;
            groups_[number].values.push_back(value);
            groups_[kDefault].values.push_back(value);
        }
    }

    bool may_identify() const override { return true; }

    void keep(const Secret &secret, Writer &kept) override {
        auto found =
            is_bytes(type_) ? group_of_.find(secret.bytes) : group_of_.find(canonical(type_, secret.bytes));
        kept.number(found == group_of_.end() ? kDefault : found->second);
    }

    Advice advise(const Prior &prior, Reader &kept) override {
        size_t number = kept.below(groups_.size());
        const Replaced &group = groups_[number];
        Advice advice = replace_by(type_, prior, group.replacement, pad_);
        if (number != kDefault)
            advice.known = hull(prior, values_in(prior, group));
        else if (!is_bytes(type_) || prior.region.bits(type_) <= kBitsWorthExcluding)
            advice.known.excluded = values_in(prior, group);
        return advice;
    }

private:
    static constexpr size_t kDefault = 0;

    struct Replaced {
        Bytes replacement;
        std::vector<Bytes> values; // For the default, those that do not get it.
    };

    std::vector<Bytes> values_in(const Prior &prior, const Replaced &group) const {
        std::vector<Bytes> values;
        for (const Bytes &listed : group.values)
            if (auto value = exactly_at(type_, listed, prior.any.scale);
                value && prior.region.contains(type_, *value))
                values.push_back(*value);
        std::ranges::sort(values);
        return values;
    }

    Domain hull(const Prior &prior, std::vector<Bytes> values) const {
        Domain domain = is_bytes(type_) ? Domain{} : between(prior.any, {prior.any.high, prior.any.low});
        domain.bytes.resize(prior.any.bytes.size());
        for (const Bytes &value : values) {
            for (size_t at = 0; at < domain.bytes.size(); at++) domain.bytes[at].add(value[at]);
            if (is_bytes(type_)) continue;
            domain.low = std::min(domain.low, rank_of(type_, value));
            domain.high = std::max(domain.high, rank_of(type_, value));
        }
        domain.members = std::move(values);
        return domain;
    }

    Type type_;
    Bytes pad_;
    std::vector<Replaced> groups_;
    std::unordered_map<Bytes, size_t, HashOfView, std::equal_to<>> group_of_;
};

} // namespace

std::unique_ptr<Level> make_substitute(LevelSetup &setup) { return std::make_unique<Substitute>(setup); }

} // namespace opr::rules
