#include "terms/sexpr.hpp"

#include "common/error.hpp"

namespace opr {

void reject_smtlib(const std::string &what) {
    throw BadInput("the formula has " + what,
                   "use bit-vectors of up to 128 bits, booleans, and floats of 32 or 64 bits");
}

const Sexpr &Sexpr::operator[](size_t at) const {
    if (at >= items.size()) reject_smtlib("a list that is too short");
    return items[at];
}

std::vector<Sexpr> parse_sexprs(std::string_view script) {
    constexpr size_t kDeepest = 10000;
    constexpr std::string_view kSpace = " \t\r\n";
    std::vector<Sexpr> open(1);
    for (size_t at = 0; (at = script.find_first_not_of(kSpace, at)) != script.npos;) {
        char first = script[at];
        if (first == ';') {
            at = script.find('\n', at);
        } else if (first == '(') {
            if (open.size() > kDeepest) reject_smtlib("parentheses that nest too deeply");
            open.emplace_back();
            at++;
        } else if (first == ')') {
            if (open.size() == 1) reject_smtlib("a parenthesis that closes nothing");
            open[open.size() - 2].items.push_back(std::move(open.back()));
            open.pop_back();
            at++;
        } else if (first == '|' || first == '"') {
            size_t end = script.find(first, at + 1);
            if (end == script.npos) reject_smtlib("a quotation that does not end");
            open.back().items.push_back({script.substr(at + 1, end - at - 1), {}});
            at = end + 1;
        } else {
            size_t end = script.find_first_of(" \t\r\n();", at);
            open.back().items.push_back({script.substr(at, end - at), {}});
            at = end;
        }
    }
    if (open.size() != 1) reject_smtlib("a parenthesis that is not closed");
    return std::move(open[0].items);
}

} // namespace opr
