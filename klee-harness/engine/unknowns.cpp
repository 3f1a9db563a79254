#include "engine/unknowns.hpp"

#include <algorithm>

namespace opr {
namespace {

// The arguments' variables have numbers below this.
constexpr uint32_t kFirstNumber = uint32_t{1} << 31;

} // namespace

void Unknowns::reset(Terms &terms) {
    terms_ = &terms;
    origins_.clear();
    origins_of_terms_.clear();
    first_term_.reset();
    first_loss_.reset();
    is_memory_in_doubt_ = false;
}

uint32_t Unknowns::add_origin(Origin origin) {
    auto number = static_cast<uint32_t>(std::ranges::find(origins_, origin) - origins_.begin());
    if (number == origins_.size()) origins_.push_back(std::move(origin));
    return number;
}

Term Unknowns::make(unsigned width, uint32_t origin) {
    // No earlier variable has this number, so the term is a new one, and the last.
    Term made = terms_->variable(kFirstNumber + static_cast<uint32_t>(terms_->size()), width);
    first_term_ = first_term_.value_or(made);
    look_up(made);
    origins_of_terms_.back() = origin;
    return made;
}

std::optional<uint32_t> Unknowns::look_up(Term term) {
    Term first = first_term_.value_or(0);
    auto known = [&](Term of) { return of < first ? std::nullopt : origins_of_terms_[of - first]; };
    // Operands come before their terms, so one pass in order settles them all.
    while (first + origins_of_terms_.size() <= term) {
        const Node &node = (*terms_)[static_cast<Term>(first + origins_of_terms_.size())];
        const Term operands[] = {node.a, node.b, node.c};
        std::optional<uint32_t> found;
        for (unsigned i = 0; i < operand_count(node.op) && !found; i++) found = known(operands[i]);
        origins_of_terms_.push_back(found);
    }
    return known(term);
}

} // namespace opr
