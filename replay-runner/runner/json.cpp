#include "runner/json.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>

#include "common/digest.hpp"

namespace opr::json {
namespace {

constexpr int32_t kNotUtf8 = -1;

// Takes one character off the front, or one byte if there is no valid character there.
int32_t take_character(View &text) {
    auto lead = static_cast<uint8_t>(text.front());
    text.remove_prefix(1);
    if (lead < 0x80) return lead;
    size_t more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
    if (lead < 0xC0 || lead > 0xF4 || text.size() < more) return kNotUtf8;
    int32_t code = lead & 0x3F >> more;
    for (char next : text.substr(0, more)) {
        if ((next & 0xC0) != 0x80) return kNotUtf8;
        code = code << 6 | (next & 0x3F);
    }
    constexpr int32_t kSmallest[] = {0, 0x80, 0x800, 0x10000};
    if (code < kSmallest[more] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return kNotUtf8;
    text.remove_prefix(more);
    return code;
}

bool is_utf8(View text) {
    while (!text.empty())
        if (take_character(text) == kNotUtf8) return false;
    return true;
}

void append_escape(Bytes &out, int32_t unit) {
    constexpr View kSpecial = "\"\\\b\f\n\r\t", kLetters = "\"\\bfnrt";
    size_t special = unit < 0x80 ? kSpecial.find(static_cast<char>(unit)) : View::npos;
    if (special != View::npos) {
        out += {'\\', kLetters[special]};
        return;
    }
    out.append("\\u").append(to_hex(Bytes{static_cast<char>(unit >> 8), static_cast<char>(unit)}));
}

// At least `width` digits.
Bytes digits_of(Wide magnitude, size_t width) {
    Bytes digits;
    for (; magnitude > UINT64_MAX; magnitude /= 10) digits += static_cast<char>('0' + magnitude % 10);
    for (auto rest = static_cast<uint64_t>(magnitude); rest > 0; rest /= 10)
        digits += static_cast<char>('0' + rest % 10);
    digits.resize(std::max(digits.size(), width), '0');
    std::ranges::reverse(digits);
    return digits;
}

void append_decimal(Bytes &out, Wide coefficient, size_t scale) {
    if (coefficient < 0) out += '-';
    out += digits_of(coefficient < 0 ? -coefficient : coefficient, scale + 1);
    if (scale > 0) out.insert(out.size() - scale, 1, '.');
}

// The double with the fewest digits that narrows to this float.
double shortest(float number) {
    char text[32];
    double wide = 0;
    std::from_chars(text, std::to_chars(text, std::end(text), number, std::chars_format::scientific).ptr,
                    wide);
    return static_cast<float>(wide) == number ? wide : number;
}

void append_float(Bytes &out, double number) {
    if (!std::isfinite(number)) {
        out += std::isnan(number) ? "\"NaN\"" : number > 0 ? "\"Infinity\"" : "\"-Infinity\"";
        return;
    }
    // These are the limits at which Python's repr changes to an exponent.
    bool fixed = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e16);
    char text[32];
    auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
    View spelled(text, std::to_chars(text, std::end(text), number, format).ptr);
    out += spelled;
    if (fixed && spelled.find('.') == View::npos) out += ".0";
}

// False outside the years 1 to 9999.
bool append_moment(Bytes &out, Type type, int64_t count) {
    using namespace std::chrono;
    constexpr sys_days kEpoch = 2000y / 1 / 1, kFirst = 1y / 1 / 1, kLast = 9999y / 12 / 31;
    constexpr int64_t kMicrosecondsADay = 86'400'000'000;
    int64_t rest = is_date(type) ? 0 : count % kMicrosecondsADay;
    days day(is_date(type) ? count : count / kMicrosecondsADay - (rest < 0));
    if (day < kFirst - kEpoch || day > kLast - kEpoch) return false;
    year_month_day date(kEpoch + day);
    out += '"' + digits_of(int{date.year()}, 4) + '-' + digits_of(unsigned{date.month()}, 2) + '-' +
           digits_of(unsigned{date.day()}, 2);
    if (is_timestamp(type)) {
        hh_mm_ss time{microseconds(rest < 0 ? rest + kMicrosecondsADay : rest)};
        out += 'T' + digits_of(time.hours().count(), 2) + ':' + digits_of(time.minutes().count(), 2) + ':' +
               digits_of(time.seconds().count(), 2);
        if (time.subseconds().count() != 0) out += '.' + digits_of(time.subseconds().count(), 6);
        if (is_instant(type)) out += "+00:00";
    }
    out += '"';
    return true;
}

void append_uuid(Bytes &out, View encoded) {
    Bytes spelled = to_hex(encoded);
    for (size_t dash : {8, 13, 18, 23}) spelled.insert(dash, "-");
    out += '"' + spelled + '"';
}

} // namespace

void append_string(Bytes &out, View text) {
    out += '"';
    while (!text.empty()) {
        int32_t code = take_character(text);
        if (code >= ' ' && code <= '~' && code != '"' && code != '\\') {
            out += static_cast<char>(code);
        } else if (code >= 0x10000) {
            append_escape(out, 0xD800 + ((code - 0x10000) >> 10));
            append_escape(out, 0xDC00 + (code & 0x3FF));
        } else {
            append_escape(out, code == kNotUtf8 ? 0xFFFD : code);
        }
    }
    out += '"';
}

void append_value(Bytes &out, Type type, View encoded) {
    if (is_uuid(type)) return append_uuid(out, encoded);
    if (is_bytes(type)) {
        if (is_text(type) && is_utf8(encoded)) return append_string(out, encoded);
        out += "{\"hex\": \"" + to_hex(encoded) + "\"}";
        return;
    }
    if (is_float(type)) {
        Reader reader(encoded);
        bool is_narrow = encoded_size(type) == sizeof(float);
        return append_float(out, is_narrow ? shortest(reader.fixed<float>()) : reader.fixed<double>());
    }
    Wide rank = rank_of(type, encoded);
    if (is_truth(type)) {
        out += rank ? "true" : "false";
    } else if (is_decimal(type)) {
        append_decimal(out += '"', rank, scale_of(type, encoded));
        out += '"';
    } else if (!is_moment(type) || !append_moment(out, type, static_cast<int64_t>(rank))) {
        append_decimal(out, rank, 0);
    }
}

void append_number(Bytes &out, uint64_t number) {
    char text[20];
    out.append(text, std::to_chars(text, std::end(text), number).ptr);
}

} // namespace opr::json
