// The rules that keep a text's shape: format, phone, card and email.
#include <algorithm>

#include "rules/level.hpp"
#include "rules/utf8.hpp"

namespace opr::rules {
namespace {

constexpr ByteSet kLower = ByteSet::range('a', 'z');

// A shape has one byte for each of the text's: an ASCII byte that is kept, or one of these.
enum ShapeByte : uint8_t { kDigit = 0x80, kSmall, kCapital, kClass };

constexpr auto kMarks = [] {
    std::array<char, 256> marks{};
    for (unsigned byte = 0; byte < marks.size(); byte++) {
        unsigned mark = byte < 0x80 ? byte : unsigned{kClass} + class_of(byte);
        if (byte >= '0' && byte <= '9') mark = kDigit;
        if (byte >= 'a' && byte <= 'z') mark = kSmall;
        if (byte >= 'A' && byte <= 'Z') mark = kCapital;
        marks[byte] = static_cast<char>(mark);
    }
    return marks;
}();

ByteSet bytes_of(uint8_t mark) {
    if (mark < kDigit) return ByteSet::of(mark);
    if (mark >= kClass) return kClassBytes[std::min<size_t>(mark - kClass, kNeverUtf8)];
    return mark == kDigit ? ByteSet::range('0', '9') : mark == kSmall ? kLower : ByteSet::range('A', 'Z');
}

class Format final : public Level {
public:
    explicit Format(Reader &options)
        : keep_first_(options.number()), keep_last_(options.number()), fewest_(options.number()),
          digits_only_(options.byte()), luhn_(options.byte()) {}

    void keep(const Secret &secret, Writer &kept) override {
        View text = secret.bytes;
        shape_.resize(text.size());
        std::ranges::transform(text, shape_.begin(), [](uint8_t byte) { return kMarks[byte]; });
        auto counts = [&](uint8_t mark) {
            return mark == kDigit || (!digits_only_ && mark > kDigit && mark < kClass);
        };
        size_t total = keep_first_ + keep_last_ ? std::ranges::count_if(shape_, counts) : 0;
        for (size_t at = 0, seen = 0; at < text.size() && total >= fewest_; at++) {
            if (!counts(shape_[at])) continue;
            if (seen < keep_first_ || total - seen <= keep_last_) shape_[at] = text[at];
            seen++;
        }
        kept.raw(shape_);
    }

    Advice advise(const Prior &prior, Reader &kept) override {
        Domain known;
        Bytes sample; // A text of this shape, to find its characters in.
        for (uint8_t mark : kept.raw(prior.any.bytes.size())) {
            known.bytes.push_back(bytes_of(mark));
            sample.push_back(static_cast<char>(known.bytes.back().nth(0)));
        }
        Domain mask = known;
        mask.luhn = luhn_ && std::ranges::count(known.bytes, bytes_of(kDigit)) > 1;
        // Bytes drawn from their classes one by one would seldom make a letter.
        constexpr View letters[] = {"é", "あ", "𐐨"};
        Domain readable = mask;
        for (size_t at = 0; at < sample.size(); at++) {
            size_t size = character_size(sample, at);
            for (size_t next = 0; next < size && size > 1; next++)
                readable.bytes[at + next] = ByteSet::of(letters[size - 2][next]);
        }
        if (readable == mask) return {known, {mask}};
        return {known, {readable, mask}};
    }

private:
    size_t keep_first_, keep_last_;
    size_t fewest_; // A text with fewer letters and digits keeps none.
    bool digits_only_, luhn_;
    Bytes shape_;
};

// Keeps the places of the last "@" and of the last dot after it.
class Email final : public Level {
public:
    explicit Email(Reader &options) : keep_domain_(options.byte()) {}

    void keep(const Secret &secret, Writer &kept) override {
        size_t domain = secret.bytes.rfind('@') + 1; // 0 if there is none.
        kept.number(domain);
        if (shows(domain))
            kept.raw(secret.bytes.substr(domain));
        else if (domain > 0)
            kept.number(secret.bytes.substr(domain).rfind('.') + 1);
    }

    Advice advise(const Prior &prior, Reader &kept) override {
        Domain known = prior.any;
        size_t size = known.bytes.size(), domain = kept.below(size + 1);
        auto last_is = [&](char mark, size_t start, size_t after) {
            if (after > 0) known.bytes[start + after - 1] = ByteSet::of(mark);
            for (size_t at = start + after; at < size; at++) known.bytes[at].remove(mark);
        };
        last_is('@', 0, domain);
        if (shows(domain))
            for (size_t at = domain; at < size; at++) known.bytes[at] = ByteSet::of(kept.byte());
        else if (domain > 0)
            last_is('.', domain, kept.below(size - domain + 1));
        Domain readable = known;
        for (ByteSet &set : readable.bytes)
            if (set.size() > 1) set = kLower;
        return {known, {readable, known}};
    }

private:
    // With nothing before the "@", what follows it is the whole secret.
    bool shows(size_t domain) const { return keep_domain_ && domain > 1; }

    bool keep_domain_;
};

} // namespace

std::unique_ptr<Level> make_format(LevelSetup &setup) { return std::make_unique<Format>(setup.options); }
std::unique_ptr<Level> make_email(LevelSetup &setup) { return std::make_unique<Email>(setup.options); }

} // namespace opr::rules
