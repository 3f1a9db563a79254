#include "rules/value_list.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "common/digest.hpp"
#include "rules/numbers.hpp"

namespace opr {
namespace {

// Fewer texts are resized to a great length, so that a part stays small.
constexpr size_t kMostResizedBytes = 1 << 20;

ListPart::Values read_values(Reader &reader, size_t size) {
    size_t count = reader.below(UINT32_MAX);
    return {size, count, reader.raw(size * count)};
}

Bytes resized(View text, size_t length) {
    Bytes result;
    while (result.size() < length) result += text.substr(0, length - result.size());
    return result;
}

} // namespace

ListPart ListPart::read(View serialized) {
    Reader reader(serialized, "list of values");
    ListPart part;
    part.digest = reader.raw(sizeof(Digest));
    size_t size = reader.below(kLargestText + 1);
    part.members = read_values(reader, size);
    part.resized = read_values(reader, size);
    return part;
}

ValueList::ValueList(Type type, View values) : type_(type) {
    for (Reader reader(values, "rule specification"); !reader.done();) {
        View value = reader.bytes();
        if (!is_valid(type, value)) reader.fail("holds a value of another type");
        values_.push_back(rules::canonical(type, value));
    }
    if (!std::ranges::is_sorted(values_)) std::ranges::sort(values_);
    values_.erase(std::unique(values_.begin(), values_.end()), values_.end());

    std::vector<std::pair<uint64_t, uint32_t>> hashed;
    for (const Bytes &value : values_)
        hashed.emplace_back(XXH3_64bits(value.data(), value.size()), hashed.size());
    std::ranges::sort(hashed);
    for (const auto &[hash, number] : hashed) shuffled_.push_back(number);
}

bool ValueList::has(View value) const {
    return std::ranges::binary_search(values_, rules::canonical(type_, value));
}

std::shared_ptr<const Bytes> ValueList::part_for(const Domain &declared) {
    std::shared_ptr<const Bytes> &part = parts_[declared.bytes.size() + declared.scale];
    if (part) return part;
    size_t size = is_bytes(type_) ? declared.bytes.size() : encoded_size(type_);
    Bytes members, others;
    size_t member_count = 0, other_count = 0;
    for (uint32_t number : shuffled_) {
        const Bytes &listed = values_[number];
        if (!is_bytes(type_) || listed.size() == size) {
            std::optional<Bytes> value = rules::exactly_at(type_, listed, declared.scale);
            if (!value || !declared.contains(type_, *value)) continue;
            members += *value;
            member_count++;
        } else if (!listed.empty() && other_count < ListPart::kMostResized &&
                   others.size() < kMostResizedBytes) {
            others += resized(listed, size);
            other_count++;
        }
    }
    Bytes content;
    Writer(content).number(size).number(member_count).raw(members).number(other_count).raw(others);
    part = std::make_shared<const Bytes>(Bytes(sha256({content}).view()) + content);
    return part;
}

} // namespace opr
