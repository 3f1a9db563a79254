// Correct uses of the standard library. Each must give what it gives when compiled plainly.
#include <algorithm>
#include <array>
#include <charconv>
#include <deque>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

#include "text_operator.hpp"

using std::string, std::string_view, std::to_string, std::vector;

static vector<string> words_of(string_view text) {
    vector<string> words;
    for (size_t end; (end = text.find(' ')) != text.npos; text.remove_prefix(end + 1))
        if (end > 0) words.emplace_back(text.substr(0, end));
    if (!text.empty()) words.emplace_back(text);
    return words;
}

template <class Range> static string joined(const Range &words) {
    string all;
    for (const auto &word : words) all += word + ",";
    return all;
}

TEXT_OPERATOR(edit_string) {
    string edited = "<" + text + ">";
    edited.insert(1, edited, 0, 3).replace(2, 1, "[replaced]").append(edited.data() + 1, 2);
    edited.replace(0, 2, edited.data() + 1, 4);
    edited.erase(std::remove(edited.begin(), edited.end(), 'a'), edited.end());
    string other = "short";
    other.swap(edited);
    edited.assign(other.rbegin(), other.rend()).resize(20, '.');
    edited.shrink_to_fit();
    return edited + to_string(text.rfind("b")) + to_string(text.compare("hello") < 0) + edited[edited.size()];
}

TEXT_OPERATOR(sort_words) {
    vector<string> words = words_of(text);
    std::sort(words.begin(), words.end());
    words.erase(std::unique(words.begin(), words.end()), words.end());
    std::stable_sort(words.begin(), words.end(), [](auto &a, auto &b) { return a.size() < b.size(); });
    words.insert(words.begin(), 2, "first");
    return joined(words);
}

TEXT_OPERATOR(distance) {
    const string_view other = "kitten";
    vector<vector<size_t>> cost(text.size() + 1, vector<size_t>(other.size() + 1));
    std::iota(cost[0].begin(), cost[0].end(), 0);
    for (size_t i = 1; i <= text.size(); i++) {
        cost[i][0] = i;
        for (size_t j = 1; j <= other.size(); j++)
            cost[i][j] = std::min(
                {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (text[i - 1] != other[j - 1])});
    }
    return to_string(cost.back().back());
}

// Each byte adds itself to the set or takes itself out, which rotates the tree in every way.
TEXT_OPERATOR(toggle) {
    std::set<char> present;
    for (char each : text)
        if (!present.erase(each)) present.insert(each);
    std::set<char> copy = present;
    return string(present.begin(), present.end()) + string(copy.rbegin(), copy.rend());
}

TEXT_OPERATOR(count_words) {
    std::map<string, int> ordered;
    std::unordered_map<string, int> hashed;
    for (const string &word : words_of(text)) hashed[word] = ++ordered[word];
    string all = to_string(hashed.bucket_count()) + " " + to_string(std::hash<string>()(text) % 2);
    for (const auto &[word, count] : ordered) all += word + to_string(count);
    for (const auto &[word, count] : hashed) all += word;
    return all;
}

TEXT_OPERATOR(queues) {
    std::list<char> letters(text.begin(), text.end()), others{'x', 'y'};
    letters.sort();
    letters.reverse();
    letters.splice(letters.begin(), others, others.begin());
    letters.swap(others);
    others.remove(' ');
    std::deque<char> both(letters.begin(), letters.end());
    for (char each : others) both.push_front(each);
    vector<bool> seen(256);
    for (unsigned char each : text) seen[each] = true;
    return string(both.begin(), both.end()) + (seen['a'] ? "+" : "-");
}

static std::optional<int> number_in(string_view word) {
    int value;
    if (std::from_chars(word.data(), word.data() + word.size(), value).ec != std::errc()) return std::nullopt;
    return value;
}

struct Padded {
    char letter;
    long unset;
    std::optional<short> maybe;
};

TEXT_OPERATOR(sum_types) {
    std::variant<int, string> value = text;
    if (auto number = number_in(text)) value = *number % 1000;
    Padded padded;
    padded.letter = 'p';
    vector<Padded> copies(3, padded);
    copies.push_back(padded);
    std::array<std::pair<char, int>, 2> pairs{{{'b', 2}, {copies[3].letter, 1}}};
    std::ranges::sort(pairs, {}, &std::pair<char, int>::second);
    auto [letter, size] = std::make_tuple(pairs[0].first, text.size());
    return letter + to_string(size) + std::visit([](auto &each) { return to_string(sizeof each); }, value) +
           to_string(copies[0].maybe.value_or(7));
}

struct Step {
    virtual ~Step() = default;
    virtual string apply(string text) const = 0;
};
struct Named {
    virtual ~Named() = default;
    string name = "a name too long to be kept in the string itself";
};
struct Upper : Step {
    string apply(string text) const override {
        std::transform(text.begin(), text.end(), text.begin(), ::toupper);
        return text;
    }
};
struct Signed : Named, virtual Step {
    string apply(string text) const override { return text + name; }
};

TEXT_OPERATOR(virtual_calls) {
    vector<std::shared_ptr<Step>> steps{std::make_shared<Upper>(), std::make_unique<Signed>()};
    std::weak_ptr<Step> chosen = steps[text.size() % 2];
    string result = chosen.lock()->apply(text);
    for (const auto &step : steps) {
        result += dynamic_cast<Signed *>(step.get()) ? "S" : "s";
        if (auto *named = dynamic_cast<Named *>(step.get())) result += named->name[0];
    }
    return result;
}

TEXT_OPERATOR(callables) {
    int calls = 0;
    vector<std::function<string(string)>> steps{[&calls](string each) { return each + to_string(++calls); },
                                                [text](string each) { return each + text; },
                                                std::bind_front(&Upper::apply, Upper())};
    string result;
    for (const auto &step : steps) result = step(result);
    return steps[static_cast<unsigned char>(text[0]) % 3](result);
}

// The second member lies right behind the first, which a function builds in place while it reads the second.
struct Neighbours {
    string first;
    char second[4] = "xyz";
};
[[gnu::noinline]] static string made_from(const char *letters, const string &text) {
    string made = text.substr(0, 2);
    made += letters;
    return made;
}

TEXT_OPERATOR(in_place) {
    Neighbours both;
    both.first.~string();
    new (&both.first) string(made_from(both.second, text));
    return both.first;
}

static const std::map<char, string> kSpelled{{'1', "one"}, {'2', "two"}, {'a', "the first of all letters"}};
static std::map<char, int> times_seen;

TEXT_OPERATOR(statics) {
    static const vector<string> fillers{"-", "a filler that needs a block of its own"};
    static const auto *const never_freed = new string(40, '!');
    string result = never_freed->substr(38);
    for (char each : text.substr(0, 4)) {
        auto found = kSpelled.find(each);
        result += found == kSpelled.end() ? fillers[each & 1] : found->second;
        times_seen[each]++;
    }
    return result;
}

TEXT_OPERATOR(parse_number) {
    try {
        size_t used = 0;
        long number = std::stoi(text, &used);
        return to_string(number * 2) + text.substr(used);
    } catch (const std::invalid_argument &error) {
        return string("invalid: ") + error.what();
    } catch (const std::out_of_range &) {
        return "out of range";
    }
}

TEXT_OPERATOR(wide_strings) {
    std::wstring wide(text.begin(), text.end());
    wide.insert(0, 2, L'-').append(L"xb");
    return to_string(wide.find(L'b')) + (wide < L"--b" ? "<" : ">") + to_string(wide.erase(1, 2).size());
}
