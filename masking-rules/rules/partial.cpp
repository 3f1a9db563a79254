// `partial` cuts a text into five parts, any of which may be empty:
//
//     kept | masked | free | masked | kept
//
// It keeps the outer two, the places of the cuts, and the class of each byte that it read to find them.
#include <algorithm>

#include "rules/level.hpp"
#include "rules/utf8.hpp"

namespace opr::rules {
namespace {

// Counts characters inwards from one end of a text.
struct Walk {
    View text;
    bool backwards;
    size_t bytes = 0, read = 0;

    // Returns how many characters there were before `limit` bytes.
    size_t advance(size_t characters, size_t limit) {
        size_t found = 0;
        for (; found < characters && bytes < limit; found++) {
            size_t at = backwards ? text.size() - bytes - 1 : bytes;
            size_t size = backwards ? character_size_before(text, at + 1) : character_size(text, at);
            bytes += size;
            // To tell that a byte stands alone, up to three more are read.
            bool stray = size == 1 && class_of(text[at]) != kAscii;
            read = std::max(read, std::min(text.size(), bytes + (stray ? 3 : 0)));
        }
        return found;
    }
};

void keep_classes(View text, Writer &kept) {
    bool ascii = std::ranges::all_of(text, [](char byte) { return class_of(byte) == kAscii; });
    kept.number(text.size() * 2 + !ascii);
    for (size_t at = 0; at < text.size() && !ascii; at++) kept.byte(class_of(text[at]));
}

void narrow_to_classes(std::vector<ByteSet> &bytes, bool at_end, Reader &kept) {
    uint64_t head = kept.below(bytes.size() * 2 + 2), count = head / 2;
    for (size_t at = 0; at < count; at++)
        bytes[at_end ? bytes.size() - count + at : at] =
            kClassBytes[head % 2 ? kept.below(std::size(kClassBytes)) : 0];
}

class Partial final : public Level {
public:
    explicit Partial(Reader &options)
        : keep_first_(options.number()), keep_last_(options.number()), mask_first_(options.number()),
          mask_last_(options.number()), mask_(options.bytes()) {
        if (mask_.empty()) options.fail("has no mask character");
    }

    void keep(const Secret &secret, Writer &kept) override {
        View text = secret.bytes;
        size_t size = text.size();
        Walk front{text, false}, back{text, true};
        if (size > keep_first_ + keep_last_) {
            front.advance(keep_first_, size);
            back.advance(keep_last_, size);
        }
        if (front.bytes + back.bytes >= size) front.bytes = back.bytes = 0; // Nothing would be hidden.
        size_t first = front.bytes, last = back.bytes;
        kept.bytes(text.substr(0, first)).bytes(text.substr(size - last));
        kept.number(front.advance(mask_first_, size - last));
        kept.number(front.bytes - first);
        kept.number(back.advance(mask_last_, size - front.bytes));
        kept.number(back.bytes - last);
        keep_classes(text.substr(0, front.read), kept);
        keep_classes(text.substr(size - back.read), kept);
    }

    Advice advise(const Prior &prior, Reader &kept) override {
        size_t size = prior.any.bytes.size();
        View first = kept.bytes(), last = kept.bytes();
        Masked front{kept.number(), kept.number()}, back{kept.number(), kept.number()};
        size_t hidden = size - first.size() - last.size(), free = hidden - front.bytes - back.bytes;

        Advice advice{prior.any, {}};
        narrow_to_classes(advice.known.bytes, false, kept);
        narrow_to_classes(advice.known.bytes, true, kept);
        advice.known.intersect(OPR_TEXT, with_gap(Bytes(first), hidden, Bytes(last)));

        size_t width = mask_.size();
        auto offer = [&](size_t before, size_t gap, size_t after) {
            if (first.size() + (before + after) * width + gap + last.size() > kLargestText) return;
            Domain mask = with_gap(Bytes(first) + masks(before), gap, masks(after) + Bytes(last));
            if (std::ranges::find(advice.masks, mask) == advice.masks.end()) advice.masks.push_back(mask);
        };
        // Beside a stated count, further masks would read as if the count were wrong.
        bool fills = mask_first_ + mask_last_ == 0;
        if (fills && width == 1) {
            advice.preferred = Bytes(first) + masks(hidden) + Bytes(last);
        } else if (fills) {
            // A preference is dropped byte by byte, which would tear these characters. So it is two masks.
            offer(hidden, 0, 0);
            offer(hidden / width, hidden % width, 0);
        }
        // The same length, with every byte of the masked characters covered; or one mask for each character.
        size_t before = std::max(front.characters, (front.bytes + width - 1) / width);
        size_t after = std::max(back.characters, (back.bytes + width - 1) / width);
        if ((before + after) * width <= hidden) offer(before, hidden - (before + after) * width, after);
        offer(front.characters, free, back.characters);
        return advice;
    }

private:
    struct Masked {
        size_t characters, bytes;
    };

    Bytes masks(size_t count) const {
        Bytes text;
        for (; count > 0; count--) text += mask_;
        return text;
    }

    static Domain with_gap(const Bytes &before, size_t gap, const Bytes &after) {
        Domain domain = Domain::only(OPR_TEXT, before + after);
        domain.bytes.insert(domain.bytes.begin() + static_cast<ptrdiff_t>(before.size()), gap,
                            ByteSet::all());
        return domain;
    }

    size_t keep_first_, keep_last_, mask_first_, mask_last_;
    Bytes mask_;
};

} // namespace

std::unique_ptr<Level> make_partial(LevelSetup &setup) { return std::make_unique<Partial>(setup.options); }

} // namespace opr::rules
