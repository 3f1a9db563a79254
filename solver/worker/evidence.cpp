#include "worker/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "search/readable.hpp"

namespace opr {
namespace {

constexpr Wide kShortestDays = 30, kMicrosecondsInDay = 86'400'000'000;
// A byte with fewer values is pinned. Two are too few, as they may be one letter in both cases.
constexpr unsigned kValuesOfFreeByte = 3;
constexpr size_t kLongestCharacter = 4;
// A float holds a limit such as 0.01 inexactly. These keep a figure that is exactly at its limit from
// failing.
constexpr long double kSpanAllowance = 1e-12L;
constexpr double kPinnedAllowance = 1e-9;

Wide shortest_span(Type type) { return kShortestDays * (is_date(type) ? 1 : kMicrosecondsInDay); }

} // namespace

Evidence::Evidence(Type type, const Guidance &guidance) : type_(type), guidance_(guidance) {
    if (guidance.is_public) return;
    const Domain &known = guidance.known;
    needed_ = static_cast<uint64_t>(
        std::min<double>(guidance.limits.min_candidates, std::round(std::exp2(known.bits(type)))));
    seen_.resize(known.bytes.size());
    if (!is_bytes(type) && !is_truth(type) && !is_order(type) && guidance.limits.min_span > 0)
        finite_ = Ranks(known.low, known.high) & Ranks::finite(type);
    if (!finite_.empty()) {
        Wide low = finite_.lowest(), high = finite_.highest(), a = magnitude(low), b = magnitude(high);
        needs_span_ =
            is_wide({!is_moment(type_) && low < 0 && high >= 0 ? 0 : std::min(a, b), std::max(a, b)});
        if (!needs_span_) ends_ = Ranks(low, low) | Ranks(high, high);
    }
    judge();
}

// Spans are judged on magnitudes, so that "x or -x" does not pass for a wide range.
Wide Evidence::magnitude(Wide rank) const {
    return rank >= 0 || is_moment(type_) ? rank : -rank - is_float(type_);
}

long double Evidence::quantity(Wide size) const {
    return is_float(type_) ? float_value(type_, size) : static_cast<long double>(size);
}

bool Evidence::is_wide(Spread spread) const {
    if (is_moment(type_)) return spread.high - spread.low >= shortest_span(type_);
    return spread.high > spread.low &&
           quantity(spread.high) - quantity(spread.low) >=
               guidance_.limits.min_span * (1 - kSpanAllowance) * quantity(spread.high);
}

bool Evidence::add(View candidate) {
    if (!lacking_) return false;
    bool helps = distinct_.size() < needed_ && distinct_.emplace(candidate).second;
    std::span<ByteSet> seen = seen_;
    for (size_t at = 0; at < seen.size() && !helps; at++)
        helps = !seen[at].has(candidate[at]) && is_pinned(at, seen[at]);
    for (size_t at = 0; at < seen.size(); at++) seen[at].add(candidate[at]);
    if (Wide rank = finite_.empty() ? 0 : rank_of(type_, candidate); finite_.has(rank)) {
        Wide size = magnitude(rank);
        if (ends_.has(rank)) {
            helps = true;
            ends_ = ends_ - Ranks(rank, rank);
        }
        spread_ = spread_ ? Spread{std::min(spread_->low, size), std::max(spread_->high, size)}
                          : Spread{size, size};
    }
    judge();
    return helps || !lacking_;
}

void Evidence::judge() {
    if (distinct_.size() < needed_)
        lacking_ = Reason::TooFewCandidates;
    else if (!ends_.empty() || (needs_span_ && !(spread_ && is_wide(*spread_))))
        lacking_ = Reason::SpanTooNarrow;
    else if (too_many_pinned(seen_))
        lacking_ = Reason::TooManyPinned;
    else
        lacking_.reset();
}

bool Evidence::is_pinned(size_t byte, const ByteSet &values) const {
    if (values.size() >= kValuesOfFreeByte) return false;
    unsigned open = guidance_.known.bytes[byte].size();
    return open > 1 && values.size() < open;
}

// The limit must hold both for bytes and for characters, since either count alone could be passed by pinning
// only the long characters, or only the short ones. A byte that can only continue a character is part of the
// one before it.
std::optional<std::string> Evidence::too_many_pinned(std::span<const ByteSet> values) const {
    constexpr ByteSet ascii = ByteSet::range(0, 0x7F);
    struct Share {
        const char *unit;
        size_t hidden = 0, pinned = 0;
    } characters{"characters"}, bytes{"bytes"};
    for (size_t at = 0; at < values.size();) {
        Share before = bytes;
        bool may_continue = (values[at] & ascii).empty();
        size_t last = at + kLongestCharacter - 1;
        do {
            bytes.hidden += guidance_.known.bytes[at].size() > 1;
            bytes.pinned += is_pinned(at, values[at]);
            at++;
        } while (may_continue && at <= last && at < values.size() && (values[at] & ~kContinuation).empty());
        size_t hidden = bytes.hidden - before.hidden;
        characters.hidden += hidden > 0;
        characters.pinned += hidden > 0 && bytes.pinned - before.pinned == hidden;
    }
    for (const Share &share : {characters, bytes})
        if (static_cast<double>(share.pinned) >
            guidance_.limits.max_pinned * static_cast<double>(share.hidden) + kPinnedAllowance)
            return std::to_string(share.pinned) + " of " + std::to_string(share.hidden) + " hidden " +
                   share.unit + " are pinned";
    return std::nullopt;
}

// Returns the values that would widen the span enough to matter. To close the shortfall, one end or the other
// must move by at least half of it.
Ranks Evidence::wider() const {
    if (!spread_) return finite_;
    auto [low, high] = *spread_;
    if (is_moment(type_)) {
        Wide half = (shortest_span(type_) - (high - low) + 1) / 2;
        return finite_ - Ranks(low - half + 1, high + half - 1);
    }
    long double factor = std::sqrt(
        quantity(low) / (quantity(high) * (1 - std::min<long double>(guidance_.limits.min_span, 1))));
    auto rank = [&](long double size) {
        return is_float(type_) ? float_rank(type_, static_cast<double>(size))
                               : static_cast<Wide>(std::min(size, 1e38L));
    };
    Wide below = high == 0 ? -1 : std::min(low - 1, rank(quantity(low) / factor) + 1);
    Wide above = high == 0 ? 1 : std::max(high + 1, rank(quantity(high) * factor) - 1);
    auto negated = [&](Wide size) { return -size - is_float(type_); };
    return finite_ - Ranks(below + 1, above - 1) - Ranks(negated(above - 1), negated(below + 1));
}

Ranks Evidence::wanted() const {
    if (lacking_ == Reason::SpanTooNarrow) return needs_span_ ? wider() : ends_;
    std::vector<Wide> ranks;
    ranks.reserve(distinct_.size());
    for (const Bytes &value : distinct_) ranks.push_back(rank_of(type_, value));
    std::sort(ranks.begin(), ranks.end());
    return Ranks::all(type_) - Ranks::of(ranks);
}

std::string Evidence::explain() const {
    if (lacking_ == Reason::TooFewCandidates)
        return "the path leaves " + std::to_string(distinct_.size()) + " of the " + std::to_string(needed_) +
               " candidates that are needed";
    if (lacking_ == Reason::TooManyPinned) return *too_many_pinned(seen_);
    if (!needs_span_)
        return "the path narrows what the rule leaves, which is already less than the span that is needed";
    return is_moment(type_) ? "the candidates lie within 30 days"
                            : "the candidates span less than min_span of their magnitude";
}

} // namespace opr
