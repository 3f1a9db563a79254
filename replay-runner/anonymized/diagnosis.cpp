#include "anonymized/diagnosis.hpp"

#include "anonymized/entry.hpp"
#include "operator.h"

namespace opr::anonymized {
namespace {

constexpr size_t kMostStatements = 1 << 16;

bool gives(const Behaviour &behaviour, Type type, const Expected &expected) {
    if (behaviour.outcome.status != expected.status) return false;
    if (expected.status != OP_OK) return true;
    return behaviour.type == type &&
           !disagree(type, Trace{{}, {}, behaviour.result}, Trace{{}, {}, expected.result});
}

Expected read_expected(Reader &reader, Type type) {
    Expected expected{reader.byte(), reader.bytes()};
    if (expected.status > OPR_LAST_STATUS) reader.fail("expects an unknown status");
    if (expected.status == OP_OK ? !is_valid(type, expected.result) : !expected.result.empty())
        reader.fail("expects a result that does not fit its type");
    return expected;
}

} // namespace

const char *level_name(Level level) {
    return level == Level::Symptom ? "symptom" : level == Level::Shape ? "shape" : "path";
}

std::vector<View> Diagnosis::statements() const {
    std::vector<View> list;
    for (Reader reader(packed_statements, "list of statements"); !reader.done();) {
        if (list.size() == kMostStatements) reader.fail("has more than 65,536 of them");
        list.push_back(reader.bytes());
    }
    return list;
}

const char *Diagnosis::symptom_name(const Behaviour &recorded) const {
    if (symptom == Symptom::Outcome) return outcome_name(recorded.outcome);
    return symptom == Symptom::WrongResult ? "wrong-result" : "wrong-status";
}

bool Diagnosis::is_shown_by(const Behaviour &recorded) const {
    const Outcome &outcome = recorded.outcome;
    if (symptom == Symptom::Outcome) return outcome.fault || outcome.status != OP_OK;
    if (!expected || !outcome.returned()) return false;
    if (symptom == Symptom::WrongStatus) return outcome.status != expected->status;
    return outcome.status == expected->status && !gives(recorded, recorded.type, *expected);
}

bool Diagnosis::is_mended_by(const Behaviour &now, const Behaviour &recorded) const {
    if (now.outcome.fault) return false;
    if (expected) return gives(now, recorded.type, *expected);
    return recorded.outcome.fault || now.outcome.status != recorded.outcome.status;
}

void Diagnosis::write(Writer &writer) const {
    writer.byte(static_cast<uint8_t>(symptom)).byte(static_cast<uint8_t>(level)).byte(expected.has_value());
    if (expected) writer.byte(expected->status).bytes(expected->result);
    writer.bytes(packed_statements);
}

Diagnosis Diagnosis::read(Reader &reader, const Behaviour &recorded) {
    Diagnosis read;
    read.symptom = static_cast<Symptom>(reader.below(static_cast<uint8_t>(Symptom::WrongStatus) + 1));
    read.level = static_cast<Level>(reader.below(static_cast<uint8_t>(Level::Path) + 1));
    if (reader.below(2)) read.expected = read_expected(reader, recorded.type);
    read.packed_statements = reader.bytes();
    read.statements(); // Refuses a damaged list now, while the error can name the chunk.
    if (recorded.result_left_out || !read.is_shown_by(recorded)) reader.fail("does not show its symptom");
    return read;
}

} // namespace opr::anonymized
