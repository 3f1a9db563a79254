#include "checked_call.hpp"

#include "opreplay_runtime/messages/smt.pb.h"

namespace opr {
namespace {

constexpr uint8_t kTaken = 0x80, kNotTaken = 0;

CheckedCall::Branch current_branch;
size_t current_arity = 0;

const opr_trace *call_operator(uint32_t, const opr_bytes *arguments) {
    static opr_trace trace;
    std::vector<View> values;
    for (size_t i = 0; i < current_arity; i++) values.push_back(view(arguments[i]));
    trace.site = OPR_NO_SITE;
    trace.decisions = 1;
    trace.bits = {current_branch(values) ? &kTaken : &kNotTaken, 1};
    return &trace;
}

opr_signature signature_of(const std::vector<CheckedCall::Argument> &arguments) {
    opr_signature signature{"under_test", static_cast<uint8_t>(arguments.size()), {}, OPR_INT4};
    for (size_t i = 0; i < arguments.size(); i++) signature.arguments[i] = arguments[i].type;
    return signature;
}

Bytes footprint_of(const std::vector<CheckedCall::Argument> &arguments) {
    Footprint footprint;
    footprint.behaviour.path = {.decisions = 1, .bits = view({&kTaken, 1}), .pins = {}};
    for (const CheckedCall::Argument &argument : arguments) {
        footprint.types.push_back(argument.type);
        footprint.arguments.push_back(argument.guidance);
    }
    return footprint.serialize();
}

} // namespace

CheckedCall::CheckedCall(const std::vector<Argument> &arguments, Branch branch)
    : signature_(signature_of(arguments)),
      interface_{OPR_ABI_VERSION, "", "", 1, &signature_, call_operator, nullptr},
      footprint_(footprint_of(arguments)),
      smt_([this](const messages::SmtQuery &) { return next_smt_answer(); }),
      state_(smt_, Verifier(Pack(&interface_)), {}), job_(state_, footprint_) {
    current_branch = std::move(branch);
    current_arity = arguments.size();
}

Term CheckedCall::variable(size_t argument, uint32_t byte) {
    Variables variables(job_.footprint.types, job_.known_domains());
    return variables.term(terms(), variables.first(argument) + byte);
}

void CheckedCall::require(Term condition) {
    path.constraints.push_back({condition, static_cast<uint32_t>(path.constraints.size())});
}

Verdict CheckedCall::run() {
    finder_.emplace(job_, job_.known_domains(), path);
    check_.emplace(*finder_);
    return check_->run().value_or(Verdict{});
}

messages::SmtAnswer CheckedCall::next_smt_answer() {
    size_t number = smt_queries++;
    messages::SmtAnswer answer;
    if (number >= smt_answers.size()) {
        answer.mutable_gave_up();
    } else if (const auto *model = std::get_if<Model>(&smt_answers[number])) {
        for (Bits value : model->values) Writer(*answer.mutable_solved()->add_values()).fixed(value);
    } else {
        answer.mutable_impossible();
    }
    return answer;
}

} // namespace opr
