#include "hunt/simpler.hpp"

#include <charconv>
#include <cmath>
#include <set>

#include "hunt/calendar.hpp"
#include "operator.h"
#include "rules/numbers.hpp"
#include "rules/utf8.hpp"

namespace opr {
namespace {

// A long text is cut or overwritten at only so many places for each size of cut.
constexpr size_t kMostPlaces = 48;
constexpr View kPlainCharacters[] = {"a", "b", "c", "0", "1", "A", " ", "é", "\x01", "\x80"};

// coefficient * 10^exponent. Every kind of number is shrunk in this form, since it is read in this form.
struct Digits {
    Wide coefficient;
    int exponent;
};

Digits digits_of(Type type, View value) {
    Wide rank = rank_of(type, value);
    if (!is_float(type)) return {rank, -scale_of(type, value)};
    double number = float_value(type, rank);
    if (!std::isfinite(number)) return {std::signbit(number) ? -1 : 1, type == OPR_FLOAT4 ? 38 : 308};
    char text[40] = {};
    if (type == OPR_FLOAT4)
        std::to_chars(text, std::end(text), static_cast<float>(number), std::chars_format::scientific);
    else
        std::to_chars(text, std::end(text), number, std::chars_format::scientific);
    Digits digits{0, 1};
    const char *at = text + std::signbit(number);
    for (; *at != 'e'; at++)
        if (*at != '.') digits = {digits.coefficient * 10 + (*at - '0'), digits.exponent - 1};
    return {number < 0 ? -digits.coefficient : digits.coefficient, digits.exponent + std::atoi(at + 1)};
}

std::optional<Bytes> encoded(Type type, Digits digits) {
    if (is_float(type)) {
        std::string text =
            std::to_string(static_cast<int64_t>(digits.coefficient)) + "e" + std::to_string(digits.exponent);
        double number = 0;
        std::from_chars(text.data(), text.data() + text.size(), number);
        return from_rank(type, float_rank(type, number));
    }
    for (; digits.exponent > 0; digits.exponent--)
        if (__builtin_mul_overflow(digits.coefficient, 10, &digits.coefficient)) return std::nullopt;
    if (-digits.exponent > (is_decimal(type) ? OP_DECIMAL_DIGITS : 0) ||
        digits.coefficient < lowest_rank(type) || digits.coefficient > highest_rank(type))
        return std::nullopt;
    return from_rank(type, digits.coefficient, static_cast<uint8_t>(-digits.exponent));
}

// The first few are the same steps for any number, so that two arguments can take one step together.
constexpr size_t kCommonSteps = 10;
std::vector<Digits> simpler_digits(Digits from) {
    auto [whole, exponent] = from;
    Wide sign = whole < 0 ? -1 : 1;
    std::vector<Digits> all = {{0, 0},
                               {1, 0},
                               {-whole, exponent},
                               {whole / 10, exponent},
                               {whole / 10, exponent + 1},
                               {whole / 2, exponent},
                               {whole - sign, exponent},
                               {whole, exponent + 1},
                               {whole, exponent - 1},
                               {whole, exponent / 2}};
    for (Wide small = 1; small <= 10; small++)
        all.insert(all.end(), {{small, 0}, {-small, 0}, {small * sign, exponent}});
    for (Wide less = whole / 4; less != 0; less /= 2) all.push_back({whole - less, exponent});
    for (unsigned place = 0; place < OP_DECIMAL_DIGITS && power_of_ten(place) <= whole * sign; place++) {
        Wide unit = power_of_ten(place), below = whole % unit, above = whole / unit / 10;
        int rounded = exponent + static_cast<int>(place);
        all.insert(all.end(), {{sign, rounded},
                               {whole / unit, rounded},
                               {whole / unit + sign, rounded},
                               {whole / unit, exponent},
                               {below, exponent},
                               {above * unit + below, exponent},
                               {above * unit + below, exponent + 1},
                               {above * 10 * unit + below, exponent},
                               {(above * 10 + sign) * unit + below, exponent}});
    }
    return all;
}

// Moments shrink towards 2000-01-01 by whole days, weeks and years, and towards midnight.
std::vector<Digits> simpler_moments(Type type, Wide rank) {
    constexpr Wide kPeriods[] = {1, 7, 365, 366, 4 * 365 + 1, 400 * 365 + 97};
    Wide day = is_timestamp(type) ? kMicrosecondsADay : 1;
    std::vector<Digits> all;
    for (Wide unit : {day, day / 24, day / kSecondsADay})
        if (unit > 0) all.push_back({rules::floor_divide(rank, unit) * unit, 0});
    for (Wide period : kPeriods)
        for (Wide times = rank / (period * day); times != 0; times /= 2)
            all.push_back({rank - times * period * day, 0});
    return all;
}

std::vector<std::optional<Bytes>> simpler_numbers(Type type, View value) {
    std::vector<Digits> all = simpler_digits(digits_of(type, value));
    if (is_moment(type))
        for (Digits each : simpler_moments(type, rank_of(type, value))) all.push_back(each);
    std::vector<std::optional<Bytes>> values;
    for (Digits each : all) values.push_back(encoded(type, each));
    return values;
}

// Where each character begins, and then where the text ends.
std::vector<size_t> character_starts(View text) {
    std::vector<size_t> starts{0};
    while (starts.back() < text.size())
        starts.push_back(starts.back() + rules::character_size(text, starts.back()));
    return starts;
}

std::vector<Bytes> simpler_texts(View text) {
    std::vector<size_t> starts = character_starts(text);
    size_t characters = starts.size() - 1;
    std::vector<Bytes> all;
    for (size_t size = characters; size > 0; size = size > 4 ? size / 2 : size - 1) {
        size_t stride = std::max(size > 4 ? size : 1, characters / kMostPlaces);
        for (size_t first = 0; first < characters; first += stride) {
            size_t begin = starts[first], bytes = starts[std::min(first + size, characters)] - begin;
            all.push_back(Bytes(text).erase(begin, bytes));
            all.push_back(Bytes(text).replace(begin, bytes, bytes, 'a'));
            if (size > 1) continue;
            for (View plain : kPlainCharacters) all.push_back(Bytes(text).replace(begin, bytes, plain));
        }
    }
    return all;
}

Bytes with_all_replaced(View text, View old, View fresh) {
    Bytes changed;
    for (size_t at = 0, size = 1; at < text.size(); at += size) {
        size = rules::character_size(text, at);
        changed += text.substr(at, size) == old ? fresh : text.substr(at, size);
    }
    return changed;
}

// Texts that must match, such as a string and a pattern, shrink only together.
void add_steps_of_all_texts(const Input &input, std::span<const size_t> texts, std::vector<Input> &all) {
    std::set<View> characters;
    for (size_t argument : texts) {
        View text = input[argument];
        for (size_t at = 0; at < text.size() && characters.size() < kMostPlaces;
             at += rules::character_size(text, at))
            characters.insert(text.substr(at, rules::character_size(text, at)));
    }
    auto add = [&](auto change) {
        Input &changed = all.emplace_back(input);
        for (size_t argument : texts) changed[argument] = change(input[argument]);
    };
    for (View old : characters) {
        add([&](View text) { return with_all_replaced(text, old, ""); });
        for (View plain : kPlainCharacters)
            add([&](View text) { return with_all_replaced(text, old, plain); });
        add([&](View text) {
            return text.find(old) == View::npos ? Bytes(text) : Bytes(text).erase(text.find(old), old.size());
        });
    }
    add([](View text) { return Bytes(text.substr(0, text.size() - !text.empty())); });
    add([](View text) { return Bytes(text.substr(!text.empty())); });
}

// A text and its length, or a decimal and its number of digits, may also have to shrink together.
void add_steps_of_pair(const Spaces &spaces, const Input &input, size_t number, size_t other,
                       std::vector<Input> &all) {
    std::vector<std::optional<Bytes>> ours = simpler_numbers(spaces[number].type, input[number]), theirs;
    if (!is_bytes(spaces[other].type))
        theirs = simpler_numbers(spaces[other].type, input[other]);
    else if (View text = input[other]; !text.empty())
        theirs = {Bytes(text.substr(1)), Bytes(text.substr(0, text.size() - 1)),
                  Bytes(text.substr(0, text.size() / 2))};
    for (size_t our = 0; our < kCommonSteps; our++)
        for (size_t their = 0; their < std::min(kCommonSteps, theirs.size()); their++) {
            if (!ours[our] || !theirs[their]) continue;
            Input &changed = all.emplace_back(input);
            changed[number] = *ours[our];
            changed[other] = *theirs[their];
        }
}

// Floats that nearly mirror each other do so exactly once they are rounded to the same place.
void add_roundings_of_all_floats(const Spaces &spaces, const Input &input, std::vector<Input> &all) {
    constexpr unsigned kMostPlacesAfterPoint = 12;
    for (unsigned places = 0; places <= kMostPlacesAfterPoint; places++) {
        auto unit = static_cast<double>(power_of_ten(places));
        Input &changed = all.emplace_back(input);
        for (size_t at = 0; at < input.size(); at++)
            if (Type type = spaces[at].type; is_float(type) && !spaces[at].only()) {
                double rounded = std::round(float_value(type, rank_of(type, input[at])) * unit) / unit;
                changed[at] = from_rank(type, float_rank(type, rounded));
            }
    }
}

} // namespace

std::vector<Input> simpler_inputs(const Spaces &spaces, const Input &input) {
    std::vector<Input> all;
    std::vector<size_t> texts;
    for (size_t at = 0; at < input.size(); at++) {
        if (spaces[at].only()) continue;
        if (is_bytes(spaces[at].type)) {
            texts.push_back(at);
            for (Bytes &text : simpler_texts(input[at])) all.emplace_back(input)[at] = std::move(text);
            continue;
        }
        for (std::optional<Bytes> &number : simpler_numbers(spaces[at].type, input[at]))
            if (number) all.emplace_back(input)[at] = std::move(*number);
        for (size_t other = 0; other < input.size(); other++)
            if (other > at || is_bytes(spaces[other].type)) add_steps_of_pair(spaces, input, at, other, all);
    }
    add_steps_of_all_texts(input, texts, all);
    add_roundings_of_all_floats(spaces, input, all);
    // A uuid shrinks as bytes do, but cannot get shorter.
    for (size_t at : texts)
        std::erase_if(all, [&](const Input &each) { return !is_valid(spaces[at].type, each[at]); });
    return all;
}

} // namespace opr
