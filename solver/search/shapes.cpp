// A shape is written as a pattern. "N9+.99 *" gives "4071.25   " for a length of 10.
//
//   9  a digit           a  a small letter     x  a hexadecimal digit    Y M D  year, month and day
//   N  one that is not 0 A  a capital          X  the same in capitals   h m    hour; minute or second
//   O  0 to 255          w  a letter or a space
//
// Anything else stands for itself. After a symbol, + repeats it up to a few times, and * repeats it as often
// as fills the length. Both allow none at all.
#include "search/shapes.hpp"

#include <numeric>

namespace opr {
namespace {

// A long text is worth few guesses, so the shapes that long texts have come first.
constexpr View kShapes[] = {
    "a*",
    "N9+ *",
    " *N9+",
    "9*",
    "w*",
    "x*",
    "0*N9+",
    "A*",
    "Aa*",
    "Aaa+ Aaa*",
    "X*",
    "N9*",
    "-N9*",
    "-N9+ *",
    "N9*.99",
    "N9+.99*",
    "-N9+.99*",
    "N9+.99 *",
    "N.9*eN",
    "Y-M-D *",
    "Y-M-D h:m:m *",
    "Y-M-D h:m:m.99*",
    "Y-M-DTh:m:m",
    "Y-M-DTh:m:mZ",
    "Y-M-DTh:m:m-0N:00",
    "YMD9*",
    "Y/M/D",
    "M/D/Y",
    "D.M.Y",
    "h:m",
    "h:m:m",
    "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx",
    "xx:xx:xx:xx:xx:xx",
    "O.O.O.O",
    "aa*@aa+.aaa",
    "A9*",
    "AA9*",
    "AA+-99*",
    "N99-99-9999",
    "N99-999-9999",
    "N999 9999 9999 9999",
    "N9+-99*",
    "N9+ Aaa*",
};
constexpr uint64_t kMostRepeats = 4;

constexpr View kDigits = "0123456789", kSmallLetters = "abcdefghijklmnopqrstuvwxyz",
               kCapitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ", kBlanks = " \t\n\v\f\r";

// The characters that a symbol stands for one of. Empty if it is no such symbol.
View characters_of(char symbol) {
    switch (symbol) {
    case '9': return kDigits;
    case 'N': return kDigits.substr(1);
    case 'a': return kSmallLetters;
    case 'A': return kCapitals;
    case 'x': return "0123456789abcdef";
    case 'X': return "0123456789ABCDEF";
    case 'w': return "abcdefghijklmnopqrstuvwxyz     ";
    default: return {};
    }
}

void append_symbol(char symbol, Random &random, Bytes &text) {
    auto append_number = [&](uint64_t least, uint64_t most, size_t digits) {
        std::string number = std::to_string(least + random.below(most - least + 1));
        text.append(digits - std::min(digits, number.size()), '0').append(number);
    };
    switch (symbol) {
    case 'Y': return append_number(1950, 2049, 4);
    case 'M': return append_number(1, 12, 2);
    case 'D': return append_number(1, 31, 2);
    case 'h': return append_number(0, 23, 2);
    case 'm': return append_number(0, 59, 2);
    case 'O': return append_number(0, 255, 1);
    default:
        View characters = characters_of(symbol);
        text += characters.empty() ? symbol : characters[random.below(characters.size())];
    }
}

} // namespace

size_t shape_count() { return std::size(kShapes); }

std::optional<Bytes> text_of_shape(size_t shape, size_t length, Random &random) {
    View pattern = kShapes[shape];
    Bytes text;
    std::optional<char> filler;
    size_t place_to_fill = 0;
    for (size_t at = 0; at < pattern.size(); at++) {
        char symbol = pattern[at], next = at + 1 < pattern.size() ? pattern[at + 1] : '\0';
        if (symbol == '*' || symbol == '+') continue;
        if (next == '*') {
            filler = symbol;
            place_to_fill = text.size();
            continue;
        }
        for (uint64_t left = next == '+' ? random.below(kMostRepeats + 1) : 1; left > 0; left--)
            append_symbol(symbol, random, text);
    }
    if (text.size() > length || (text.size() < length && !filler)) return std::nullopt;
    Bytes filling;
    while (text.size() + filling.size() < length) append_symbol(*filler, random, filling);
    return text.insert(place_to_fill, filling);
}

std::array<uint8_t, 256> lookalikes(Random &random) {
    std::array<uint8_t, 256> instead;
    std::iota(instead.begin(), instead.end(), 0);
    for (View kind : {kDigits, kSmallLetters, kCapitals, kBlanks}) {
        uint64_t shift = 1 + random.below(kind.size() - 1);
        for (size_t at = 0; at < kind.size(); at++)
            instead[static_cast<uint8_t>(kind[at])] = static_cast<uint8_t>(kind[(at + shift) % kind.size()]);
    }
    return instead;
}

} // namespace opr
