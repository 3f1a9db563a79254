// Hands the checked contents of a log to Python, which has no reader of its own.
#include "runner/requests.hpp"

namespace opr::runner {
namespace {

void fill_pack_name(schema::Index::PackName &message, const anonymized::PackName &name) {
    message.set_digest(name.digest);
    message.set_build(name.build);
}

void fill_diagnosis(schema::Diagnosis &message, const anonymized::Entry &entry) {
    const anonymized::Diagnosis &diagnosis = *entry.diagnosis;
    message.set_symptom(diagnosis.symptom_name(entry.recorded));
    message.set_level(static_cast<uint32_t>(diagnosis.level));
    if (diagnosis.expected) {
        message.mutable_expected()->set_status(diagnosis.expected->status);
        message.mutable_expected()->set_result(Bytes(diagnosis.expected->result));
    }
    for (View statement : diagnosis.statements()) message.add_statements(Bytes(statement));
}

void fill_entry(schema::Entry &message, const anonymized::Entry &entry) {
    message.set_op(Bytes(entry.op));
    for (const anonymized::Argument &argument : entry.arguments) {
        schema::Argument &added = *message.add_arguments();
        added.set_type(argument.type);
        added.set_encoded(Bytes(argument.value));
        added.set_column(Bytes(argument.column));
        added.set_rule(Bytes(argument.rule));
        added.set_marks(Bytes(argument.marks));
    }
    fill_behaviour(*message.mutable_recorded(), entry.recorded);
    if (entry.reference) fill_behaviour(*message.mutable_reference(), *entry.reference);
    message.set_disagree(entry.disagree);
    if (entry.diagnosis) fill_diagnosis(*message.mutable_diagnosis(), entry);
}

} // namespace

void fill_behaviour(schema::Behaviour &message, const anonymized::Behaviour &behaviour) {
    const Outcome &outcome = behaviour.outcome;
    message.set_status(outcome.status);
    message.set_fault(outcome.fault);
    message.set_plain(outcome.plain);
    if (outcome.site != OPR_NO_SITE) message.set_site(outcome.site);
    message.set_path(behaviour.path);
    message.set_decisions(behaviour.decisions);
    message.set_leaked(behaviour.leaked);
    message.set_result_type(behaviour.type);
    if (behaviour.shows_result()) message.set_result(behaviour.result);
}

schema::Index read_index(const schema::LogFile &file) {
    anonymized::Log log(file.path(), file.name());
    const anonymized::Header &header = log.header();
    schema::Index index;
    fill_pack_name(*index.mutable_pack(), header.pack);
    if (header.reference) fill_pack_name(*index.mutable_reference(), *header.reference);
    index.set_seed(header.seed);
    index.set_holds(static_cast<uint32_t>(header.holds));
    for (const anonymized::Log::Indexed &chunk : log.index()) {
        schema::Index::Extent &extent = *index.add_extents();
        extent.set_first(chunk.extent.first);
        extent.set_last(chunk.extent.last);
        extent.set_calls(chunk.extent.calls);
    }
    return index;
}

schema::Chunk read_chunk(const schema::ReadChunk &request) {
    anonymized::Log log(request.log().path(), request.log().name());
    if (request.number() >= log.index().size())
        throw CheckFailed(request.log().name() + " was changed while it was being read");
    std::unique_ptr<anonymized::Chunk> chunk = log.chunk(request.number());
    schema::Chunk message;
    for (const anonymized::Entry &entry : chunk->entries) fill_entry(*message.add_entries(), entry);
    for (const anonymized::Call &call : chunk->calls) {
        message.add_positions(call.position);
        message.add_uses(call.entry);
    }
    return message;
}

} // namespace opr::runner
