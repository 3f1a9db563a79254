// Turns one chunk of an authenticated log into chunks of the anonymized log, and figures for the report.
#pragma once

#include "opreplay_runtime/messages/tracer.pb.h"
#include "tracer/figures.hpp"
#include "tracer/selected_calls.hpp"
#include "tracer/value_samples.hpp"

namespace opr {

class ChunkAnonymizer {
public:
    // With `same_pack`, the log was recorded with this pack, so a call that now ends otherwise is withheld.
    ChunkAnonymizer(const Pack &pack, bool same_pack, const Selection &selection, SelectedCalls &calls,
                    CallGroups &groups, ValueSamples &samples)
        : pack_(pack), same_pack_(same_pack), selection_(selection), calls_(calls), groups_(groups),
          samples_(samples) {}

    messages::FinishedChunk anonymize(const messages::TracerRequest::Anonymize &request);
    // Only adds the chunk's values to the samples, as anonymize() does. That is for a chunk that an earlier
    // process has anonymized, since samples are never stored.
    void sample(const messages::TracerRequest::Anonymize &request);

private:
    struct GroupedCall {
        uint64_t position;
        CallGroup *group;
        uint32_t values[OPR_MAX_ARGUMENTS];
    };

    // Null if the call cannot be run, or does not end as it was recorded.
    CallGroup *trace_recorded(const Call &call);
    void group_calls(bool skip_fatal_calls, FigureCounter &figures);
    void keep(const Call &call, CallGroup &group);
    void resolve_grouped();
    void add_to_samples(const GroupedCall &call);
    void add_without_verdict(const SecretCall &call, const Outcome &recorded);
    void count(const GroupedCall &call);
    void write_calls(messages::FinishedChunk &finished, FigureCounter &figures);

    const Pack &pack_;
    const bool same_pack_;
    const Selection &selection_;
    SelectedCalls &calls_;
    CallGroups &groups_;
    ValueSamples &samples_;
    std::vector<GroupedCall> grouped_;
};

// What the anonymized log says about each call of a released group.
anonymized::Entry entry_of(const Pack &pack, const CallGroup &released);

} // namespace opr
