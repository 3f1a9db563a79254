// The tracer's requests. opreplay/anonymize/tracer.py makes them.
#pragma once

#include "anonymized/chunk.hpp"
#include "log/plaintexts.hpp"
#include "log/reader.hpp"
#include "tracer/tally.hpp"

namespace opr {

class Session {
public:
    Session(const Channel &channel, Reader settings);

    // One chunk of a log: its anonymized chunks and its tally.
    Bytes anonymize(Reader request);
    // For `rules preview`: the selected calls of a chunk in plaintext, and what becomes of plaintext calls.
    Bytes reveal(Reader request);
    Bytes preview(Reader request);

private:
    struct Traced {
        uint64_t position;
        Case *found;
        uint32_t values[OPR_MAX_ARGUMENTS];
    };

    void load_chunk(Reader &request);
    bool is_selected(const Call &call);
    const Column &column_of(uint32_t value);
    SecretCall secrets_of(uint32_t op, std::span<const uint32_t> values);
    SecretCall secrets_of(const Traced &traced) {
        return secrets_of(traced.found->op, {traced.values, traced.found->arity});
    }
    Case *trace_recorded(const Call &call, bool careful);
    void count(const Traced &traced);
    Bytes entry_of(const Case &released) const;

    const Key key_;
    const Verifier verifier_;
    const bool same_pack_; // Whether calls must behave as they were recorded.
    Answers answers_;
    const Selection selection_;
    Columns columns_;
    Cases cases_;

    std::optional<LogReader> log_;
    Chunk chunk_;
    Plaintexts plaintexts_;
    // By the chunk's own numbers.
    std::vector<std::optional<uint32_t>> operators_;
    std::vector<uint8_t> wanted_operators_;
    std::vector<const Column *> labels_;
    std::vector<Traced> traced_;
};

} // namespace opr
