// Equal domains are written as equal bytes, because those are hashed for the cache key and the seed.
#include "rules/domain.hpp"

#include <algorithm>
#include <cmath>

#include "operator.h"

namespace opr {
namespace {

constexpr ByteSet kDigits = ByteSet::range('0', '9');
// Above this a double cannot count exactly, and the few excluded values would not change the result.
constexpr double kExactlyCountedBits = 52;
// No rule offers more masks, so a longer list is damaged.
constexpr uint64_t kMostMasks = 7;
enum SetForm : uint8_t { kAll, kOne, kBitmap };
// A guidance begins with a byte of these flags.
constexpr uint8_t kPublic = 1, kTabled = 2, kBounded = 4, kMember = 8, kStranger = 16, kAllFlags = 31;
// One byte of the limits has a flag for `max_bits`, and above it how far `max_relation` is below its default.
constexpr uint8_t kHasMaxBits = 1, kLoosestRelation = static_cast<uint8_t>(Relation::Exact);

bool is_digit_place(const ByteSet &set) { return !set.empty() && (set & kDigits) == set; }

// A logarithm takes longer than all else that is done with a byte's set.
const std::array<double, 257> kBitsOfSetSize = [] {
    std::array<double, 257> bits{};
    for (unsigned size = 1; size < bits.size(); size++) bits[size] = std::log2(size);
    return bits;
}();

unsigned luhn_weight(unsigned digit, bool doubled) { return doubled ? digit * 2 % 10 + digit / 5 : digit; }

// The share of the domain's digit strings that pass the Luhn check.
double luhn_share(const std::vector<ByteSet> &bytes) {
    std::array<double, 10> shares{1};
    bool doubled = false;
    for (auto set = bytes.rbegin(); set != bytes.rend(); ++set) {
        if (!is_digit_place(*set)) continue;
        std::array<double, 10> next{};
        for (unsigned digit = 0; digit < 10; digit++)
            for (unsigned sum = 0; sum < 10 && set->has('0' + digit); sum++)
                next[(sum + luhn_weight(digit, doubled)) % 10] += shares[sum] / set->size();
        shares = next;
        doubled = !doubled;
    }
    return shares[0];
}

bool in_hull(const Domain &domain, Type type, View encoded) {
    if (!is_bytes(type)) {
        Wide rank = rank_of(type, encoded);
        return scale_of(type, encoded) == domain.scale && domain.low <= rank && rank <= domain.high;
    }
    if (encoded.size() != domain.bytes.size()) return false;
    for (size_t at = 0; at < encoded.size(); at++)
        if (!domain.bytes[at].has(encoded[at])) return false;
    return !domain.luhn || luhn_remainder(domain, encoded) == 0;
}

void write_sets(const std::vector<ByteSet> &bytes, Writer &writer) {
    writer.number(bytes.size());
    for (size_t at = 0, end = 0; at < bytes.size(); at = end) {
        const ByteSet &set = bytes[at];
        while (end < bytes.size() && bytes[end] == set) end++;
        SetForm form = set == ByteSet::all() ? kAll : set.size() == 1 ? kOne : kBitmap;
        writer.number((end - at - 1) * 4 + form);
        if (form == kOne) writer.byte(set.nth(0));
        if (form == kBitmap) writer.fixed(set.words);
    }
}

std::vector<ByteSet> read_sets(Reader &reader) {
    size_t length = reader.below(kLargestText + 1);
    std::vector<ByteSet> bytes;
    bytes.reserve(length);
    while (bytes.size() < length) {
        uint64_t run = reader.below((length - bytes.size()) * 4);
        ByteSet set = ByteSet::all();
        if (run % 4 == kOne) set = ByteSet::of(reader.byte());
        if (run % 4 >= kBitmap) set.words = reader.fixed<decltype(set.words)>();
        bytes.insert(bytes.end(), run / 4 + 1, set);
    }
    return bytes;
}

Bytes read_value(Type type, Reader &reader) {
    View encoded = reader.bytes();
    if (!is_valid(type, encoded)) reader.fail("holds a value of another type");
    return Bytes(encoded);
}

} // namespace

unsigned luhn_remainder(const Domain &domain, View text) {
    unsigned sum = 0;
    bool doubled = false;
    for (size_t at = text.size(); at-- > 0;) {
        if (!is_digit_place(domain.bytes[at])) continue;
        sum += luhn_weight(text[at] - '0', doubled);
        doubled = !doubled;
    }
    return sum % 10;
}

Domain Domain::like(Type type, View encoded) {
    Domain domain;
    if (is_bytes(type)) {
        domain.bytes.assign(encoded.size(), ByteSet::all());
    } else {
        domain.low = lowest_rank(type);
        domain.high = highest_rank(type);
        domain.scale = scale_of(type, encoded);
    }
    return domain;
}

Domain Domain::only(Type type, View encoded) {
    Domain domain = like(type, encoded);
    if (!is_bytes(type)) domain.low = domain.high = rank_of(type, encoded);
    for (size_t at = 0; at < domain.bytes.size(); at++) domain.bytes[at] = ByteSet::of(encoded[at]);
    return domain;
}

Domain Domain::nothing(Type type) {
    Domain domain;
    if (is_bytes(type))
        domain.bytes.emplace_back();
    else
        domain.low = 1;
    return domain;
}

bool Domain::empty(Type type) const {
    return is_bytes(type) ? std::ranges::any_of(bytes, &ByteSet::empty) : low > high;
}

double Domain::bits(Type type) const {
    if (empty(type)) return -INFINITY;
    if (!members.empty()) return std::log2(members.size());
    double total = luhn ? std::log2(luhn_share(bytes)) : 0;
    if (!is_bytes(type))
        total = std::log2(static_cast<double>(static_cast<unsigned __int128>(high) - low) + 1);
    for (const ByteSet &set : bytes) total += kBitsOfSetSize[set.size()];
    if (excluded.empty() || total > kExactlyCountedBits) return total;
    return std::log2(std::round(std::exp2(total)) - static_cast<double>(excluded.size()));
}

void Domain::intersect(Type type, const Domain &other) {
    low = std::max(low, other.low);
    high = std::min(high, other.high);
    for (size_t at = 0; at < bytes.size(); at++) bytes[at] = bytes[at] & other.bytes.at(at);
    luhn |= other.luhn;
    formula += other.formula;

    if (members.empty()) members = other.members;
    if (!members.empty()) {
        std::erase_if(members, [&](const Bytes &value) {
            return !in_hull(*this, type, value) || !other.contains(type, value) ||
                   std::ranges::binary_search(excluded, value);
        });
        excluded.clear();
        if (members.empty()) *this = nothing(type);
        return;
    }
    std::vector<Bytes> both;
    std::ranges::set_union(excluded, other.excluded, std::back_inserter(both));
    std::erase_if(both, [&](const Bytes &value) { return !in_hull(*this, type, value); });
    excluded = std::move(both);
}

bool Domain::contains(Type type, View encoded) const {
    if (!in_hull(*this, type, encoded)) return false;
    if (members.empty() && excluded.empty()) return true;
    // The lists spell every NaN in one way.
    Bytes value = is_float(type) ? from_rank(type, rank_of(type, encoded)) : Bytes(encoded);
    return members.empty() ? !std::ranges::binary_search(excluded, value)
                           : std::ranges::binary_search(members, value);
}

void Domain::write(Type type, Writer &writer) const {
    if (is_bytes(type))
        write_sets(bytes, writer);
    else
        writer.fixed(low).fixed(high).byte(scale);
    bool more = luhn || !formula.empty() || !members.empty() || !excluded.empty();
    writer.byte(more);
    if (!more) return;
    writer.byte(luhn).bytes(formula);
    for (const auto *list : {&members, &excluded}) {
        writer.number(list->size());
        for (const Bytes &value : *list) writer.bytes(value);
    }
}

Domain Domain::read(Type type, Reader &reader) {
    Domain domain;
    if (is_bytes(type)) {
        domain.bytes = read_sets(reader);
    } else {
        domain.low = reader.fixed<Wide>();
        domain.high = reader.fixed<Wide>();
        domain.scale = reader.below(is_decimal(type) ? OP_DECIMAL_DIGITS + 1 : 1);
        if (domain.low < lowest_rank(type) || domain.high > highest_rank(type))
            reader.fail("holds a domain that is wider than its type");
    }
    if (!reader.byte()) return domain;
    domain.luhn = reader.byte();
    domain.formula = reader.bytes();
    for (auto *list : {&domain.members, &domain.excluded})
        for (uint64_t left = reader.number(); left > 0; left--) list->push_back(read_value(type, reader));
    return domain;
}

void Limits::write(Writer &writer) const {
    writer.number(min_candidates).fixed(min_span).fixed(max_pinned);
    writer.byte((kLoosestRelation - static_cast<uint8_t>(max_relation)) << 1 | (max_bits ? kHasMaxBits : 0));
    if (max_bits) writer.fixed(*max_bits);
}

Limits Limits::read(Reader &reader) {
    Limits limits;
    limits.min_candidates = reader.below(uint64_t{1} << 32);
    limits.min_span = reader.fixed<double>();
    limits.max_pinned = reader.fixed<double>();
    uint64_t flags = reader.below((kLoosestRelation + 1) << 1);
    limits.max_relation = static_cast<Relation>(kLoosestRelation - (flags >> 1));
    if (flags & kHasMaxBits) limits.max_bits = reader.fixed<double>();
    return limits;
}

void Guidance::write(Type type, Writer &writer) const {
    uint8_t flags = (known_without_table ? kTabled : 0) | (is_bounded ? kBounded : 0) |
                    (listing == Listing::Member ? kMember : 0) |
                    (listing == Listing::Stranger ? kStranger : 0);
    if (is_public) flags = kPublic;
    known.write(type, writer.byte(flags));
    if (flags & kTabled) known_without_table->write(type, writer);
    if (flags & kMember) writer.bytes(list_digest);
    writer.fixed(open_bits).number(masks.size());
    for (const Domain &mask : masks) mask.write(type, writer);
    writer.byte(preferred.has_value());
    if (preferred) writer.bytes(*preferred);
    limits.write(writer);
}

Guidance Guidance::read(Type type, Reader &reader) {
    Guidance guidance;
    uint64_t flags = reader.below(kAllFlags + 1);
    guidance.is_public = flags & kPublic;
    guidance.is_bounded = flags & kBounded;
    guidance.listing = flags & kMember     ? Listing::Member
                       : flags & kStranger ? Listing::Stranger
                                           : Listing::None;
    guidance.known = Domain::read(type, reader);
    if (flags & kTabled) guidance.known_without_table = Domain::read(type, reader);
    if (flags & kMember) guidance.list_digest = reader.bytes();
    guidance.open_bits = reader.fixed<double>();
    for (uint64_t left = reader.below(kMostMasks + 1); left > 0; left--)
        guidance.masks.push_back(Domain::read(type, reader));
    if (reader.byte()) guidance.preferred = read_value(type, reader);
    guidance.limits = Limits::read(reader);
    return guidance;
}

} // namespace opr
