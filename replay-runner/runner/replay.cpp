#include "runner/replay.hpp"

#include "common/digest.hpp"
#include "common/noticed.hpp"
#include "operator.h"
#include "runner/json.hpp"

namespace opr::runner {
namespace {

// Whether another build of the recorded sources has a fault that the recorded build may not have checked for.
bool notices_more(const Behaviour &now, const Behaviour &recorded, const Pack &pack,
                  const anonymized::PackName &name) {
    return !recorded.outcome.fault && without_noticed_fault(now.outcome) != now.outcome &&
           pack.digest() == name.digest && pack.build() != name.build;
}

// Sites and paths mean the same only within one build.
bool repeats(const Behaviour &now, const Behaviour &recorded, const Pack &pack,
             const anonymized::PackName &name) {
    if (notices_more(now, recorded, pack, name)) {
        Behaviour unchecked = now;
        unchecked.outcome = without_noticed_fault(now.outcome);
        return !disagree(unchecked, recorded);
    }
    if (disagree(now, recorded)) return false;
    return pack.build() != name.build || (now.outcome == recorded.outcome && now.path == recorded.path);
}

bool fails(const Behaviour &behaviour, const std::optional<Behaviour> &reference) {
    return behaviour.outcome.fault ||
           (reference && !reference->outcome.fault && disagree(behaviour, *reference));
}

template <class Append> void append_list(Bytes &out, View key, const Entry &entry, Append append) {
    out.append(", \"").append(key).append("\": [");
    for (const anonymized::Argument &argument : entry.arguments) {
        if (&argument != entry.arguments.data()) out += ", ";
        append(argument);
    }
    out += ']';
}

// A sanitizer ends the process at a leak, before there is a result.
bool has_valid_result(const Behaviour &behaviour) {
    return behaviour.shows_result() && is_valid(behaviour.type, behaviour.result);
}

void append_ending(Bytes &out, const Behaviour &behaviour) {
    out.append("\"outcome\": \"").append(outcome_name(behaviour.outcome)) += '"';
    if (has_valid_result(behaviour))
        json::append_value(out += ", \"result\": ", behaviour.type, behaviour.result);
}

void append_expected(Bytes &out, const Entry &entry) {
    const anonymized::Expected &expected = *entry.diagnosis->expected;
    if (expected.status == OP_OK)
        json::append_value(out, entry.recorded.type, expected.result);
    else
        out.append("{\"status\": \"").append(status_name(expected.status)).append("\"}");
}

// Call this after append_ending. It adds a null result where that left none, so every failure has the key.
void append_diagnosis(Bytes &out, const Entry &entry, const Behaviour &now) {
    const anonymized::Diagnosis &diagnosis = *entry.diagnosis;
    if (!has_valid_result(now)) out += ", \"result\": null";
    if (diagnosis.expected) append_expected(out += ", \"expected\": ", entry);
    json::append_string(out += ", \"symptom\": ", diagnosis.symptom_name(entry.recorded));
    json::append_string(out += ", \"level\": ", level_name(diagnosis.level));
    out += ", \"statements\": [";
    View separator;
    for (View statement : diagnosis.statements()) {
        json::append_string(out += separator, statement);
        separator = ", ";
    }
    out += ']';
}

void append_behaviour(Bytes &out, const Behaviour &behaviour, const Sites &sites) {
    append_ending(out, behaviour);
    if (behaviour.outcome.site < sites.size())
        json::append_string(out += ", \"site\": ", sites[behaviour.outcome.site]);
    if (behaviour.leaked) json::append_number(out += ", \"leaked\": ", behaviour.leaked);
    out += ", \"path\": \"" + path_name(behaviour.path) + "\", \"decisions\": ";
    json::append_number(out, behaviour.decisions);
}

void append_other(Bytes &out, View key, const Behaviour &behaviour) {
    append_behaviour(out.append(", \"").append(key).append("\": {"), behaviour, {});
    out += '}';
}

} // namespace

std::string path_name(uint64_t digest) {
    Bytes bytes;
    Writer(bytes).fixed(__builtin_bswap64(digest));
    return to_hex(bytes);
}

bool disagree(const Behaviour &one, const Behaviour &other) {
    if (one.outcome.has_result() && other.outcome.has_result() && one.type != other.type) return true;
    if (one.result_left_out || other.result_left_out)
        return one.outcome.status != other.outcome.status || one.outcome.fault != other.outcome.fault ||
               one.outcome.plain != other.outcome.plain;
    return opr::disagree(one.type, {{}, one.outcome, one.result}, {{}, other.outcome, other.result});
}

bool failed(const Entry &entry) {
    return entry.diagnosis || entry.recorded.outcome.fault ||
           (entry.disagree && !entry.reference->outcome.fault);
}

Bytes Row::describe(const Sites &sites, bool detailed) const {
    Bytes out = ", \"op\": ";
    json::append_string(out, entry->op);
    append_list(out, "args", *entry, [&](auto &each) { json::append_value(out, each.type, each.value); });
    if (!detailed && entry->diagnosis) {
        append_ending(out += ", ", now.behaviour);
        append_diagnosis(out, *entry, now.behaviour);
        return out;
    }
    if (!detailed) return out.append(", \"outcome\": \"").append(outcome_name(now.behaviour.outcome)) += '"';

    if (verdict == Verdict::Missing)
        out += ", \"outcome\": null";
    else
        append_behaviour(out += ", ", now.behaviour, sites);
    if (entry->diagnosis) append_diagnosis(out, *entry, now.behaviour);
    if (!now.detail.empty()) json::append_string(out += ", \"detail\": ", now.detail);
    if (!now.report.empty()) json::append_string(out += ", \"report\": ", now.report);
    if (reference) {
        append_other(out, "reference", *reference);
        out += disagrees() ? ", \"disagree\": true" : ", \"disagree\": false";
    }
    if (verdict == Verdict::NotRun) {
        append_list(out, "columns", *entry, [&](auto &each) { json::append_string(out, each.column); });
        append_list(out, "rules", *entry, [&](auto &each) { json::append_string(out, each.rule); });
        return out;
    }
    out.append(", \"verdict\": \"").append(kVerdictNames[static_cast<size_t>(verdict)]) += '"';
    if (!as_recorded) append_other(out, "recorded", entry->recorded);
    return out;
}

Replayer::Replayer(anonymized::Header header, const std::string &pack, const std::string &reference,
                   bool sanitized)
    : header_(std::move(header)), pack_(pack), sanitized_(sanitized) {
    if (!reference.empty()) reference_.emplace(reference);
}

std::vector<Row> Replayer::replay(std::span<const Entry *const> entries) const {
    std::vector<std::optional<Execution>> ran = run_isolated(pack_, entries, sanitized_), by_reference;
    if (reference_) by_reference = run_isolated(*reference_, entries, false);
    std::vector<Row> rows;
    rows.reserve(entries.size());
    for (size_t i = 0; i < entries.size(); i++) {
        if (!ran[i]) {
            rows.push_back({entries[i], {}, {}, Verdict::Missing, false});
            continue;
        }
        bool reference_ran = reference_ && by_reference[i];
        rows.push_back({entries[i], std::move(*ran[i]),
                        reference_ran ? by_reference[i]->behaviour : entries[i]->reference});
        judge(rows.back(), reference_ran);
    }
    return rows;
}

void Replayer::judge(Row &row, bool reference_ran) const {
    const Behaviour &now = row.now.behaviour, &recorded = row.entry->recorded;
    // Sanitizers have names of their own for faults, so any of them stands for the recorded one.
    row.as_recorded = sanitized_ && now.outcome.fault ? recorded.outcome.fault != OPR_NO_FAULT
                                                      : repeats(now, recorded, pack_, header_.pack);
    bool reference_diverged =
        reference_ran && row.entry->reference && header_.reference &&
        reference_->digest() == header_.reference->digest &&
        !repeats(*row.reference, *row.entry->reference, *reference_, *header_.reference);
    if (reference_diverged) row.now.detail = "the reference does not behave as recorded";

    // A result that the log leaves out is known to have been wrong only by its entry's word, and to be right
    // now only if the reference has run.
    bool known_wrong = reference_ran && recorded.result_left_out && failed(*row.entry);
    bool was_failing = known_wrong || fails(recorded, row.reference);
    bool failing = fails(now, row.reference);
    if (const auto &diagnosis = row.entry->diagnosis) {
        was_failing = true;
        // The stored result is the word of the owner's oracle, so a reference counts only where there is
        // none.
        failing = !diagnosis->is_mended_by(now, recorded) || (failing && !diagnosis->expected);
    }
    if (reference_diverged) {
        row.as_recorded = false;
        row.verdict = Verdict::Diverged;
    } else if (pack_.digest() == header_.pack.digest) {
        row.verdict = row.as_recorded ? Verdict::AsRecorded : Verdict::Diverged;
    } else if (was_failing) {
        row.as_recorded &= failing;
        row.verdict = failing ? Verdict::StillFailing : Verdict::Fixed;
    } else {
        row.verdict = failing           ? Verdict::NewlyFailing
                      : row.as_recorded ? Verdict::AsRecorded
                                        : Verdict::Changed;
    }
}

} // namespace opr::runner
