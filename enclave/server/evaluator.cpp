#include "server/evaluator.hpp"

namespace opr {
namespace {

constexpr size_t kRecentValues = 512, kKeptEncrypters = 4096;

} // namespace

Evaluator::Evaluator(const Pack &pack, const Key &key)
    : pack_(pack), keyring_(key), hash_(key.keyed_hash("sql")), recent_(kRecentValues) {
    for (const opr_signature &op : pack.operators())
        if (names_.emplace_back(op.name).size() > kLongestName)
            throw BadInput("an operator's name is longer than 255 bytes");
}

std::optional<uint32_t> Evaluator::find(View name) const {
    return name == kHashBuiltin ? static_cast<uint32_t>(pack_.operators().size()) : pack_.find(name);
}

size_t Evaluator::arity(uint64_t op) const {
    if (op > pack_.operators().size()) throw BadInput("the pack has no such operator");
    return op == pack_.operators().size() ? 1 : pack_.operators()[op].arity;
}

Answer Evaluator::call(uint32_t op, std::span<const View> arguments) {
    if (arguments.size() != arity(op)) throw BadInput("a call has the wrong number of arguments");
    const opr_signature *signature = op < pack_.operators().size() ? &pack_.operators()[op] : nullptr;
    View plain[OPR_MAX_ARGUMENTS];
    for (size_t i = 0; i < arguments.size(); i++) {
        arguments_[i] = Ciphertext::parse(arguments[i]);
        if (signature && arguments_[i].stream.type != signature->arguments[i])
            throw BadInput(Bytes("an argument of ") + signature->name + " is of the wrong type");
        plain[i] = decrypt(arguments[i], arguments_[i], plain_[i]);
    }
    if (!signature) {
        begin(kHashBuiltin, op, arguments, OPR_BOOL);
        return end({{}, hash(arguments_[0].stream.type, plain[0]), {}});
    }
    begin(names_[op], op, arguments, static_cast<Type>(signature->result));
    Trace trace = pack_.call(op, {plain, arguments.size()});
    return end({trace.outcome, 0, encrypter_ && trace.outcome.has_result() ? encrypt(trace.result) : View()});
}

Answer Evaluator::count(View total, int64_t values) {
    arguments_[0] = Ciphertext::parse(total);
    decrypt(total, arguments_[0], plain_[0]);
    begin(kCountBuiltin, static_cast<uint32_t>(names_.size()) + 1, {&total, 1}, OPR_INT8);
    // The count is no secret, and a replay needs it: an average over one sum has that sum as its total.
    return end({{}, static_cast<uint32_t>(values), encrypt(from_rank(OPR_INT8, values))});
}

void Evaluator::begin(View name, uint32_t number, std::span<const View> arguments, Type result) {
    encrypter_ = is_plain_result(result) ? nullptr : &encrypter_for(result, arguments.size());
    if (!recorder_) return;
    // Journal first: the operator may not return.
    recorder_->begin(name, number, arguments,
                     kLargestCiphertext - (result == OPR_TEXT ? 0 : kLargestText - encoded_size(result)));
}

View Evaluator::encrypt(View plain) {
    Bytes &bytes = results_[turn_ ^= 1];
    Ciphertext value = encrypter_->encrypt(plain, bytes);
    remember(bytes, value, plain);
    return bytes;
}

Answer Evaluator::end(const Answer &answer) {
    if (recorder_) recorder_->answer(answer.outcome, answer.hash, answer.result);
    return answer;
}

View Evaluator::decrypt(View bytes, const Ciphertext &value, Bytes &plain) {
    const Recent &recent = recent_[value.hash() % kRecentValues];
    if (View(recent.bytes, recent.size) == bytes)
        return plain.assign(recent.bytes + recent.size, value.plain_size());
    if (!keyring_.decrypt(value, plain)) throw BadInput("a ciphertext was changed, or is under another key");
    remember(bytes, value, plain);
    return plain;
}

void Evaluator::remember(View bytes, const Ciphertext &value, View plain) {
    Recent &recent = recent_[value.hash() % kRecentValues];
    if (bytes.size() + plain.size() > sizeof recent.bytes) return;
    recent.size = static_cast<uint16_t>(bytes.size());
    Area{recent.bytes}.raw(bytes).raw(plain);
}

Encrypter &Evaluator::encrypter_for(Type type, size_t arity) {
    std::span arguments(arguments_, arity);
    sources_.assign(1, static_cast<char>(type));
    for (const Ciphertext &argument : arguments) Writer(sources_).bytes(argument.stream.label);
    if (auto at = encrypters_.find(sources_); at != encrypters_.end()) return at->second;
    if (encrypters_.size() >= kKeptEncrypters) encrypters_.clear();
    std::vector<View> labels;
    for (const Ciphertext &argument : arguments) labels.push_back(argument.stream.label);
    return encrypters_.try_emplace(sources_, keyring_, type, computed_label(labels)).first->second;
}

// Values that SQL calls equal must hash alike: 1.0 and 1.00, 0.0 and -0.0, all NaNs.
uint32_t Evaluator::hash(Type type, View plain) const {
    char canonical[sizeof(Wide) + 1];
    if (type != OPR_TEXT) {
        Wide rank = rank_of(type, plain);
        uint8_t scale = scale_of(type, plain);
        for (; scale > 0 && rank % 10 == 0; scale--) rank /= 10;
        if (is_float(type) && rank == -1) rank = 0;
        plain = Area{canonical}.fixed(rank).byte(scale).view();
    }
    return Reader(hash_(plain).view()).fixed<uint32_t>();
}

} // namespace opr
