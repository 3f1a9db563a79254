// What the encoder and the decoder of a chunk agree on. docs/formats.md has the layout.
#pragma once

#include "crypto/ciphertext.hpp"

namespace opr {

// A chunk is sealed when it reaches one of these, so it can pass each by one call.
constexpr uint32_t kChunkCalls = 1 << 15, kChunkValues = 1 << 16;
constexpr size_t kChunkSealed = 8 << 20, kChunkTables = 2 << 20;

constexpr size_t kLongestQuery = 1 << 20, kLongestName = 255;
constexpr size_t kValuesInCall = OPR_MAX_ARGUMENTS + 1;
constexpr size_t kLargestRecord = 64 + 16 * kValuesInCall;
constexpr size_t kLargestRecords = kChunkCalls * kLargestRecord;
constexpr size_t kLargestTables = kChunkTables + 2 * kLongestQuery;

enum Definition : uint8_t { kOperatorDefinition = 'o', kQueryDefinition = 'q', kStreamDefinition = 's' };

// A record's form. Below kFullOutcome, it is the plaintext result plus one, of a call that went well.
enum RecordForm : uint8_t { kFullOutcome = 3, kHasResult = 4, kHasHash = 8, kNewQuery = 16 };

constexpr uint64_t kDurationStep = 100;

// Appends one zstd frame.
void compress(View data, Bytes &out);
// Replaces `out`. Throws BadInput if the frame is damaged or would give more than `limit` bytes.
void decompress(View frame, size_t limit, Bytes &out);

} // namespace opr
