#include "hunt/batch.hpp"

namespace opr {

BatchBuilder::BatchBuilder(const opr_signature &signature) {
    batch_.set_op(signature.name);
    for (size_t at = 0; at < signature.arity; at++) {
        messages::Values &values = *batch_.add_arguments();
        bool sizes_differ = encoded_size(static_cast<Type>(signature.arguments[at])) == 0;
        columns_.push_back({values.mutable_encoded(), sizes_differ ? values.mutable_sizes() : nullptr});
    }
}

OpinionReader::OpinionReader(const messages::Opinions &opinions, Type result)
    : statuses_(opinions.statuses(), "oracle's answer"),
      results_(opinions.results().encoded(), "oracle's answer"),
      sizes_(opinions.results().sizes(), "oracle's answer"), size_(encoded_size(result)) {}

} // namespace opr
