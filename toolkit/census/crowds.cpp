#include "census/crowds.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "rules/numbers.hpp"

namespace opr {
namespace {

// A node of the set, with what the allocator adds.
constexpr size_t kBytesOfHash = 48;
constexpr View kNoLabel = "constant";

} // namespace

CrowdRules::CrowdRules(const messages::CensusOrder &order, const Key &key) {
    for (const auto &crowd : order.crowds())
        by_name_[{static_cast<Type>(crowd.type()), crowd.label()}] = crowd.min_crowd();
    while (secret_.size() < XXH3_SECRET_DEFAULT_SIZE)
        secret_ += key.derive("crowds", std::to_string(secret_.size())).view();
}

uint32_t CrowdRules::min_crowd(const SecretCall &call, size_t argument) {
    // Beside a labelled argument, one without a label is a query's constant. A call with no label at all may
    // have been recorded from a file of real rows, so there it needs a crowd.
    auto has_label = [](const RuledColumn *column) { return column->label != kNoLabel; };
    if (!has_label(call.columns[argument]) && std::any_of(call.columns, call.columns + call.arity, has_label))
        return 1;
    return of_column(*call.columns[argument]);
}

uint32_t CrowdRules::of_column(const RuledColumn &column) {
    if (column.number >= by_number_.size()) by_number_.resize(column.number + 1);
    uint32_t &known = by_number_[column.number];
    if (known == 0) known = by_name_[{column.type, column.label}];
    if (known == 0) throw BadInput("the census was not told the min_crowd of " + column.label);
    return known;
}

uint64_t CrowdRules::hash(size_t argument, Type type, View value) const {
    Bytes spelled;
    if (is_float(type)) {
        // Adding zero turns -0.0 into 0.0, and all NaNs have one rank.
        spelled = from_rank(type, float_rank(type, float_value(type, rank_of(type, value)) + 0.0));
        value = spelled;
    } else if (is_decimal(type)) {
        spelled = rules::canonical(type, value);
        value = spelled;
    }
    return XXH3_64bits_withSecret(value.data(), value.size(), secret_.data(), secret_.size()) + argument;
}

Crowd::Crowd(const SecretCall &call, CrowdRules &rules) {
    for (size_t at = 0; at < call.arity; at++) {
        // Any call at all makes a crowd of one, so such an argument need not be counted.
        uint32_t needed = rules.min_crowd(call, at);
        missing_[at] = needed > 1 ? needed : 0;
    }
}

void Crowd::add(const SecretCall &call, const CrowdRules &rules) {
    for (size_t at = 0; at < call.arity; at++)
        if (missing_[at] > 0 &&
            hashes_.insert(rules.hash(at, call.columns[at]->type, call.values[at])).second)
            missing_[at]--;
    if (!lacking()) hashes_.clear();
}

std::optional<uint8_t> Crowd::lacking() const {
    for (size_t at = 0; at < missing_.size(); at++)
        if (missing_[at] > 0) return static_cast<uint8_t>(at);
    return std::nullopt;
}

size_t Crowd::held_bytes() const { return hashes_.size() * kBytesOfHash; }

} // namespace opr
