// Walks through the selected calls of a log, one chunk at a time, and decrypts only what is asked for.
//
//     calls.load(place);
//     for (Call call; calls.next(call);)
//         if (std::optional<SecretCall> secrets = calls.runnable(call)) use(*secrets);
//
// Outcomes are not selected here, because the outcome that counts is known only once a call has been run.
#pragma once

#include "common/noticed.hpp"
#include "log/plaintexts.hpp"
#include "log/reader.hpp"
#include "selection/selection.hpp"
#include "tracer/secret_call.hpp"

namespace opr {

namespace messages {
class ChunkPlace;
}

class SelectedCalls {
public:
    SelectedCalls(const Key &key, const Pack &pack, const Selection &selection, Columns &columns)
        : key_(key), pack_(pack), selection_(selection), columns_(columns), plaintexts_(key) {}

    // All chunks must be of one log. Views of the earlier chunk end here.
    void load(const messages::ChunkPlace &place);
    // False after the chunk's last selected call.
    bool next(Call &call);

    const Chunk &chunk() const { return chunk_; }
    View operator_name(const Call &call) const { return chunk_.operators()[call.op]; }
    // Empty if the pack lacks the call's operator, or has it with other types.
    std::optional<SecretCall> runnable(const Call &call);
    // `op` is the pack's number for the operator, and `values` are a call's arguments.
    SecretCall secrets_of(uint32_t op, std::span<const uint32_t> values);
    // Only for arguments: a rule that does not fit a result's type is no error, so it must not be looked up.
    const RuledColumn &column_of(uint32_t value);
    View plaintext_of(uint32_t value) { return plaintexts_.of(value); }

private:
    bool is_selected(const Call &call);

    const Key &key_;
    const Pack &pack_;
    const Selection &selection_;
    Columns &columns_;

    std::optional<LogReader> log_;
    Chunk chunk_;
    Plaintexts plaintexts_;
    // These are indexed by the chunk's own numbers for operators and labels.
    std::vector<std::optional<uint32_t>> operator_in_pack_;
    std::vector<uint8_t> operator_is_selected_;
    std::vector<const RuledColumn *> column_of_label_;
};

// Whether a recorded call ended the enclave's process, and so may end any other that runs it.
inline bool was_fatal(const Outcome &recorded) {
    return !recorded.returned() && recorded.site == OPR_NO_SITE;
}

// Another build of the same sources may number its sites otherwise, and may notice more.
inline bool ends_as_recorded(const Outcome &now, const Outcome &recorded) {
    return now.status == recorded.status && now.plain == recorded.plain &&
           without_noticed_fault(now).fault == without_noticed_fault(recorded).fault;
}

} // namespace opr
