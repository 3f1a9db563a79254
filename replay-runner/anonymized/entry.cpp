#include "anonymized/entry.hpp"

#include <algorithm>
#include <cassert>

#include "operator.h"

namespace opr::anonymized {
namespace {

enum Reference : uint8_t { kNone, kAgrees, kDisagrees };
// Room for most entries, so that writing one seldom allocates twice.
constexpr size_t kUsualEntrySize = 512;

bool is_identifier(View name) {
    auto fits = [](unsigned char c) {
        return c == '_' || c == '$' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') ||
               (c >= 'A' && c <= 'Z');
    };
    return !name.empty() && std::ranges::all_of(name, fits);
}

Argument read_argument(Reader &reader) {
    Argument argument{read_type(reader), reader.bytes(), reader.bytes(), reader.bytes(), {}};
    if (!is_valid(argument.type, argument.value)) reader.fail("holds a value that does not fit its type");
    argument.marks = reader.raw(mark_count(argument));
    uint8_t all = 0;
    for (char mark : argument.marks) all |= static_cast<uint8_t>(mark);
    if (all > static_cast<uint8_t>(Mark::Masked)) reader.fail("holds an unknown mark");
    return argument;
}

} // namespace

size_t mark_count(const Argument &argument) { return is_bytes(argument.type) ? argument.value.size() : 1; }

const char *outcome_name(const Outcome &outcome) {
    return outcome.fault ? fault_name(outcome.fault) : status_name(outcome.status);
}

Behaviour Behaviour::of(Type result, const Trace &trace) {
    return {trace.outcome,
            trace.path.digest(),
            trace.path.decisions,
            trace.leaked,
            result,
            Bytes(trace.outcome.has_result() ? trace.result : View())};
}

void Behaviour::write(Writer &writer) const {
    outcome.write(writer);
    writer.fixed(path).number(decisions).number(leaked).byte(type).byte(result_left_out).bytes(result);
}

Behaviour Behaviour::read(Reader &reader) {
    Behaviour read{Outcome::read(reader), reader.fixed<uint64_t>(), reader.number(),
                   reader.number(),       read_type(reader),        {}};
    read.result_left_out = reader.below(2);
    read.result = reader.bytes();
    if (read.outcome.status > OPR_LAST_STATUS || read.outcome.fault > OPR_LAST_FAULT)
        reader.fail("names an unknown outcome");
    if (read.shows_result() ? !is_valid(read.type, read.result) : !read.result.empty())
        reader.fail("holds a result that does not fit its type");
    return read;
}

Bytes Entry::serialize() const {
    Bytes out;
    out.reserve(kUsualEntrySize);
    Writer writer(out);
    writer.bytes(op).number(arguments.size());
    for (const Argument &argument : arguments) {
        assert(argument.marks.size() == mark_count(argument));
        writer.byte(argument.type).bytes(argument.value).bytes(argument.column).bytes(argument.rule);
        writer.raw(argument.marks);
    }
    recorded.write(writer);
    writer.byte(!reference ? kNone : disagree ? kDisagrees : kAgrees);
    if (reference) reference->write(writer);
    if (diagnosis) diagnosis->write(writer);
    return out;
}

Entry Entry::parse(View serialized, Holds holds) {
    Reader reader(serialized, "stand-in");
    Entry entry;
    entry.op = reader.bytes();
    if (!is_identifier(entry.op)) reader.fail("has an operator whose name is not a C name");
    entry.arguments.resize(reader.below(OPR_MAX_ARGUMENTS + 1));
    for (Argument &argument : entry.arguments) argument = read_argument(reader);
    entry.recorded = Behaviour::read(reader);
    uint64_t reference = reader.below(kDisagrees + 1);
    if (reference != kNone) entry.reference = Behaviour::read(reader);
    entry.disagree = reference == kDisagrees;
    if (holds == Holds::Failures)
        entry.diagnosis = std::make_shared<Diagnosis>(Diagnosis::read(reader, entry.recorded));
    if (!reader.done()) reader.fail("has bytes left over");
    return entry;
}

} // namespace opr::anonymized
