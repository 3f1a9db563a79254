// Finds the failing calls of one chunk, and sorts them by symptom.
//
// A fault or a counted status is read from the recorded outcome, so with no oracle only failing calls are
// decrypted. The calls of an operator that an oracle knows are gathered into a batch, for Python to have
// judged, unless they have a fault other than a leak.
#pragma once

#include <deque>
#include <map>

#include "hunt/batch.hpp"
#include "opreplay_runtime/messages/scan.pb.h"
#include "scanner/endings.hpp"

namespace opr {

class ChunkScanner {
public:
    ChunkScanner(const messages::ScannerSetup &setup, const Pack &pack, SelectedCalls &calls,
                 Endings &endings);

    // Returns the batches that must be judged before finish().
    messages::ScannerReply::Batches start(const messages::ScannerRequest::Scan &request);
    messages::ScannedChunk finish(const messages::ScannerRequest::Judgements &judgements);

private:
    // What is kept of a call until it is known whether it failed.
    struct SeenCall {
        uint32_t number; // Among the chunk's selected calls.
        uint32_t query;
        uint32_t values[OPR_MAX_ARGUMENTS];
        Outcome outcome;
        uint32_t result_size;
    };
    struct OperatorCalls {
        const opr_signature *signature = nullptr; // Null if the pack lacks the operator.
        uint64_t calls = 0, judged = 0, not_run = 0;
        std::optional<BatchBuilder> batch; // Set if an oracle knows the operator.
        std::vector<SeenCall> waiting;
        Bytes results; // Of the waiting calls, one after another.
    };
    struct SymptomCalls {
        uint64_t calls = 0;
        Bytes which;
        std::map<uint32_t, uint64_t> calls_by_query;
        std::set<std::array<uint32_t, OPR_MAX_ARGUMENTS>> label_numbers;
    };

    void look_at(const Call &call, uint32_t number, bool skip_fatal_calls);
    void judge(uint32_t op, const messages::Opinions &opinions);
    Symptom in_this_build(uint32_t op, Symptom recorded, const SeenCall &call);
    void note(uint32_t op, const Symptom &symptom, const SeenCall &call);
    void describe(uint32_t op, const SymptomCalls &calls, messages::SymptomInChunk &message) const;

    const Pack &pack_;
    SelectedCalls &calls_;
    Endings &endings_;
    CountedStatuses counted_;
    std::set<std::string, std::less<>> judged_operators_;
    // Both are by the chunk's own numbers for its operators.
    std::deque<OperatorCalls> operators_;
    std::map<std::pair<uint32_t, Symptom>, SymptomCalls> symptoms_;
};

} // namespace opr
