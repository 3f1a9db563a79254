#include "hunt/complexity.hpp"

#include <charconv>
#include <cmath>

#include "hunt/calendar.hpp"
#include "rules/utf8.hpp"

namespace opr {
namespace {

// Beyond these, a number is no longer an amount, a measure or an identifier that a person would meet.
constexpr double kLargestOrdinary = 1e15, kSmallestOrdinary = 1e-9;
constexpr uint8_t kLargestOrdinaryScale = 12;
// A byte that is not UTF-8 is worse than a control character, since no database would hold it.
constexpr uint64_t kOddnessOfStrayByte = 4;
// A minus sign counts for more than its one character, so that round(0.5, 0) comes before round(5, -1).
constexpr uint64_t kLengthOfMinus = 3;

uint64_t digits_of(Wide number) {
    uint64_t digits = 1;
    for (; number >= 10 || number <= -10; number /= 10) digits++;
    return digits;
}

// Overlong forms, surrogates and C1 controls have the right classes of bytes, and are still no text.
bool is_real_character(uint8_t lead, uint8_t second) {
    return !((lead == 0xC2 || lead == 0xE0) && second < 0xA0) && !(lead == 0xED && second > 0x9F) &&
           !(lead == 0xF0 && second < 0x90) && !(lead == 0xF4 && second > 0x8F);
}

uint64_t oddness_of_text(View text) {
    uint64_t oddness = 0;
    for (size_t at = 0, size = 1; at < text.size(); at += size) {
        auto byte = static_cast<uint8_t>(text[at]);
        size = byte < 0x80 ? 1 : rules::character_size(text, at);
        if (byte == 0 || (byte >= 0x80 && (size == 1 || !is_real_character(byte, text[at + 1]))))
            oddness += kOddnessOfStrayByte;
        else if ((byte < ' ' && byte != '\t' && byte != '\n') || byte == 0x7F)
            oddness++;
    }
    return oddness;
}

double plainness_of(uint8_t byte) {
    if (byte >= 'a' && byte <= 'z') return byte - 'a';
    if (byte >= '0' && byte <= '9') return 30 + byte - '0';
    if (byte >= 'A' && byte <= 'Z') return 40 + byte - 'A';
    // The bytes of "é" come before all others outside ASCII.
    if (byte == 0xC3 || byte == 0xA9) return 200;
    return byte < ' ' ? 300 + byte : 100 + byte;
}

// A day's distance from 2000, a decimal's or a float's size, or an integer's.
double magnitude_of(Type type, View value) {
    Wide rank = rank_of(type, value);
    if (is_float(type)) return std::fabs(float_value(type, rank));
    Wide unit = is_timestamp(type) ? kMicrosecondsADay : power_of_ten(scale_of(type, value));
    return std::fabs(static_cast<double>(rank) / static_cast<double>(unit));
}

uint64_t oddness_of(Type type, View value) {
    if (is_bytes(type)) return oddness_of_text(value);
    double magnitude = magnitude_of(type, value);
    if (is_moment(type)) return magnitude > kDaysInACentury;
    if (magnitude == 0) return rank_of(type, value) != 0 || scale_of(type, value) > kLargestOrdinaryScale;
    return !(magnitude >= kSmallestOrdinary && magnitude <= kLargestOrdinary) ||
           scale_of(type, value) > kLargestOrdinaryScale;
}

uint64_t length_of(Type type, View value) {
    if (is_bytes(type)) return value.size();
    Wide rank = rank_of(type, value);
    if (is_float(type)) {
        char text[40];
        double number = float_value(type, rank);
        auto written = type == OPR_FLOAT4 ? std::to_chars(text, std::end(text), static_cast<float>(number))
                                          : std::to_chars(text, std::end(text), number);
        return static_cast<uint64_t>(written.ptr - text);
    }
    if (is_timestamp(type)) {
        uint64_t time_of_day = rank % kMicrosecondsADay == 0 ? 0 : rank % kMicrosecondsASecond == 0 ? 8 : 15;
        return time_of_day + digits_of(rank / kMicrosecondsADay);
    }
    uint64_t scale = scale_of(type, value);
    return std::max(digits_of(rank), scale + 1) + (scale > 0) + (rank < 0) * kLengthOfMinus;
}

double rest_of(Type type, View value) {
    if (!is_bytes(type)) {
        double magnitude = magnitude_of(type, value);
        return std::log2(1 + (std::isfinite(magnitude) ? magnitude : 0));
    }
    double sum = 0;
    for (char byte : value) sum += plainness_of(static_cast<uint8_t>(byte));
    return sum;
}

} // namespace

Complexity complexity_of(const Spaces &spaces, const Input &input) {
    Complexity sum;
    for (size_t at = 0; at < spaces.size(); at++) {
        if (spaces[at].only()) continue;
        sum.oddness += oddness_of(spaces[at].type, input[at]);
        sum.length += length_of(spaces[at].type, input[at]);
        sum.rest += rest_of(spaces[at].type, input[at]);
    }
    return sum;
}

bool is_odd(const Spaces &spaces, const Input &input) {
    for (size_t at = 0; at < spaces.size(); at++)
        if (!spaces[at].only() && oddness_of(spaces[at].type, input[at]) > 0) return true;
    return false;
}

} // namespace opr
