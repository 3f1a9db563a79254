#include "hunt/space.hpp"

#include <algorithm>

#include "anonymized/entry.hpp"
#include "operator.h"
#include "opreplay_runtime/messages/hunt.pb.h"
#include "rules/numbers.hpp"
#include "rules/utf8.hpp"
#include "search/numbers.hpp"
#include "search/readable.hpp"

namespace opr {
namespace {

size_t skip_forward(View text, size_t from, size_t characters, size_t limit) {
    for (; characters > 0 && from < limit; characters--) from += rules::character_size(text, from);
    return std::min(from, limit);
}

size_t skip_backward(View text, size_t from, size_t characters, size_t limit) {
    for (; characters > 0 && from > limit; characters--) from -= rules::character_size_before(text, from);
    return std::max(from, limit);
}

Bytes repeated(View piece, size_t times) {
    Bytes text;
    for (; times > 0; times--) text += piece;
    return text;
}

} // namespace

Space::Space(Type value_type, const messages::ArgumentSpace &described)
    : type(value_type), mask_(described.mask()), front_{described.front().free(), described.front().masked()},
      back_{described.back().free(), described.back().masked()} {
    starts_.assign(described.starts().begin(), described.starts().end());
    if (described.has_constant()) constant_ = described.constant();
    if (described.shape().has_public_value()) public_value_ = described.shape().public_value();
    if (described.has_shape() && (is_bytes(type) || is_decimal(type))) size_ = described.shape().size();
    if (is_bytes(type) && !varies_in_length(type)) size_ = encoded_size(type);
    if (!described.alphabet().empty()) alphabet_ = {};
    for (char member : described.alphabet()) alphabet_.add(static_cast<uint8_t>(member));
    if (is_bytes(type)) return;
    uint8_t largest_scale = is_decimal(type) ? OP_DECIMAL_DIGITS : 0;
    for (uint8_t scale = 0; scale <= largest_scale; scale++) {
        Ranks allowed = size_ && *size_ != scale ? Ranks() : Ranks::all(type);
        for (const auto &range : described.ranges()) {
            auto [low, high] = rules::ranks_between(type, range.low(), range.high(), scale);
            allowed = allowed & Ranks(low, high);
        }
        ranks_.push_back(allowed);
    }
}

bool Space::empty() const { return !only() && !is_bytes(type) && std::ranges::all_of(ranks_, &Ranks::empty); }

// Like the rule `partial`, this leaves no end free in a text that is too short to have a hidden part.
std::array<Space::Stretch, 2> Space::masked_parts(View text) const {
    size_t begin = skip_forward(text, 0, front_.free, text.size());
    size_t end = skip_backward(text, text.size(), back_.free, 0);
    if (begin >= end) {
        begin = 0;
        end = text.size();
    }
    size_t front_end = skip_forward(text, begin, front_.masked, end);
    return {{{begin, front_end}, {skip_backward(text, end, back_.masked, front_end), end}}};
}

bool Space::is_masked(View text) const {
    return mask_.empty() || std::ranges::all_of(masked_parts(text), [&](Stretch part) {
               size_t size = part.end - part.begin;
               return text.substr(part.begin, size) == repeated(mask_, size / mask_.size());
           });
}

bool Space::contains(View value) const {
    if (only()) return value == *only();
    if (!is_valid(type, value)) return false;
    if (!is_bytes(type)) return ranks_[scale_of(type, value)].has(rank_of(type, value));
    if ((size_ && value.size() != *size_) || !is_masked(value)) return false;
    if (alphabet_ == ByteSet::all()) return true;
    Domain domain = around(value);
    return domain.contains(type, value);
}

// Where the length is free the masks are put in, so that what the text had stays.
void Space::put_masks(Bytes &text) const {
    auto [front, back] = masked_parts(text);
    if (size_) {
        for (Stretch part : {front, back})
            for (size_t at = part.begin; at < part.end; at++)
                text[at] = mask_[(at - part.begin) % mask_.size()];
        return;
    }
    View hidden = View(text).substr(front.begin, back.end - front.begin);
    for (size_t left = front_.masked; left > 0 && hidden.starts_with(mask_); left--)
        hidden.remove_prefix(mask_.size());
    for (size_t left = back_.masked; left > 0 && hidden.ends_with(mask_); left--)
        hidden.remove_suffix(mask_.size());
    Bytes before = text.substr(0, front.begin), after = text.substr(back.end);
    if (before.empty()) before.assign(front_.free, static_cast<char>(plainest(alphabet_).nth(0)));
    if (after.empty()) after.assign(back_.free, static_cast<char>(plainest(alphabet_).nth(0)));
    text = before + repeated(mask_, front_.masked) + Bytes(hidden) + repeated(mask_, back_.masked) + after;
}

void Space::fit_text(Bytes &text, Random &random) const {
    if (size_ && text.size() != *size_) {
        // Any place will do, so that a text keeps sometimes its start and sometimes its end.
        size_t at = random.below(std::min<size_t>(text.size(), *size_) + 1);
        if (text.size() > *size_)
            text.erase(at, text.size() - *size_);
        else
            text.insert(at, *size_ - text.size(), text.empty() ? 'a' : text[at - (at > 0)]);
    }
    for (char &byte : text)
        if (!alphabet_.has(static_cast<uint8_t>(byte)) && mask_.find(byte) == Bytes::npos)
            byte = static_cast<char>(any_of(alphabet_, random));
    if (!is_masked(text)) put_masks(text);
}

void Space::fit(Bytes &value, Random &random) const {
    if (only()) {
        value = *only();
        return;
    }
    if (is_bytes(type)) return fit_text(value, random);
    Number number{type, scale_of(type, value), rank_of(type, value)};
    if (ranks_[number.scale].has(number.rank)) return;
    uint8_t scale = number.scale;
    while (ranks_[scale].empty()) scale = static_cast<uint8_t>((scale + 1) % ranks_.size());
    const Ranks &allowed = ranks_[scale];
    NumberGuesser guesser(type, scale, allowed, random);
    Wide rank = guesser.convert(number);
    if (!allowed.has(rank)) rank = random.one_in(2) ? guesser.ordinary() : guesser.wild({});
    value = from_rank(type, rank, scale);
}

Domain Space::around(View value) const {
    if (only()) return Domain::only(type, value);
    Domain domain = Domain::like(type, value);
    if (!is_bytes(type)) {
        domain.low = ranks_[domain.scale].lowest();
        domain.high = ranks_[domain.scale].highest();
        return domain;
    }
    domain.bytes.assign(value.size(), alphabet_);
    if (mask_.empty()) return domain;
    for (Stretch part : masked_parts(value))
        for (size_t at = part.begin; at < part.end; at++)
            domain.bytes[at] = ByteSet::of(static_cast<uint8_t>(value[at]));
    return domain;
}

Bytes Space::marks(View value) const {
    using anonymized::Mark;
    Mark mark = constant_ ? Mark::Masked : public_value_ == value ? Mark::Public : Mark::Hidden;
    Bytes all(is_bytes(type) ? value.size() : 1, static_cast<char>(mark));
    if (mask_.empty()) return all;
    for (Stretch part : masked_parts(value))
        std::fill_n(all.data() + part.begin, part.end - part.begin, static_cast<char>(Mark::Masked));
    return all;
}

bool contains(const Spaces &spaces, const Input &input) {
    for (size_t at = 0; at < spaces.size(); at++)
        if (!spaces[at].contains(input[at])) return false;
    return true;
}

} // namespace opr
