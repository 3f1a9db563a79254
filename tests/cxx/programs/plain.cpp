// Functions that know nothing of operator.h, for --export.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace text {
std::string repeat(const std::string &word, const int &times) {
    std::string all;
    for (int i = 0; i < times; i++) all += word;
    return all;
}

struct Case {
    static std::string upper(std::string word);
};
std::string Case::upper(std::string word) {
    for (char &each : word) each = static_cast<char>(std::toupper(static_cast<unsigned char>(each)));
    return word;
}
} // namespace text

namespace other {
int repeat(int number) { return number; }
} // namespace other

std::string_view domain(std::string_view address) { return address.substr(address.find('@') + 1); }
const std::string &longer(const std::string &a, const std::string &b) { return a.size() < b.size() ? b : a; }
const char *tail(const std::string &word) { return word.c_str() + !word.empty(); }
size_t consume(std::string &&word) { return std::string(std::move(word)).size(); }
void reverse(std::string &word) { std::reverse(word.begin(), word.end()); }
void greet(std::string_view name, std::string *out) { out->assign("Hello, ").append(name); }

bool first_digit(std::string_view code, int &digit) {
    size_t at = code.find_first_of("0123456789");
    if (at != code.npos) digit = code[at] - '0';
    return at != code.npos;
}

std::optional<std::string> prefix(const char *code, char separator) {
    std::string whole = code;
    size_t at = whole.find(separator);
    if (at == whole.npos) return std::nullopt;
    return whole.substr(0, at);
}

std::optional<double> inverse(double number) { return number == 0 ? std::optional<double>() : 1 / number; }

std::string hex(const uint8_t *data, size_t size) {
    std::string digits;
    for (size_t i = 0; i < size; i++)
        digits += {"0123456789abcdef"[data[i] >> 4], "0123456789abcdef"[data[i] & 15]};
    return digits;
}

long quantity(const std::string &field) {
    return std::stol(field); // throws
}

std::string_view dangling(std::string_view word) { // dangles
    std::string copy(word);
    std::string_view view = copy;
    return view;
}

size_t distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1), next(b.size() + 1);
    for (size_t j = 0; j <= b.size(); j++) row[j] = j;
    for (size_t i = 0; i < a.size(); i++) {
        next[0] = i + 1;
        for (size_t j = 0; j < b.size(); j++)
            next[j + 1] = std::min({row[j + 1] + 1, next[j] + 1, row[j] + (a[i] != b[j])});
        row.swap(next);
    }
    return row.back();
}

size_t total(const std::vector<int> &numbers) { return numbers.size(); }
bool tidy(std::string &word) { return word.empty(); }
