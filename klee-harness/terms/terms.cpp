// Sharing of terms. simplify.hpp has the rules that make() applies.
#include "terms/terms.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include "terms/simplify.hpp"

namespace opr {
namespace {

constexpr uint32_t kMostLeaves = 16;

uint64_t mix(uint64_t hash, uint64_t word) {
    Bits product = Bits{hash ^ word ^ 0xA0761D6478BD642F} * 0x9E3779B97F4A7C15;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

uint64_t mix_wide(uint64_t hash, Bits bits) {
    hash = mix(hash, static_cast<uint64_t>(bits));
    return bits >> 64 ? mix(hash, static_cast<uint64_t>(bits >> 64)) : hash;
}

uint64_t kind_of(const Node &node) { return static_cast<uint64_t>(node.op) << 8 | node.width; }

uint64_t identity(const Node &node) {
    return mix_wide(mix(uint64_t{node.a} << 32 | node.b, uint64_t{node.c} << 40 | kind_of(node) << 24),
                    node.value);
}

bool same(const Node &x, const Node &y) {
    return x.value == y.value && x.a == y.a && x.b == y.b && x.op == y.op && x.width == y.width && x.c == y.c;
}

} // namespace

unsigned operand_count(Op op) {
    switch (op) {
    case Op::Const:
    case Op::Var: return 0;
    case Op::Not:
    case Op::ZExt:
    case Op::SExt:
    case Op::Extract:
    case Op::Table:
    case Op::FSqrt:
    case Op::FRound:
    case Op::FIsNan:
    case Op::FConvert:
    case Op::FFromSigned:
    case Op::FFromUnsigned:
    case Op::FToSigned:
    case Op::FToUnsigned: return 1;
    case Op::Ite:
    case Op::FFma: return 3;
    default: return 2;
    }
}

Term Terms::intern(const Node &node) {
    size_t mask = slots_.size() - 1, at = identity(node) & mask;
    for (; slots_[at].generation == generation_; at = (at + 1) & mask)
        if (same(nodes_[slots_[at].term], node)) return slots_[at].term;

    assert(node.width >= 1 && node.width <= 128);
    Range range = node.width == 1 && node.op != Op::Const ? Range{0, 1} : range_of(node);
    if (range.span == 0 && node.op != Op::Const) return constant(range.start, node.width);
    // The facts are filled in where they stay, since copying fields that were just written stalls a
    // processor.
    Facts &facts = facts_.emplace_back();
    facts.range = range;
    facts.shape = mix(0, kind_of(node));
    facts.leaves = node.op == Op::Const;
    if (node.op != Op::Var)
        facts.shape = mix_wide(facts.shape, node.op == Op::Table ? tables_[node.value].hash : node.value);
    const Term operands[] = {node.a, node.b, node.c};
    for (Term operand : std::span(operands, operand_count(node.op))) {
        facts.shape = mix(facts.shape * 3, facts_[operand].shape);
        facts.depth = std::max(facts.depth, facts_[operand].depth + 1);
    }
    if (node.op == Op::Ite && facts_[node.b].leaves && facts_[node.c].leaves)
        facts.leaves = facts_[node.b].leaves + facts_[node.c].leaves;
    if (facts.leaves > kMostLeaves) facts.leaves = 0;
    auto term = static_cast<Term>(nodes_.size());
    slots_[at] = {generation_, term};
    nodes_.push_back(node);
    if (nodes_.size() * 2 > slots_.size()) grow();
    return term;
}

void Terms::grow() {
    slots_.assign(slots_.size() * 2, Slot{});
    size_t mask = slots_.size() - 1;
    for (Term term = 0; term < nodes_.size(); term++) {
        size_t at = identity(nodes_[term]) & mask;
        while (slots_[at].generation == generation_) at = (at + 1) & mask;
        slots_[at] = {generation_, term};
    }
}

void Terms::clear() {
    nodes_.clear();
    facts_.clear();
    tables_.clear();
    for (auto &known : distributed_)
        if (!known.empty()) known = std::unordered_map<uint64_t, Term>();
    // One long path must not leave every later one a table too large for the processor's cache.
    constexpr size_t kUsualSlots = 1 << 13;
    if (++generation_ == 0 || slots_.size() > kUsualSlots) {
        slots_.assign(kUsualSlots, Slot{});
        bytes_.fill({});
        generation_ = 1;
    }
}

Term Terms::constant(Bits value, unsigned width) {
    if (width != 8) return intern({Op::Const, static_cast<uint8_t>(width), 0, 0, 0, value & all_ones(width)});
    Slot &slot = bytes_[value & 0xFF];
    if (slot.generation != generation_) slot = {generation_, intern({Op::Const, 8, 0, 0, 0, value & 0xFF})};
    return slot.term;
}

Term Terms::variable(uint32_t number, unsigned width) {
    return intern({Op::Var, static_cast<uint8_t>(width), 0, 0, 0, number});
}

Term Terms::make(Op op, unsigned width, Term a, Term b, Term c, Bits value) {
    unsigned count = operand_count(op);
    if (count == 0) return op == Op::Const ? constant(value, width) : variable(value, width);
    Node node{op, static_cast<uint8_t>(width), a, count > 1 ? b : 0, count > 2 ? c : 0, value};
    if (is_constant(a) && (count < 2 || is_constant(b)) && (count < 3 || is_constant(c)))
        return constant(compute(node, nodes_[a].value, nodes_[node.b].value, nodes_[node.c].value), width);
    // Most of a path's conditions are of these kinds, to which no rule but an order of operands applies.
    if (op == Op::Eq && nodes_[a].op == Op::Var && nodes_[a].width > 1 &&
        (is_constant(b) || (nodes_[b].op == Op::Var && nodes_[a].value < nodes_[b].value)))
        return intern(node);
    if (op == Op::Eq && nodes_[a].op == Op::Var && nodes_[b].op == Op::Var &&
        nodes_[a].value > nodes_[b].value)
        return intern({op, 1, b, a, 0, 0});
    if (op == Op::Not && nodes_[a].op == Op::Eq) return intern(node);
    return Simplifier(*this).simplify(node);
}

Term Terms::apply(Op op, Term a, Term b) {
    if (op == Op::Concat) return make(op, width(a) + width(b), a, b);
    bool is_condition = (op >= Op::Eq && op <= Op::SMulOverflow) || op == Op::FEq || op == Op::FLt;
    return make(op, is_condition ? 1 : width(a), a, b);
}

Term Terms::resize(Term a, unsigned bits, bool is_signed) {
    return make(bits < width(a) ? Op::Extract : is_signed ? Op::SExt : Op::ZExt, bits, a);
}

Term Terms::conjunction(std::span<const Term> conditions) {
    Term all = constant(1, 1);
    for (Term condition : conditions) all = apply(Op::And, all, condition);
    return all;
}

Term Terms::look_up(std::span<const Bits> entries, Term index, unsigned bits) {
    while (!entries.empty() && entries.back() == 0) entries = entries.first(entries.size() - 1);
    if (entries.empty()) return constant(0, bits);
    uint64_t hash = 0;
    for (Bits entry : entries) hash = mix_wide(hash * 3, entry);
    auto known = std::find_if(tables_.begin(), tables_.end(), [&](const Table &table) {
        return table.hash == hash && std::ranges::equal(table.entries, entries);
    });
    if (known == tables_.end())
        known =
            tables_.insert(known, {{entries.begin(), entries.end()}, hash, {0, std::ranges::max(entries)}});
    return make(Op::Table, bits, index, 0, 0, known - tables_.begin());
}

std::vector<Term> conjuncts(Terms &terms, Term condition) {
    std::vector<Term> found, waiting{condition};
    while (!waiting.empty()) {
        Term next = waiting.back();
        waiting.pop_back();
        Node node = terms[next], inner = terms[node.a];
        if (node.op == Op::And)
            waiting.insert(waiting.end(), {node.b, node.a});
        else if (node.op == Op::Not && inner.op == Op::Or && terms[inner.b].op != Op::FEq)
            waiting.insert(waiting.end(), {terms.negate(inner.b), terms.negate(inner.a)});
        else
            found.push_back(next);
    }
    return found;
}

std::vector<Term> reachable(const Terms &terms, std::span<const Term> roots) {
    std::vector<Term> order;
    // For each term, the last call that came upon it. Nothing has to be cleared, so a small walk is cheap
    // however many terms there are.
    thread_local std::vector<uint64_t> last_seen;
    thread_local uint64_t calls = 0;
    if (last_seen.size() < terms.size()) last_seen.resize(terms.size());
    auto is_new = [seen = last_seen.data(), call = ++calls](Term term) {
        return std::exchange(seen[term], call) != call;
    };
    std::vector<std::pair<Term, unsigned>> stack; // A term, and how many of its operands are done.
    for (Term root : roots) {
        if (is_new(root)) stack.emplace_back(root, 0);
        while (!stack.empty()) {
            auto &[term, done] = stack.back();
            const Node &node = terms[term];
            if (done == operand_count(node.op)) {
                order.push_back(term);
                stack.pop_back();
                continue;
            }
            Term next = done == 0 ? node.a : done == 1 ? node.b : node.c;
            done++;
            if (is_new(next)) stack.emplace_back(next, 0);
        }
    }
    return order;
}

} // namespace opr
