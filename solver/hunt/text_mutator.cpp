// Texts for a hunt. They are made and changed a character at a time, so that they stay UTF-8 unless the
// hunt is wild, and they look like what columns hold: names, numbers, codes and dates.
#include <algorithm>
#include <charconv>

#include "hunt/mutator.hpp"
#include "rules/utf8.hpp"

namespace opr {
namespace {

// A text grows past these only to a length that the code itself mentions or compares with.
constexpr size_t kLongestOrdinary = 96, kLongestWild = 4096, kLongestMentioned = 70'000;

// In these, 9 stands for a digit, a and A for letters, and f for a hex digit. A star repeats the one before.
constexpr View kPatterns[] = {"a*",    "a*",       "Aa*",       "Aa* Aa*",      "A*",         "9*",
                              "9*",    "09*",      "-9*",       "+9*",          "9*.9*",      "-9*.9*",
                              "9*e9",  " 9* ",     "f*",        "0xf*",         " a* ",       "a*9*",
                              "A*-9*", "a*,a*,a*", "a*@a*.aaa", "999-999-9999", "1999-09-19", "09:09:09"};
constexpr View kBoundaryNumbers[] = {"0",
                                     "-0",
                                     "127",
                                     "255",
                                     "256",
                                     "32767",
                                     "65536",
                                     "2147483647",
                                     "2147483648",
                                     "-2147483648",
                                     "4294967296",
                                     "9223372036854775807",
                                     "9223372036854775808",
                                     "-9223372036854775808",
                                     "18446744073709551616",
                                     "1e308",
                                     "NaN"};
// Of two, three and four bytes. Some change their length with their case, and one is a combining accent.
constexpr View kBeyondAscii[] = {"é", "é", "É", "ß", "ü", "ı", "İ", "я", "\u00A0", "\u0301", "€", "中", "😀"};
constexpr View kPunctuation = " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\t\n";

char between(Random &random, char first, char last) {
    return static_cast<char>(first + random.below(static_cast<unsigned>(last - first) + uint64_t{1}));
}

char letter_of(Inspiration &from, char kind) {
    Random &random = from.random;
    // Few letters make repeats and matches likely.
    if (kind == 'a') return between(random, 'a', random.one_in(2) ? 'c' : 'z');
    if (kind == 'A') return between(random, 'A', 'Z');
    if (kind == 'f') return from.pick(View("0123456789abcdefABCDEF"));
    return kind == '9' ? between(random, '0', '9') : kind;
}

Bytes piece(Inspiration &from) {
    Random &random = from.random;
    if (from.wild && random.one_in(4))
        return Bytes(1, static_cast<char>(random.below(random.one_in(2) ? ' ' : UINT8_MAX + 1)));
    switch (random.below(8)) {
    case 0: return Bytes(from.pick(kBeyondAscii));
    case 1: return Bytes(1, from.pick(kPunctuation));
    case 2:
    case 3:
    case 4: return from.pick(from.words);
    default: return Bytes(1, letter_of(from, from.pick(View("aa9A"))));
    }
}

Bytes from_pattern(Inspiration &from, View pattern) {
    Bytes text;
    for (size_t at = 0; at < pattern.size(); at++) {
        bool repeats = pattern[at] == '*';
        uint64_t times = repeats ? from.random.below(from.random.one_in(8) ? 24 : 6) : 1;
        for (; times > 0; times--) text += letter_of(from, pattern[at - repeats]);
    }
    return text;
}

// Some place at which a character begins, or the end.
size_t any_place(Inspiration &from, View text) {
    size_t at =
        from.random.one_in(4) ? from.random.below(2) * text.size() : from.random.below(text.size() + 1);
    bool may_tear = from.wild && from.random.one_in(4);
    while (!may_tear && at < text.size() && rules::class_of(text[at]) == rules::kContinuation) at++;
    return at;
}

// The first and the second are a place and a size.
std::pair<size_t, size_t> any_part(Inspiration &from, View text) {
    size_t begin = any_place(from, text);
    if (from.random.one_in(2)) return {begin, begin < text.size() ? rules::character_size(text, begin) : 0};
    size_t end = any_place(from, text);
    return {std::min(begin, end), std::max(begin, end) - std::min(begin, end)};
}

// Repeats the character before some place, or cuts the text there.
void resize(Inspiration &from, Bytes &text, Wide length) {
    if (length < 0 || length > static_cast<Wide>(kLongestMentioned)) return;
    auto size = static_cast<size_t>(length);
    if (size <= text.size() || text.empty()) return text.resize(size, 'a');
    if (from.random.one_in(2)) {
        while (text.size() < size) text += text.substr(0, size - text.size());
        return;
    }
    size_t at = any_place(from, text);
    char before = text[at - (at > 0)];
    text.insert(at, size - text.size(), rules::class_of(before) == rules::kAscii ? before : 'a');
}

void grow(Inspiration &from, Bytes &text) {
    if (text.size() > (from.wild ? kLongestWild : kLongestOrdinary) / 2) return;
    if (from.random.one_in(3)) {
        text = from.random.one_in(2) ? stretched(text) : extended(text);
        return;
    }
    auto [at, size] = any_part(from, text);
    Bytes part = text.substr(at, size);
    size_t longest = from.wild && from.random.one_in(8) ? kLongestWild : kLongestOrdinary / 2;
    for (uint64_t times = 1 + from.random.below(1 + from.random.below(longest / (size + 1) + 1)); times > 0;
         times--)
        text.insert(at, part);
}

// Replaces one of the places at which `old` stands. False if there is none.
bool replace_somewhere(Inspiration &from, Bytes &text, View old, View fresh) {
    size_t at = text.find(old, from.random.below(text.size() + 1));
    if (at == Bytes::npos) at = text.find(old);
    if (at != Bytes::npos) text.replace(at, old.size(), fresh);
    return at != Bytes::npos;
}

Bytes spelled(const Number &number) {
    if (!is_float(number.type)) return std::to_string(static_cast<int64_t>(number.rank));
    char text[32];
    return {text, std::to_chars(text, std::end(text), float_value(number.type, number.rank)).ptr};
}

} // namespace

Bytes stretched(View text) {
    Bytes longer;
    bool doubles = true;
    for (size_t at = 0; at < text.size(); doubles = !doubles) {
        View character = text.substr(at, rules::character_size(text, at));
        longer.append(character).append(doubles ? character : View());
        at += character.size();
    }
    return longer;
}

Bytes extended(View text) {
    size_t half = (text.size() + 1) / 2;
    while (half < text.size() && rules::class_of(text[half]) == rules::kContinuation) half++;
    return Bytes(text.substr(0, half)).append(text);
}

Bytes fresh_text(Inspiration &from) {
    if (from.random.one_in(16)) return Bytes(from.pick(kBoundaryNumbers));
    if (from.random.one_in(16)) return spelled(from.pick(from.numbers));
    if (from.random.one_in(2)) return from_pattern(from, from.pick(kPatterns));
    Bytes text;
    for (uint64_t pieces = from.random.below(7); pieces > 0; pieces--) text += piece(from);
    return text;
}

void change_text(Inspiration &from, Bytes &text, View other) {
    Random &random = from.random;
    auto [at, size] = any_part(from, text);
    auto [other_at, other_size] = any_part(from, other);
    size_t one_character = at < text.size() ? rules::character_size(text, at) : 0;
    switch (random.below(16)) {
    case 0: text = fresh_text(from); break;
    case 1: text = other; break;
    case 2: text = other.substr(other_at, other_size); break;
    case 3: text.insert(at, other.substr(other_at, other_size)); break;
    case 4: text.replace(at, size, fresh_text(from)); break;
    case 5:
    case 6: text.erase(at, size); break;
    case 7:
    case 8: grow(from, text); break;
    case 9:
        // The next or the previous character, or the other case of a letter.
        if (one_character == 1)
            text[at] = static_cast<char>(text[at] + from.pick(std::array{1, -1, 32, -32}));
        break;
    case 10:
        if (from.wild && random.one_in(4))
            resize(from, text, from.pick(from.numbers).rank + random.below(3) - 1);
        break;
    case 11:
    case 12: text.replace(at, one_character, piece(from)); break;
    default: text.insert(at, piece(from));
    }
    if (text.size() > kLongestMentioned) text.resize(std::max(kLongestMentioned, other.size()));
}

void steer_text(Inspiration &from, Bytes &text, const Compared &compared) {
    Number wanted = compared.right;
    if (from.random.one_in(4)) wanted.rank += static_cast<Wide>(from.random.below(3)) - 1;
    if (from.random.one_in(4) && replace_somewhere(from, text, spelled(compared.left), spelled(wanted)))
        return;
    if (is_float(wanted.type)) return;
    Wide had = compared.left.rank, gap = wanted.rank - had;
    // The side may be some bytes of the text, read as one number.
    for (size_t size : {8, 4, 2, 1}) {
        Wide limit = Wide{1} << 8 * size;
        if (std::max(had, wanted.rank) >= limit || std::min(had, wanted.rank) < -limit / 2) continue;
        auto bytes_of = [&](const Wide &number) {
            return View(reinterpret_cast<const char *>(&number), size);
        };
        if (!from.random.one_in(4) && replace_somewhere(from, text, bytes_of(had), bytes_of(wanted.rank)))
            return;
    }
    // Or it may grow with the text's length, or with one of its bytes.
    if (had == static_cast<Wide>(text.size()) || text.empty() || from.random.one_in(2)) {
        Wide length = static_cast<Wide>(text.size()) + gap;
        if (from.wild || length <= static_cast<Wide>(kLongestOrdinary)) resize(from, text, length);
        return;
    }
    char &byte = text[from.random.below(text.size())];
    byte = static_cast<char>(byte + gap);
}

} // namespace opr
