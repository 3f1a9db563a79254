#include "paths/followed_call.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "terms/arithmetic.hpp"

namespace opr {
namespace {

constexpr size_t kMostExplained = 5000;

Bits little_endian(View bytes) {
    Bits bits = 0;
    std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
    return bits;
}

Bytes read_value(Reader &request, uint8_t type) {
    View value = request.bytes();
    if (!is_valid(static_cast<Type>(type), value)) request.fail("holds a value that is not of its type");
    return Bytes(value);
}

} // namespace

FollowedCall::FollowedCall(const Pack &pack, Reader &request)
    : op_(static_cast<uint32_t>(request.below(pack.operators().size()))), signature_(pack.operators()[op_]) {
    for (unsigned i = 0; i < signature_.arity; i++)
        given_.push_back(
            {Bytes(request.bytes()), read_value(request, signature_.arguments[i]), request.byte() != 0});
    Trace trace = pack.call(op_, values());
    bits_ = trace.path.bits;
    pins_ = trace.path.pins;
    result_ = trace.result;
    path_ = {trace.path.decisions, bits_, pins_};
    outcome_ = trace.outcome;
}

std::vector<View> FollowedCall::values() const {
    std::vector<View> all;
    for (const Argument &argument : given_) all.emplace_back(argument.value);
    return all;
}

void FollowedCall::make_arguments() {
    terms_.clear();
    variables_.clear();
    arguments_.assign(given_.size(), {});
    for (uint32_t i = 0; i < given_.size(); i++) {
        const auto &[name, value, is_public] = given_[i];
        auto type = static_cast<Type>(signature_.arguments[i]);
        size_t size = type == OPR_TEXT ? 1 : std::min<size_t>(value.size(), 16);
        for (uint32_t index = 0; index < value.size() / size; index++) {
            Term term = is_public ? terms_.constant(little_endian(View(value).substr(index, size)), 8 * size)
                                  : terms_.variable(variables_.size(), 8 * size);
            arguments_[i].push_back(term);
            if (!is_public) variables_.push_back({"", type, i, index, term});
        }
        if (type == OPR_DECIMAL) arguments_[i].push_back(terms_.constant(scale_of(type, value), 32));
    }
}

void FollowedCall::follow(Engine &engine, bool want_result, Writer &reply) {
    make_arguments();
    Following following = engine.follow(terms_, op_, arguments_, path_, outcome_, want_result);
    outcome_.write(reply);
    reply.bytes(result_).number(path_.decisions);
    followed_ = {};
    if (auto *followed = std::get_if<Followed>(&following)) {
        followed_ = std::move(*followed);
        reply.bytes(followed_.engine).bytes("").number(0);
    } else if (auto *unmodelled = std::get_if<NotModelled>(&following)) {
        reply.bytes("").bytes(unmodelled->reason).number(uint32_t{unmodelled->site + 1});
    } else {
        reply.bytes("").bytes("the engine and the compiled operator took different paths");
        reply.number(uint32_t{std::get<Contradiction>(following).site + 1});
    }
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
bool FollowedCall::pins(Term condition, std::span<const Term> parts, const Variable &variable) {
    if (variable.type != OPR_TEXT) return as_equation(condition).has_value();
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

void FollowedCall::explain(Writer &reply) {
    for (Variable &variable : variables_)
        variable.name = given_[variable.argument].name + (variable.type == OPR_TEXT
                                                              ? "[" + std::to_string(variable.index) + "]"
                                                          : variable.type == OPR_DECIMAL ? ".coefficient"
                                                                                         : "");
    candidates_.clear();
    std::set<Term> seen, pinned;
    std::vector<Constraint> all;
    for (Constraint constraint : followed_.constraints)
        for (Term part : conjuncts(terms_, constraint.holds))
            if (seen.insert(part).second) all.push_back({part, constraint.site});
    reply.number(all.size());
    all.resize(std::min(all.size(), kMostExplained));
    reply.number(all.size());
    for (const auto &[holds, site] : all) {
        std::vector<Term> parts = reachable(terms_, {&holds, 1});
        std::vector<const Variable *> used;
        for (Term part : parts)
            if (terms_[part].op == Op::Var) used.push_back(&variables_[terms_[part].value]);
        std::ranges::sort(used);
        reply.bytes(readable(terms_, holds, variables_)).number(uint32_t{site + 1}).number(used.size());
        for (const Variable *variable : used) reply.number(variable->argument).number(variable->index);
        reply.byte(used.size() == 1 && pins(holds, parts, *used[0]) && pinned.insert(used[0]->term).second);
    }
}

// Equal results have equal terms here: one NaN stands for all, and a text has zeros beyond its length.
Symbolic FollowedCall::comparable_result() {
    Symbolic result = followed_.result;
    auto type = static_cast<Type>(signature_.result);
    if (result.empty()) return result;
    if (unsigned width = terms_.width(result[0]); is_float(type))
        result[0] = terms_.choose(terms_.make(Op::FIsNan, 1, result[0]),
                                  terms_.constant(bits_of(NAN, width), width), result[0]);
    if (type != OPR_TEXT) return result;
    Term zero = terms_.constant(0, 8);
    result.resize(1 + std::max(result_.size(), variables_.size()), zero);
    for (size_t i = 1; i < result.size(); i++)
        result[i] =
            terms_.choose(terms_.apply(Op::Ult, terms_.constant(i - 1, 32), result[0]), result[i], zero);
    return result;
}

void FollowedCall::write_smtlib(Writer &reply) {
    std::vector<Term> conditions;
    for (Constraint constraint : followed_.constraints) conditions.push_back(constraint.holds);
    Symbolic result = comparable_result();
    reply.number(variables_.size());
    for (const Variable &variable : variables_)
        reply.number(variable.argument).number(variable.index).number(terms_.width(variable.term));
    reply.number(result.size());
    for (size_t i = 0; i < result.size(); i++) {
        reply.number(terms_.width(result[i]));
        conditions.push_back(
            terms_.apply(Op::Eq, terms_.variable(variables_.size() + i, terms_.width(result[i])), result[i]));
    }
    reply.bytes(to_smtlib(terms_, conditions).text);
}

void FollowedCall::read_smtlib(View script) {
    std::vector<std::string> names;
    std::vector<Term> meanings;
    for (const Variable &variable : variables_) {
        names.push_back("v" + std::to_string(names.size()));
        meanings.push_back(variable.term);
    }
    followed_ = {};
    for (Term holds : from_smtlib(terms_, script, names, meanings))
        followed_.constraints.push_back({holds, OPR_NO_SITE});
}

std::vector<Bits> FollowedCall::values_for(std::span<const Bytes> arguments) const {
    std::vector<Bits> values(terms_.size());
    for (const Variable &variable : variables_)
        values[variable.term] = little_endian(
            View(arguments[variable.argument]).substr(variable.index, terms_.width(variable.term) / 8));
    for (Term term = 0; term < values.size(); term++)
        if (terms_[term].op != Op::Var) values[term] = terms_.evaluate(term, values.data());
    return values;
}

void FollowedCall::evaluate(Reader &request, Writer &reply) {
    std::vector<Bytes> arguments;
    for (unsigned i = 0; i < signature_.arity; i++)
        if (arguments.emplace_back(read_value(request, signature_.arguments[i])).size() !=
            given_[i].value.size())
            request.fail("holds a text of another length");
    std::vector<Bits> values = values_for(arguments);
    reply.byte(std::ranges::all_of(followed_.constraints,
                                   [&](Constraint constraint) { return values[constraint.holds]; }));
    Bytes result;
    for (Term part : followed_.result)
        result.append(reinterpret_cast<const char *>(&values[part]), terms_.width(part) / 8);
    if (!result.empty() && signature_.result == OPR_TEXT) {
        result.erase(0, 4);
        result.resize(std::min<Bits>(values[followed_.result[0]], kLargestText));
    }
    if (!result.empty() && signature_.result == OPR_DECIMAL) result.resize(encoded_size(OPR_DECIMAL));
    reply.bytes(result);
}

} // namespace opr
