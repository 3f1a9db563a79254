// Runs calls that are in no log yet: one for gdb's commands, or all the stand-ins of a new log of failures.
#include "operator.h"
#include "runner/replay.hpp"
#include "runner/requests.hpp"

extern "C" void opr_debug_decision(uint32_t site, uint64_t value, uint64_t) {
    opr::runner::note_decision(site, value);
}

namespace opr::runner {
namespace {

using anonymized::Diagnosis;
using anonymized::Symptom;

// The operator and the arguments, which point into the message.
Entry call_of(const schema::Entry &message) {
    Entry entry;
    entry.op = message.op();
    for (const schema::Argument &each : message.arguments()) {
        auto type = static_cast<Type>(each.type());
        if (!is_valid(type, each.encoded()))
            throw BadInput("an argument of " + message.op() + " does not fit its type");
        entry.arguments.push_back({type, each.encoded(), each.column(), each.rule(), each.marks()});
    }
    return entry;
}

BadInput no_such_operator(const Entry &entry) {
    return BadInput("the pack has no operator " + Bytes(entry.op) + " with these argument types");
}

// The diagnosis points into the message and into `packed_statements`.
Diagnosis diagnosis_of(const schema::Diagnosis &message, Type result, Bytes &packed_statements) {
    for (const Bytes &statement : message.statements()) Writer(packed_statements).bytes(statement);
    Diagnosis diagnosis{
        Symptom::Outcome, static_cast<anonymized::Level>(message.level()), {}, packed_statements};
    if (message.symptom() == "wrong-result") diagnosis.symptom = Symptom::WrongResult;
    if (message.symptom() == "wrong-status") diagnosis.symptom = Symptom::WrongStatus;
    if (!message.has_expected()) return diagnosis;
    const schema::Diagnosis::Expected &expected = message.expected();
    if (expected.status() == OP_OK ? !is_valid(result, expected.result()) : !expected.result().empty())
        throw BadInput("an expected result does not fit its type");
    diagnosis.expected = {static_cast<uint8_t>(expected.status()), expected.result()};
    return diagnosis;
}

} // namespace

schema::TracedCall trace_call(const schema::TraceCall &request) {
    Pack pack(request.pack(), Pack::Library::Debug);
    Entry entry = call_of(request.entry());
    const Entry *entries[] = {&entry};
    std::optional<Execution> ran = run_isolated(pack, entries, false).front();
    if (!ran) throw no_such_operator(entry);
    schema::TracedCall traced;
    fill_behaviour(*traced.mutable_behaviour(), ran->behaviour);
    for (Reader decisions(ran->decisions); !decisions.done();) {
        traced.add_sites(static_cast<uint32_t>(decisions.number()));
        traced.add_values(decisions.number());
    }
    return traced;
}

schema::RecordedFailures record_failures(const schema::RecordFailures &request) {
    Pack pack(request.pack());
    schema::RecordedFailures recorded;
    anonymized::ChunkBuilder builder;
    uint64_t number = 0;
    for (const schema::Entry &message : request.entries()) {
        Entry entry = call_of(message);
        for (const anonymized::Argument &argument : entry.arguments)
            if (argument.marks.size() != mark_count(argument))
                throw BadInput("an argument of " + message.op() + " has the wrong number of marks");
        std::optional<uint32_t> op = find_operator(pack, entry);
        if (!op) throw no_such_operator(entry);
        // Each runs in a process of its own, so that none fails only because of those before it.
        const Entry *alone[] = {&entry};
        std::optional<Execution> ran = run_isolated(pack, alone, false).front();
        if (!ran) throw no_such_operator(entry);
        entry.recorded = ran->behaviour;
        // An operator that ended its process has left no result to take the type from.
        entry.recorded.type = static_cast<Type>(pack.operators()[*op].result);

        Bytes statements;
        Diagnosis diagnosis = diagnosis_of(message.diagnosis(), entry.recorded.type, statements);
        bool shown = diagnosis.is_shown_by(entry.recorded) &&
                     diagnosis.symptom_name(entry.recorded) == message.diagnosis().symptom();
        recorded.add_shows_symptom(shown);
        if (!shown) continue;
        entry.diagnosis = std::make_shared<Diagnosis>(diagnosis);
        Bytes serialized = entry.serialize();
        Entry::parse(serialized, anonymized::Holds::Failures); // Refuses now what no DBA could open later.
        builder.add_call(number++, builder.add_entry(serialized));
        if (builder.full()) recorded.add_chunks(builder.finish());
    }
    recorded.add_chunks(builder.finish());
    return recorded;
}

} // namespace opr::runner
