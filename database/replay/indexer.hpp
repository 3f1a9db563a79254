#pragma once

#include <unordered_map>

#include "log/reader.hpp"
#include "replay/mapped.hpp"

namespace opr {

// Writes a replay index (replay/index.h) into an empty folder. Its own memory holds one chunk at a time.
class Indexer {
public:
    explicit Indexer(const std::string &folder);

    // Verifies all of the log as it reads it.
    void add(const LogReader &log, const LogIndex &chain);
    // The index is of no use before this. Returns the number of calls.
    uint64_t finish();

private:
    void add_calls(Chunk &chunk);
    void add_encryption(View builtin, uint32_t word, uint64_t ciphertext, uint32_t query);
    uint32_t operator_number(View name);
    uint64_t value_offset(View ciphertext);
    void grow_value_slots();

    bool key_calls(uint32_t pass);
    opr_call_key key_of(const opr_indexed_call &call, uint32_t pass);
    bool unite(uint64_t one, uint64_t other, uint32_t pass);
    uint64_t representative(uint64_t value);

    std::string folder_;
    opr_index index_{};
    opr_index_header header_{OPR_INDEX_FORMAT, false};
    MappedFile values_, calls_, value_slots_, call_slots_;
    std::vector<Bytes> operators_;
    // By a ciphertext's offset, the first half of a digest whose second has yet to come.
    std::unordered_map<uint64_t, uint32_t> half_digests_;
    uint64_t value_count_ = 0, call_count_ = 0, query_count_ = 0;
};

} // namespace opr
