#include "search/problem.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "search/readable.hpp"
#include "search/unary.hpp"
#include "verifier/verifier.hpp"

namespace opr {
namespace {

constexpr uint32_t kNoVariable = UINT32_MAX, kSeveral = UINT32_MAX - 1;
// These prices include setting up a sampler for the problem.
constexpr uint64_t kWorkOfVariable = 200, kWorkOfTerm = 100;
// A condition on one byte is evaluated for all 256 values. Among few terms that is too little to count.
constexpr uint64_t kWorkOfTermOfByte = 1500;
constexpr size_t kFewTerms = 1024;

// For each term, the one variable that it depends on, or kNoVariable, or kSeveral.
std::vector<uint32_t> only_variables(const Terms &terms) {
    std::vector<uint32_t> only(terms.size());
    for (Term term = 0; term < terms.size(); term++) {
        const Node &node = terms[term];
        uint32_t found = node.op == Op::Var ? static_cast<uint32_t>(node.value) : kNoVariable;
        const Term operands[] = {node.a, node.b, node.c};
        for (unsigned i = 0, count = operand_count(node.op); i < count; i++)
            if (uint32_t next = only[operands[i]]; next != kNoVariable)
                found = found == kNoVariable || found == next ? next : kSeveral;
        only[term] = found;
    }
    return only;
}

// Splits conjunctions, and drops repeats.
std::vector<Constraint> conjuncts(Terms &terms, std::span<const Constraint> constraints) {
    std::vector<Constraint> parts;
    parts.reserve(constraints.size());
    std::vector<Term> pending;
    std::vector<uint8_t> seen;
    for (const Constraint &constraint : constraints) {
        for (pending.push_back(constraint.holds); !pending.empty();) {
            Term term = pending.back();
            pending.pop_back();
            if (seen.size() <= term) seen.resize(2 * terms.size());
            if (seen[term]) continue;
            seen[term] = true;
            Node node = terms[term];
            if (node.op == Op::And) {
                pending.insert(pending.end(), {node.b, node.a});
            } else if (node.op == Op::Not && terms[node.a].op == Op::Or) {
                Node either = terms[node.a];
                pending.insert(pending.end(), {terms.negate(either.b), terms.negate(either.a)});
            } else {
                parts.push_back({term, constraint.site});
            }
        }
    }
    return parts;
}

bool equates_variables(const Terms &terms, const Node &node) {
    return node.op == Op::Eq && terms[node.a].op == Op::Var && terms[node.b].op == Op::Var;
}

Term passes_luhn(Terms &terms, const Domain &domain, std::span<const Term> bytes) {
    constexpr Bits doubled[] = {0, 2, 4, 6, 8, 1, 3, 5, 7, 9};
    Term sum = terms.constant(0, 32);
    bool doubles = false;
    for (size_t at = bytes.size(); at-- > 0;) {
        if (!(domain.bytes[at] & ~ByteSet::range('0', '9')).empty()) continue;
        Term digit = terms.apply(Op::Sub, bytes[at], terms.constant('0', 8));
        sum = terms.apply(Op::Add, sum, terms.resize(doubles ? terms.look_up(doubled, digit, 8) : digit, 32));
        doubles = !doubles;
    }
    return terms.apply(Op::Eq, terms.apply(Op::URem, sum, terms.constant(10, 32)), terms.constant(0, 32));
}

} // namespace

Variables::Variables(std::span<const Type> argument_types, std::span<const Domain *const> domains)
    : types(argument_types) {
    for (size_t i = 0; i < types.size(); i++)
        starts_.push_back(starts_.back() +
                          (is_bytes(types[i]) ? static_cast<uint32_t>(domains[i]->bytes.size()) : 1));
}

size_t Variables::argument_of(uint32_t variable) const {
    return static_cast<size_t>(std::upper_bound(starts_.begin(), starts_.end(), variable) - starts_.begin() -
                               1);
}

Term Variables::term(Terms &terms, uint32_t variable) const {
    Type type = types[argument_of(variable)];
    return terms.variable(variable, is_bytes(type) ? 8 : width_of(type));
}

std::vector<Term> Variables::terms_of(Terms &terms, size_t argument) const {
    std::vector<Term> all(count(argument));
    unsigned width = is_bytes(types[argument]) ? 8 : width_of(types[argument]);
    for (uint32_t i = 0; i < all.size(); i++) all[i] = terms.variable(first(argument) + i, width);
    return all;
}

Problem::Problem(Terms &all_terms, std::span<const Type> types, std::vector<const Domain *> argument_domains,
                 std::span<const Constraint> path, Budget &to_spend)
    : terms(all_terms), budget(to_spend), domains(std::move(argument_domains)), variables(types, domains),
      path_(path), cell_of_(variables.size()) {
    budget.spend(kWorkOfVariable * variables.size() + kWorkOfTerm * terms.size());
    cells.reserve(variables.size());
    for (size_t argument = 0; argument < types.size(); argument++) {
        const Domain &domain = *domains[argument];
        for (uint32_t i = 0; i < variables.count(argument); i++) {
            Cell &cell = cells.emplace_back();
            cell.type = types[argument];
            cell.scale = domain.scale;
            cell.variable = variables.first(argument) + i;
            if (cell.is_byte())
                cell.bytes = domain.bytes[i];
            else
                cell.ranks = {domain.low, domain.high};
            if (cell.size() == 0) conflict_.emplace();
        }
        if (domain.luhn)
            of_domains_.push_back(
                {passes_luhn(terms, domain, variables.terms_of(terms, argument)), OPR_NO_SITE});
        if (domain.formula.empty()) continue;
        for (Term term : formula_of(terms, types[argument], domain, variables.terms_of(terms, argument)))
            of_domains_.push_back({term, OPR_NO_SITE});
    }
    std::iota(cell_of_.begin(), cell_of_.end(), 0);
    std::vector<Constraint> all = of_domains_;
    all.insert(all.end(), path.begin(), path.end());
    classify(conjuncts(terms, all));
    if (conflict_) return;
    merge_cells();
    mark_left_over();
    plan_readable();
}

// Until merge_cells(), cell_of_ is a union-find forest of the variables that must be equal.
uint32_t Problem::root(uint32_t variable) {
    while (cell_of_[variable] != variable) {
        cell_of_[variable] = cell_of_[cell_of_[variable]];
        variable = cell_of_[variable];
    }
    return variable;
}

void Problem::narrow(Cell &cell, const ByteSet &bytes, const Ranks &ranks, uint32_t site) {
    bool has_shrunk, is_empty;
    if (cell.is_byte()) {
        has_shrunk = !(cell.bytes & ~bytes).empty();
        cell.bytes = cell.bytes & bytes;
        is_empty = cell.bytes.empty();
    } else {
        Bits before = cell.ranks.size();
        cell.ranks = cell.ranks & ranks;
        has_shrunk = cell.ranks.size() < before;
        is_empty = cell.ranks.size() == 0;
    }
    if (is_empty && !conflict_) conflict_ = {site, cell.site};
    if (has_shrunk) cell.site = site;
}

// Each constraint narrows a cell, joins two cells, or is left over.
void Problem::classify(std::span<const Constraint> constraints) {
    std::vector<uint32_t> only = only_variables(terms);
    // The price must not depend on what bytes_satisfying() remembers from other footprints.
    std::unordered_set<uint64_t> shapes_paid_for;
    for (const Constraint &constraint : constraints) {
        const Node &node = terms[constraint.holds];
        uint32_t variable = only[constraint.holds];
        if (variable == kNoVariable) {
            if (!node.value && !conflict_) conflict_ = {constraint.site};
        } else if (variable != kSeveral) {
            Cell &cell = cells[root(variable)];
            if (cell.is_byte() && terms.size() > kFewTerms &&
                shapes_paid_for.insert(terms.shape(constraint.holds)).second)
                budget.spend(kWorkOfTermOfByte * reachable(terms, {&constraint.holds, 1}).size());
            if (cell.is_byte())
                narrow(cell, bytes_satisfying(terms, constraint.holds), {}, constraint.site);
            else if (std::optional<Ranks> ranks = ranks_satisfying(terms, cell.type, constraint.holds))
                narrow(cell, {}, *ranks, constraint.site);
            else
                left_over.push_back(constraint);
        } else if (equates_variables(terms, node) && cells[only[node.a]].type == cells[only[node.b]].type) {
            auto [first, second] = std::minmax({root(only[node.a]), root(only[node.b])});
            cell_of_[second] = first;
            if (cells[first].site == OPR_NO_SITE) cells[first].site = cells[second].site;
            narrow(cells[first], cells[second].bytes, cells[second].ranks, constraint.site);
        } else {
            left_over.push_back(constraint);
        }
    }
}

// Leaves one cell for each group of equal variables, and turns cell_of_ from a forest into their numbers.
void Problem::merge_cells() {
    uint32_t kept = 0;
    for (uint32_t variable = 0; variable < cell_of_.size(); variable++) {
        if (cell_of_[variable] != variable) {
            // Its parent comes earlier, and so already has the number of their cell.
            cell_of_[variable] = cell_of_[cell_of_[variable]];
            continue;
        }
        if (kept != variable) cells[kept] = std::move(cells[variable]);
        cell_of_[variable] = kept++;
    }
    cells.erase(cells.begin() + kept, cells.end());
}

void Problem::mark_left_over() {
    std::vector<Term> others;
    for (const Constraint &constraint : left_over) {
        const Node &node = terms[constraint.holds];
        if (node.op != Op::Not || !equates_variables(terms, terms[node.a])) {
            others.push_back(constraint.holds);
            continue;
        }
        for (Term side : {terms[node.a].a, terms[node.a].b}) cells[cell_of_[terms[side].value]].neighbours++;
    }
    if (others.empty()) return;
    for (Term term : reachable(terms, others))
        if (terms[term].op == Op::Var) cells[cell_of_[terms[term].value]].entangled = true;
}

// Fills in Cell::readable, text by text. Where two texts share a cell, the later one chooses among the bytes
// that the earlier one left.
void Problem::plan_readable() {
    std::vector<ByteSet> text;
    for (Cell &cell : cells) cell.readable = cell.bytes;
    for (size_t argument = 0; argument < domains.size(); argument++) {
        if (!is_bytes(variables.types[argument])) continue;
        text.resize(variables.count(argument));
        for (size_t i = 0; i < text.size(); i++) text[i] = cells[cell_of(argument, i)].readable;
        make_readable(text);
        for (size_t i = 0; i < text.size(); i++) {
            ByteSet &readable = cells[cell_of(argument, i)].readable;
            if (!(readable & text[i]).empty()) readable = readable & text[i];
        }
    }
}

void Problem::spell(const Assignment &assignment, StandIn &stand_in) const {
    stand_in.values.resize(domains.size());
    for (size_t argument = 0; argument < domains.size(); argument++) {
        Bytes &value = stand_in.values[argument];
        if (!is_bytes(variables.types[argument])) {
            value = from_rank(variables.types[argument], assignment[cell_of(argument, 0)],
                              domains[argument]->scale);
            continue;
        }
        value.resize(variables.count(argument));
        // A store to a char might change any vector, as far as the compiler knows, so none is in the loop.
        const Wide *values = assignment.data();
        const uint32_t *cell = cell_of_.data() + variables.first(argument);
        for (char &byte : value) byte = static_cast<char>(values[*cell++]);
    }
}

void Problem::assign(size_t argument, View value, Assignment &assignment) const {
    Type type = variables.types[argument];
    for (size_t i = 0; i < variables.count(argument); i++)
        assignment[cell_of(argument, i)] =
            is_bytes(type) ? static_cast<uint8_t>(value[i]) : rank_of(type, value);
}

std::vector<uint32_t> Problem::cells_of(size_t argument) const {
    auto first = cell_of_.begin() + variables.first(argument);
    std::vector<uint32_t> own(first, first + variables.count(argument));
    if (!std::is_sorted(own.begin(), own.end())) std::sort(own.begin(), own.end());
    own.erase(std::unique(own.begin(), own.end()), own.end());
    return own;
}

Term Problem::is_value(size_t argument, View value) const {
    Type type = variables.types[argument];
    std::vector<Term> parts = variables.terms_of(terms, argument);
    for (size_t i = 0; i < parts.size(); i++) {
        Bits bits = is_bytes(type) ? static_cast<uint8_t>(value[i]) : bits_of(type, rank_of(type, value));
        parts[i] = terms.apply(Op::Eq, parts[i], terms.constant(bits, terms.width(parts[i])));
    }
    return terms.conjunction(parts);
}

std::vector<Constraint> Problem::in_full() const {
    std::vector<Constraint> all(path_.begin(), path_.end());
    all.insert(all.end(), of_domains_.begin(), of_domains_.end());
    for (size_t argument = 0; argument < domains.size(); argument++) {
        const Domain &domain = *domains[argument];
        Type type = variables.types[argument];
        std::vector<Term> own = variables.terms_of(terms, argument);
        for (size_t i = 0; i < own.size(); i++)
            all.push_back({is_bytes(type) ? is_among(terms, own[i], domain.bytes[i])
                                          : is_among(terms, type, own[i], {domain.low, domain.high}),
                           OPR_NO_SITE});
        auto is_none_of = [&](const std::vector<Bytes> &values) {
            std::vector<Term> differs;
            for (const Bytes &value : values)
                if (!is_bytes(type) || value.size() == own.size())
                    differs.push_back(terms.negate(is_value(argument, value)));
            return terms.conjunction(differs);
        };
        if (!domain.members.empty()) all.push_back({terms.negate(is_none_of(domain.members)), OPR_NO_SITE});
        all.push_back({is_none_of(domain.excluded), OPR_NO_SITE});
    }
    std::erase_if(all, [&](const Constraint &each) { return each.holds == terms.constant(1, 1); });
    return all;
}

} // namespace opr
