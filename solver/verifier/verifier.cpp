#include "verifier/verifier.hpp"

#include <algorithm>

namespace opr {

bool Observation::fits(const Footprint &footprint) const {
    auto same = [](const Trace &seen, const Behaviour &behaviour) {
        return seen.outcome == behaviour.outcome && seen.path == behaviour.path;
    };
    if (!same(trace, footprint.behaviour) || reference.has_value() != footprint.reference.has_value())
        return false;
    return !reference || (same(*reference, *footprint.reference) && disagree == footprint.disagree);
}

Verifier::Verifier(const std::string &pack, const std::string &reference)
    : Verifier{Pack(pack), reference.empty() ? std::nullopt : std::optional(Pack(reference))} {}

Verifier::Verifier(Pack pack, std::optional<Pack> reference)
    : pack_(std::move(pack)), reference_(std::move(reference)), twins_(pack_.operators().size()) {
    if (!reference_) return;
    for (size_t op = 0; op < twins_.size(); op++) {
        const opr_signature &ours = pack_.operators()[op];
        twins_[op] = reference_->find(ours.name);
        if (!twins_[op]) continue;
        const opr_signature &theirs = reference_->operators()[*twins_[op]];
        if (ours.result != theirs.result || !std::equal(ours.arguments, ours.arguments + ours.arity,
                                                        theirs.arguments, theirs.arguments + theirs.arity))
            throw BadInput(std::string(ours.name) + " has other types in the reference pack");
    }
}

Observation Verifier::run(uint32_t op, std::span<const View> arguments) const {
    Observation seen{pack_.call(op, arguments), std::nullopt};
    if (twins_[op]) {
        seen.reference = reference_->call(*twins_[op], arguments);
        seen.disagree =
            disagree(static_cast<Type>(pack_.operators()[op].result), seen.trace, *seen.reference);
    }
    return seen;
}

Observation Verifier::run(uint32_t op, const StandIn &stand_in) const {
    View views[OPR_MAX_ARGUMENTS];
    std::copy(stand_in.values.begin(), stand_in.values.end(), views);
    return run(op, {views, stand_in.values.size()});
}

std::optional<Observation> Verifier::verify(const Footprint &footprint, const StandIn &stand_in) const {
    if (stand_in.values.size() != footprint.types.size()) return std::nullopt;
    for (size_t i = 0; i < footprint.types.size(); i++)
        if (!is_valid(footprint.types[i], stand_in.values[i]) ||
            !domain_of(footprint.types[i], footprint.arguments[i], stand_in.values[i]))
            return std::nullopt;
    Observation seen = run(footprint.op, stand_in);
    return seen.fits(footprint) ? std::optional(seen) : std::nullopt;
}

std::vector<Term> formula_of(Terms &terms, Type type, const Domain &domain, std::span<const Term> value) {
    std::vector<std::string> names;
    for (size_t i = 0; i < value.size(); i++)
        names.push_back(is_bytes(type) ? "b" + std::to_string(i) : "value");
    return from_smtlib(terms, domain.formula, names, value);
}

bool lies_in(Type type, const Domain &domain, View value) {
    if (!domain.contains(type, value)) return false;
    if (domain.formula.empty()) return true;
    Terms terms;
    std::vector<Term> constants;
    if (is_bytes(type)) {
        for (unsigned char byte : value) constants.push_back(terms.constant(byte, 8));
    } else {
        Bits bits = 0;
        size_t size = std::min(value.size(), sizeof bits);
        std::memcpy(&bits, value.data(), size);
        constants.push_back(terms.constant(bits, 8 * static_cast<unsigned>(size)));
    }
    return terms.conjunction(formula_of(terms, type, domain, constants)) == terms.constant(1, 1);
}

const Domain *domain_of(Type type, const Guidance &guidance, View value) {
    if (guidance.masks.empty()) return lies_in(type, guidance.known, value) ? &guidance.known : nullptr;
    for (const Domain &mask : guidance.masks)
        if (lies_in(type, mask, value)) return &mask;
    return nullptr;
}

} // namespace opr
