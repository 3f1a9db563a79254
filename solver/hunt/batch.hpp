// Gathers calls of one operator for an oracle, and reads its opinions on them.
#pragma once

#include <functional>

#include "hunt/symptom.hpp"
#include "opreplay_runtime/messages/oracle.pb.h"

namespace opr {

using AskOracle = std::function<messages::Opinions(const messages::Batch &)>;

class BatchBuilder {
public:
    explicit BatchBuilder(const opr_signature &signature);

    // The arguments are Views or Bytes.
    template <class Value> void add(std::span<const Value> arguments) {
        batch_.set_calls(batch_.calls() + 1);
        for (size_t at = 0; at < arguments.size(); at++) {
            columns_[at].encoded->append(arguments[at]);
            if (columns_[at].sizes)
                Writer(*columns_[at].sizes).fixed(static_cast<uint32_t>(arguments[at].size()));
        }
    }
    const messages::Batch &batch() const { return batch_; }
    messages::Batch take() && { return std::move(batch_); }

    BatchBuilder(const BatchBuilder &) = delete;
    BatchBuilder &operator=(const BatchBuilder &) = delete;

private:
    // These point into `batch_`.
    struct ColumnBytes {
        Bytes *encoded, *sizes;
    };

    messages::Batch batch_;
    std::vector<ColumnBytes> columns_;
};

// Gives the opinions in the order of the batch. Throws BadInput if they do not fit it.
class OpinionReader {
public:
    OpinionReader(const messages::Opinions &opinions, Type result);

    // Empty if the oracle has none on this call.
    std::optional<Opinion> next() {
        uint8_t status = statuses_.byte();
        failed_ += status == messages::ORACLE_FAILED;
        if (status == messages::ORACLE_FAILED || status == messages::NO_OPINION) return std::nullopt;
        if (status != 0) return Opinion{status, {}};
        return Opinion{status, results_.raw(size_ ? size_ : sizes_.fixed<uint32_t>())};
    }
    // On how many calls so far the oracle has failed.
    uint64_t failed() const { return failed_; }

private:
    Reader statuses_, results_, sizes_;
    size_t size_;
    uint64_t failed_ = 0;
};

} // namespace opr
