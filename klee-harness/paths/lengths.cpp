#include "paths/lengths.hpp"

#include <cstdio>

namespace opr {
namespace {

constexpr size_t kNone = SIZE_MAX, kSeveral = SIZE_MAX - 1;
// A larger set of bytes is no easier to read than the term.
constexpr size_t kMostBytesListed = 64;

std::string quoted(const std::bitset<256> &bytes) {
    std::string text = "\"";
    for (unsigned byte = 1; byte < bytes.size(); byte++) {
        if (!bytes[byte]) continue;
        char spelled[8];
        bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
        std::snprintf(spelled, sizeof spelled, is_plain ? "%c" : "\\%03o", byte);
        text += spelled;
    }
    return text + "\"";
}

} // namespace

Lengths::Lengths(const Terms &terms, std::span<const PathVariable> variables)
    : terms_(terms), variables_(variables), only_variable_(terms.size(), kNone), values_(terms.size()) {
    for (Term term = 0; term < terms.size(); term++) {
        const Node &node = terms[term];
        size_t &only = only_variable_[term];
        if (node.op == Op::Var) only = static_cast<size_t>(node.value);
        const Term operands[] = {node.a, node.b, node.c};
        for (Term operand : std::span(operands, operand_count(node.op)))
            if (size_t its = only_variable_[operand]; its != kNone)
                only = only == kNone || only == its ? its : kSeveral;
        if (node.width == 1)
            find_condition(term);
        else
            find_count(term);
    }
}

std::bitset<256> Lengths::bytes_that_satisfy(Term condition, Term variable) {
    auto [entry, is_new] = by_shape_.try_emplace(terms_.shape(condition));
    if (!is_new) return entry->second;
    std::vector<Term> parts = reachable(terms_, {&condition, 1});
    for (unsigned byte = 0; byte < entry->second.size(); byte++) {
        for (Term part : parts)
            values_[part] = part == variable ? byte : terms_.evaluate(part, values_.data());
        entry->second[byte] = values_[condition] != 0;
    }
    return entry->second;
}

void Lengths::find_condition(Term term) {
    if (size_t only = only_variable_[term]; only < variables_.size()) {
        if (is_bytes(variables_[only].type))
            conditions_[term] = {only, only, bytes_that_satisfy(term, variables_[only].term)};
        return;
    }
    const Node &node = terms_[term];
    if (node.op != Op::And || !conditions_.contains(node.a) || !conditions_.contains(node.b)) return;
    Stretch left = conditions_.at(node.a), right = conditions_.at(node.b);
    if (right.first < left.first) std::swap(left, right);
    if (right.first == left.last + 1 && variables_[right.first].index > 0 && left.bytes == right.bytes)
        conditions_[term] = {left.first, right.last, left.bytes};
}

// The stretch of a term that is 1 if a condition holds, and else 0.
const Lengths::Stretch *Lengths::as_flag(Term term) const {
    const Node &node = terms_[term];
    auto is = [&](Term part, Bits value) { return terms_.is_constant(part) && terms_[part].value == value; };
    bool is_flag = node.op == Op::ZExt || (node.op == Op::Ite && is(node.b, 1) && is(node.c, 0));
    return is_flag && conditions_.contains(node.a) ? &conditions_.at(node.a) : nullptr;
}

// The constant that nested choices come to if just `count` bytes from the start of the stretch are of its
// kind. The stretch grows to cover each condition on the way.
std::optional<Bits> Lengths::choice_for(Term term, Stretch &stretch, size_t count) const {
    while (terms_[term].op == Op::Ite) {
        const Node &node = terms_[term];
        auto found = conditions_.find(node.a);
        if (found == conditions_.end()) return std::nullopt;
        const Stretch &tested = found->second;
        bool is_opposite = tested.first == tested.last && tested.bytes == ~stretch.bytes;
        if (tested.first != stretch.first || (tested.bytes != stretch.bytes && !is_opposite))
            return std::nullopt;
        stretch.last = std::max(stretch.last, tested.last);
        term = (tested.last - tested.first < count) != is_opposite ? node.b : node.c;
    }
    return terms_.is_constant(term) ? std::optional(terms_[term].value) : std::nullopt;
}

void Lengths::find_count(Term term) {
    const Node &node = terms_[term];
    if (const Stretch *one = as_flag(term)) {
        if (one->first == one->last) counts_[term] = *one;
    } else if (node.op == Op::Ite && conditions_.contains(node.a)) {
        // The simplifier turns the first few additions into nested choices.
        Stretch stretch = conditions_.at(node.a);
        // The first test may be for the byte that ends the count. That makes it 0.
        if (Stretch probe = stretch; choice_for(term, probe, 0) != Bits{0}) stretch.bytes.flip();
        for (size_t count = 0; count <= stretch.last + 1 - stretch.first; count++)
            if (choice_for(term, stretch, count) != count) return;
        counts_[term] = stretch;
    } else if (node.op == Op::Add) {
        for (auto [sum, next] : {std::pair(node.a, node.b), std::pair(node.b, node.a)}) {
            const Stretch *longer = as_flag(next);
            if (!longer || !counts_.contains(sum)) continue;
            Stretch shorter = counts_.at(sum);
            if (longer->first == shorter.first && longer->last == shorter.last + 1 &&
                longer->bytes == shorter.bytes)
                counts_[term] = *longer;
        }
    }
}

std::string Lengths::call_for(const Stretch &stretch) const {
    const PathVariable &start = variables_[stretch.first];
    std::string text = start.name.substr(0, start.name.rfind('['));
    if (start.index > 0) text += " + " + std::to_string(start.index);
    std::bitset<256> stops = ~stretch.bytes;
    if (stops.count() == 1 && stops[0]) return "strlen(" + text + ")";
    // A stand-in's text seldom holds a NUL, so memchr is shown as if it stopped at one too.
    if (stops.count() <= kMostBytesListed) return "strcspn(" + text + ", " + quoted(stops) + ")";
    if (stretch.bytes.count() > kMostBytesListed || stretch.bytes[0]) return "";
    return "strspn(" + text + ", " + quoted(stretch.bytes) + ")";
}

void Lengths::name_like(Term term, Term equal) {
    if (auto found = counts_.find(equal); found != counts_.end())
        counts_.try_emplace(term, Stretch(found->second));
}

std::string Lengths::name_of(Term term) const {
    auto found = counts_.find(term);
    if (found == counts_.end() || found->second.first == found->second.last) return "";
    std::string call = call_for(found->second);
    size_t after = found->second.last + 1;
    bool reaches_end = after == variables_.size() || variables_[after].index == 0;
    if (call.empty() || reaches_end) return call;
    return "min(" + call + ", " + std::to_string(after - found->second.first) + ")";
}

std::string Lengths::as_comparison(Term condition, bool negated) const {
    auto found = conditions_.find(condition);
    if (found == conditions_.end() || found->second.first == found->second.last) return "";
    std::string call = call_for(found->second),
                size = std::to_string(found->second.last + 1 - found->second.first);
    return call.empty() ? "" : call + (negated ? " < " : " >= ") + size;
}

} // namespace opr
