#include "engine/decisions.hpp"

#include <utility>

#include "terms/arithmetic.hpp"

namespace opr {
namespace {

// A loop that counts up to an argument compares it with a million constants. Beyond this many constraints,
// only the tightest such comparison is kept.
constexpr size_t kLongPath = 4096;

} // namespace

void Decisions::start(Terms &terms, const Path &path, const Outcome &outcome) {
    if (path.decisions > 8 * path.bits.size()) throw BadInput("a path has fewer bits than decisions");
    terms_ = &terms;
    path_ = path;
    pins_ = Reader(path.pins, "path");
    taken_ = 0;
    site_ = OPR_NO_SITE;
    cut_off_ = is_cut_off(outcome);
    constraints_.clear();
    limits_.clear();
    call_++;
}

void Decisions::require(Term condition, bool holds) {
    const Node &node = (*terms_)[condition];
    if (node.op == Op::Const) return require(node.value == holds);
    if (node.op == Op::Not) return require(node.a, !holds);
    if (condition >= required_.size()) required_.resize(2 * size_t{condition} + 64);
    if (required_[condition] / 2 == call_) return require(required_[condition] % 2 == holds);
    required_[condition] = 2 * call_ + holds;
    Term wanted = holds ? condition : terms_->negate(condition);
    if (unknowns_.origin_of(wanted)) return require_known_parts(wanted);
    constraints_.push_back({wanted, site_});
    settle_parts(condition, holds);
}

// Once a text is known to have no NUL, for example, strlen of it is a number and no longer a formula.
void Decisions::settle_parts(Term condition, bool holds) {
    for (unsettled_.assign(1, {condition, holds}); !unsettled_.empty();) {
        auto [term, truth] = unsettled_.back();
        unsettled_.pop_back();
        const Node &node = (*terms_)[term];
        auto settle = [&](Term part, bool part_holds) {
            // A term's operands are older than it is, so required_ has room for them.
            if (required_[part] / 2 == call_) return;
            required_[part] = 2 * call_ + part_holds;
            unsettled_.emplace_back(part, part_holds);
        };
        if (node.op == Op::Not) {
            settle(node.a, !truth);
        } else if (node.op == (truth ? Op::And : Op::Or)) {
            settle(node.a, truth);
            settle(node.b, truth);
        }
    }
}

std::optional<bool> Decisions::settled(Term condition) const {
    const Node &node = (*terms_)[condition];
    bool is_negated = node.op == Op::Not;
    Term asked = is_negated ? node.a : condition;
    if (asked >= required_.size() || required_[asked] / 2 != call_) return std::nullopt;
    return (required_[asked] % 2 == 1) != is_negated;
}

void Decisions::require_known_parts(Term condition) {
    for (Term part : conjuncts(*terms_, condition)) {
        if (std::optional<uint32_t> origin = unknowns_.origin_of(part))
            unknowns_.lose_precision(*origin);
        else
            require(part, true);
    }
}

void Decisions::require(Op op, unsigned width, Value a, Value b, bool holds) {
    if (constraints_.size() < kLongPath || op == Op::Eq || a.known() == b.known())
        return require(terms_->apply(op, a.term(*terms_, width), b.term(*terms_, width)), holds);
    bool first = a.known();
    Limit limit{first ? a.bits : b.bits, site_, constraints_.size()};
    auto [entry, is_new] = limits_.try_emplace({(first ? b : a).symbol - 1, op, first, holds}, limit);
    Limit &kept = entry->second;
    if (is_new) constraints_.push_back({});
    bool is_lower = first == holds;
    if (calculate(op, 1, width, is_lower ? kept.bits : limit.bits, is_lower ? limit.bits : kept.bits))
        kept = {limit.bits, site_, kept.position};
}

uint64_t Decisions::pin(uint32_t site, Value value) {
    site_ = site;
    require(!pins_.done());
    uint64_t pinned = pins_.number();
    if (value.known())
        require(value.bits == pinned);
    else
        require(terms_->apply(Op::Eq, value.symbol - 1, terms_->constant(pinned, 64)), true);
    return pinned;
}

std::vector<Constraint> Decisions::finish() {
    if (limits_.empty()) return constraints_;
    for (const auto &[side, limit] : limits_) {
        auto [term, op, first, holds] = side;
        Term bound = terms_->constant(limit.bits, terms_->width(term));
        Term condition = terms_->apply(op, first ? bound : term, first ? term : bound);
        constraints_[limit.position] = {holds ? condition : terms_->negate(condition), limit.site};
    }
    // These go through require() again, which drops what is constant or repeated.
    call_++;
    for (Constraint constraint : std::exchange(constraints_, {})) require(constraint);
    return constraints_;
}

} // namespace opr
