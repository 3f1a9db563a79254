#include "paths/followed_call.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "common/outcome_message.hpp"
#include "paths/lengths.hpp"
#include "paths/settled.hpp"
#include "terms/arithmetic.hpp"

namespace opr {
namespace {

// Nobody reads more constraints than this, and each takes time to put into words.
constexpr size_t kMostExplained = 5000;
// The last ones are among them, since they decide the outcome.
constexpr size_t kLastExplained = 100;
// A symbolic text begins with its length, in this many bytes.
constexpr size_t kBytesOfLength = 4;

Bits little_endian(View bytes) {
    Bits bits = 0;
    std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
    return bits;
}

const opr_signature &signature_of(const Pack &pack, uint32_t op) {
    if (op >= pack.operators().size()) throw BadInput("the pack has no such operator");
    return pack.operators()[op];
}

void require_fit(const opr_signature &signature, std::span<const View> values) {
    if (values.size() != signature.arity) throw BadInput("a call has the wrong number of arguments");
    for (size_t i = 0; i < values.size(); i++)
        if (!is_valid(static_cast<Type>(signature.arguments[i]), values[i]))
            throw BadInput("a call holds a value that is not of its type");
}

std::string name_of(const std::string &argument, const PathVariable &variable) {
    if (is_bytes(variable.type)) return argument + "[" + std::to_string(variable.index) + "]";
    return is_decimal(variable.type) ? argument + ".coefficient" : argument;
}

struct Part {
    Term holds;
    uint32_t site;
    uint64_t decision;
};

// Takes conjunctions apart, and leaves out what is repeated.
std::vector<Part> split(Terms &terms, const std::vector<Part> &wholes) {
    std::set<Term> seen;
    std::vector<Part> parts;
    for (const Part &whole : wholes)
        for (Term part : conjuncts(terms, whole.holds))
            if (!terms.is_constant(part) && seen.insert(part).second)
                parts.push_back({part, whole.site, whole.decision});
    return parts;
}

std::vector<Part> parts_of(Terms &terms, std::span<const Constraint> constraints) {
    std::vector<Part> wholes;
    for (Constraint constraint : constraints)
        wholes.push_back({constraint.holds, constraint.site, wholes.size()});
    return split(terms, wholes);
}

} // namespace

messages::VariablePlace place_of(const PathVariable &variable) {
    messages::VariablePlace place;
    place.set_argument(variable.argument);
    place.set_offset(variable.index);
    return place;
}

FollowedCall::FollowedCall(const Pack &pack, const messages::FollowRequest &request)
    : op_(request.op()), signature_(signature_of(pack, op_)),
      given_(request.arguments().begin(), request.arguments().end()) {
    require_fit(signature_, values());
    Trace trace = pack.call(op_, values());
    bits_ = trace.path.bits;
    pins_ = trace.path.pins;
    result_ = trace.result;
    path_ = {trace.path.decisions, bits_, pins_};
    outcome_ = trace.outcome;
}

std::vector<View> FollowedCall::values() const {
    std::vector<View> all;
    for (const auto &argument : given_) all.emplace_back(argument.value());
    return all;
}

void FollowedCall::make_arguments() {
    terms_.clear();
    variables_.clear();
    arguments_.assign(given_.size(), {});
    for (uint32_t i = 0; i < given_.size(); i++) {
        const Bytes &value = given_[i].value();
        bool is_public = given_[i].is_public();
        auto type = static_cast<Type>(signature_.arguments[i]);
        size_t size = is_bytes(type) ? 1 : std::min(value.size(), sizeof(Bits));
        for (uint32_t index = 0; index < value.size() / size; index++) {
            Term term = is_public ? terms_.constant(little_endian(View(value).substr(index, size)), 8 * size)
                                  : terms_.variable(variables_.size(), 8 * size);
            arguments_[i].push_back(term);
            if (!is_public) variables_.push_back({"", type, i, index, term});
        }
        if (is_decimal(type)) arguments_[i].push_back(terms_.constant(scale_of(type, value), 32));
    }
}

messages::FollowReply FollowedCall::follow(Engine &engine, bool want_result) {
    make_arguments();
    Following following = engine.follow(terms_, op_, arguments_, path_, outcome_, want_result);
    messages::FollowReply reply;
    *reply.mutable_outcome() = to_message(outcome_);
    reply.set_result(result_);
    reply.set_decisions(path_.decisions);
    followed_ = {};
    uint32_t site = OPR_NO_SITE;
    if (auto *followed = std::get_if<Followed>(&following)) {
        followed_ = std::move(*followed);
        reply.set_engine(Bytes(followed_.engine));
    } else if (auto *unmodelled = std::get_if<NotModelled>(&following)) {
        followed_.constraints = std::move(unmodelled->kept);
        reply.set_problem(unmodelled->reason);
        site = unmodelled->site;
    } else {
        reply.set_problem("the engine and the compiled operator took different paths");
        site = std::get<Contradiction>(following).site;
    }
    if (site != OPR_NO_SITE) reply.set_site(site);
    return reply;
}

// The variable and the constant, if that is all that the condition is about.
std::optional<std::pair<Term, Term>> FollowedCall::as_equation(Term condition) const {
    const Node &node = terms_[condition];
    if (node.op != Op::Eq && node.op != Op::FEq) return std::nullopt;
    for (auto sides : {std::pair(node.a, node.b), std::pair(node.b, node.a)})
        if (terms_[sides.first].op == Op::Var && terms_.is_constant(sides.second)) return sides;
    return std::nullopt;
}

// Whether this condition, with those before it, leaves its only variable one value, or a character two.
bool FollowedCall::pins(Term condition, std::span<const Term> parts, const PathVariable &variable) {
    if (!is_bytes(variable.type)) return as_equation(condition).has_value();
    auto [entry, is_new] = candidates_.try_emplace(variable.term, 256);
    std::vector<uint8_t> &left = entry->second;
    if (is_new) std::iota(left.begin(), left.end(), 0);
    scratch_.resize(terms_.size());
    std::erase_if(left, [&](uint8_t byte) {
        for (Term part : parts)
            scratch_[part] = part == variable.term ? byte : terms_.evaluate(part, scratch_.data());
        return !scratch_[condition];
    });
    return left.size() <= 2;
}

messages::ExplainReply FollowedCall::explain() {
    for (PathVariable &variable : variables_)
        variable.name = name_of(given_[variable.argument].name(), variable);
    candidates_.clear();
    std::set<Term> pinned;
    std::vector<Part> all = parts_of(terms_, followed_.constraints);
    std::vector<Term> conditions(all.size());
    std::ranges::transform(all, conditions.begin(), &Part::holds);
    Settled settled = without_settled_choices(terms_, conditions);
    for (size_t i = 0; i < all.size(); i++) all[i].holds = settled.conditions[i];
    all = split(terms_, all);
    messages::ExplainReply reply;
    if (all.size() > kMostExplained) {
        reply.set_left_out(all.size() - kMostExplained);
        all.erase(all.begin() + (kMostExplained - kLastExplained), all.end() - kLastExplained);
    }
    Lengths lengths(terms_, variables_);
    for (auto [term, equal] : settled.simpler) lengths.name_like(term, equal);
    for (const auto &[holds, site, decision] : all) {
        std::vector<Term> parts = reachable(terms_, {&holds, 1});
        std::vector<const PathVariable *> used;
        for (Term part : parts)
            if (terms_[part].op == Op::Var) used.push_back(&variables_[terms_[part].value]);
        std::ranges::sort(used);
        auto &explained = *reply.add_constraints();
        explained.set_text(readable(terms_, holds, variables_, lengths));
        explained.set_decision(decision);
        if (site != OPR_NO_SITE) explained.set_site(site);
        for (const PathVariable *variable : used) *explained.add_places() = place_of(*variable);
        explained.set_pins(used.size() == 1 && pins(holds, parts, *used[0]) &&
                           pinned.insert(used[0]->term).second);
    }
    return reply;
}

// Equal results have equal terms here: one NaN stands for all, and a text has zeros beyond its length.
Symbolic FollowedCall::comparable_result() {
    Symbolic result = followed_.result;
    auto type = static_cast<Type>(signature_.result);
    if (result.empty()) return result;
    if (unsigned width = terms_.width(result[0]); is_float(type))
        result[0] = terms_.choose(terms_.make(Op::FIsNan, 1, result[0]),
                                  terms_.constant(bits_of(NAN, width), width), result[0]);
    if (!is_bytes(type)) return result;
    Term zero = terms_.constant(0, 8);
    result.resize(1 + std::max(result_.size(), variables_.size()), zero);
    for (size_t i = 1; i < result.size(); i++)
        result[i] =
            terms_.choose(terms_.apply(Op::Ult, terms_.constant(i - 1, 32), result[0]), result[i], zero);
    return result;
}

messages::FormulaReply FollowedCall::formula() {
    std::vector<Term> conditions;
    for (Constraint constraint : followed_.constraints) conditions.push_back(constraint.holds);
    Symbolic result = comparable_result();
    messages::FormulaReply reply;
    for (const PathVariable &variable : variables_) {
        auto &listed = *reply.add_variables();
        *listed.mutable_place() = place_of(variable);
        listed.set_width(terms_.width(variable.term));
    }
    for (size_t i = 0; i < result.size(); i++) {
        reply.add_result_widths(terms_.width(result[i]));
        conditions.push_back(
            terms_.apply(Op::Eq, terms_.variable(variables_.size() + i, terms_.width(result[i])), result[i]));
    }
    reply.set_smtlib(to_smtlib(terms_, conditions).text);
    return reply;
}

void FollowedCall::replace_formula(View script) {
    std::vector<std::string> names;
    std::vector<Term> meanings;
    for (const PathVariable &variable : variables_) {
        names.push_back("v" + std::to_string(names.size()));
        meanings.push_back(variable.term);
    }
    followed_ = {};
    for (Term holds : from_smtlib(terms_, script, names, meanings))
        followed_.constraints.push_back({holds, OPR_NO_SITE});
}

std::vector<Bits> FollowedCall::values_for(std::span<const View> arguments) const {
    std::vector<Bits> values(terms_.size());
    for (const PathVariable &variable : variables_)
        values[variable.term] = little_endian(
            arguments[variable.argument].substr(variable.index, terms_.width(variable.term) / 8));
    for (Term term = 0; term < values.size(); term++)
        if (terms_[term].op != Op::Var) values[term] = terms_.evaluate(term, values.data());
    return values;
}

messages::EvaluateReply FollowedCall::evaluate(const messages::EvaluateRequest &request) {
    std::vector<View> arguments(request.arguments().begin(), request.arguments().end());
    require_fit(signature_, arguments);
    for (size_t i = 0; i < arguments.size(); i++)
        if (arguments[i].size() != given_[i].value().size())
            throw BadInput("a call holds a text of another length");
    std::vector<Bits> values = values_for(arguments);
    messages::EvaluateReply reply;
    reply.set_obeys_constraints(std::ranges::all_of(
        followed_.constraints, [&](Constraint constraint) { return values[constraint.holds]; }));
    auto result_type = static_cast<Type>(signature_.result);
    Bytes result;
    for (Term part : followed_.result)
        result.append(reinterpret_cast<const char *>(&values[part]), terms_.width(part) / 8);
    if (!result.empty() && is_bytes(result_type)) {
        result.erase(0, kBytesOfLength);
        result.resize(std::min<Bits>(values[followed_.result[0]], kLargestText));
    }
    if (!result.empty() && is_decimal(result_type)) result.resize(encoded_size(result_type));
    reply.set_result(result);
    return reply;
}

} // namespace opr
