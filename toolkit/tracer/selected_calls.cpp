#include "tracer/selected_calls.hpp"

#include "opreplay_runtime/messages/tracer.pb.h"

namespace opr {

void SelectedCalls::load(const messages::ChunkPlace &place) {
    if (!log_) log_.emplace(place.log()).require_key(key_);
    log_->read(place.offset(), Reader(place.digest()).fixed<Digest>(), chunk_);
    plaintexts_.start(chunk_);
    operator_in_pack_.clear();
    operator_is_selected_.clear();
    for (View name : chunk_.operators()) {
        operator_in_pack_.push_back(pack_.find(name));
        operator_is_selected_.push_back(!is_builtin(name) && selection_.has_operator(name));
    }
    column_of_label_.assign(chunk_.labels().size(), nullptr);
}

bool SelectedCalls::next(Call &call) {
    while (chunk_.next(call))
        if (is_selected(call)) return true;
    return false;
}

bool SelectedCalls::is_selected(const Call &call) {
    return operator_is_selected_[call.op] && selection_.has_position(call.position) &&
           selection_.has_time(call.time) &&
           selection_.has_query(call.query == kNone ? 0 : chunk_.queries()[call.query].id) &&
           selection_.has_columns(call.arguments(),
                                  [&](uint32_t value) { return column_of(value).selected; });
}

const RuledColumn &SelectedCalls::column_of(uint32_t value) {
    uint32_t number = chunk_.label_number(value);
    if (!column_of_label_[number])
        column_of_label_[number] =
            &columns_.find(chunk_.labels()[number].type, chunk_.labels()[number].label);
    return *column_of_label_[number];
}

SecretCall SelectedCalls::secrets_of(uint32_t op, std::span<const uint32_t> values) {
    SecretCall call{op, static_cast<uint8_t>(values.size()), {}, {}};
    for (size_t i = 0; i < values.size(); i++) {
        call.columns[i] = &column_of(values[i]);
        call.values[i] = plaintexts_.of(values[i]);
    }
    return call;
}

std::optional<SecretCall> SelectedCalls::runnable(const Call &call) {
    std::optional<uint32_t> op = operator_in_pack_[call.op];
    if (!op) return std::nullopt;
    SecretCall secrets = secrets_of(*op, call.arguments());
    if (!secrets.fits(pack_.operators()[*op])) return std::nullopt;
    return secrets;
}

} // namespace opr
