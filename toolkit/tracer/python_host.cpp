#include "tracer/python_host.hpp"

#include "opreplay_runtime/messages/tracer_host.pb.h"

namespace opr {

using messages::HostAnswer;
using messages::HostQuestion;

RuleSource::ColumnChoice PythonHost::choose(Type type, View label) {
    HostQuestion question;
    question.mutable_column()->set_type(type);
    question.mutable_column()->set_label(Bytes(label));
    auto answer = channel_.ask_question<HostAnswer>(question);
    return {answer.column().selected(), answer.column().specification()};
}

Bytes PythonHost::run_custom_rule(View request) {
    HostQuestion question;
    question.set_custom_rule(Bytes(request));
    return channel_.ask_question<HostAnswer>(question).custom_rule();
}

Bytes PythonHost::solve(std::vector<Bytes> batches) {
    HostQuestion question;
    for (Bytes &batch : batches) question.mutable_solve()->add_batches(std::move(batch));
    auto answer = channel_.ask_question<HostAnswer>(question);
    return std::move(*answer.mutable_solve());
}

} // namespace opr
