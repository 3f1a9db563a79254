#include "server/evaluator.hpp"

#include <ctime>

namespace opr {
namespace {

constexpr size_t kRecentValues = 512, kKeptEncrypters = 4096;

uint64_t nanoseconds_now() {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

} // namespace

Evaluator::Evaluator(const Pack &pack, const Key &key)
    : pack_(pack), keyring_(key), hash_(key.keyed_hash("sql")), recent_(kRecentValues) {
    for (const opr_signature &op : pack.operators())
        if (View(op.name).size() > kLongestName)
            throw BadInput("an operator's name is longer than 255 bytes");
}

std::optional<uint32_t> Evaluator::find(View name) const {
    return name == kHashBuiltin ? static_cast<uint32_t>(pack_.operators().size()) : pack_.find(name);
}

size_t Evaluator::arity(uint64_t op) const {
    if (op > pack_.operators().size()) throw BadInput("the pack has no such operator");
    return op == pack_.operators().size() ? 1 : pack_.operators()[op].arity;
}

void Evaluator::set_query(View text) {
    query_ = text.size() <= kLongestQuery ? text : "/* a statement of more than 1 MiB */";
    entry_.query = {text.empty() ? 0 : Reader(sha256({text}).view()).fixed<uint64_t>() | 1, query_};
}

const Entry &Evaluator::call(uint32_t op, std::span<const View> arguments) {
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
        begin(kHashBuiltin, op, 1, OPR_BOOL);
        entry_.hash = hash(arguments_[0].stream.type, plain[0]);
        return answer();
    }
    begin(signature->name, op, arguments.size(), static_cast<Type>(signature->result));
    Trace trace = pack_.call(op, {plain, arguments.size()});
    entry_.outcome = trace.outcome;
    if (encrypter_ && trace.outcome.has_result()) give(trace.result);
    return answer();
}

const Entry &Evaluator::count(View total, int64_t values) {
    arguments_[0] = Ciphertext::parse(total);
    decrypt(total, arguments_[0], plain_[0]);
    begin(kCountBuiltin, static_cast<uint32_t>(pack_.operators().size()) + 1, 1, OPR_INT8);
    // For replay: a total does not tell its count, since an average of one sum has that sum as its total.
    entry_.hash = static_cast<uint32_t>(values);
    give(from_rank(OPR_INT8, values));
    return answer();
}

void Evaluator::begin(View name, uint32_t number, size_t arity, Type result) {
    entry_.op = name, entry_.op_number = number;
    entry_.arguments = {arguments_, arity};
    entry_.outcome = {}, entry_.hash = 0;
    entry_.result.reset();
    encrypter_ = is_plain_result(result) ? nullptr : &encrypter_for(result);
    if (!journal_) return;
    began_ = nanoseconds_now();
    entry_.time = began_ / 1000;
    // Journal first: the operator may not return.
    journal_->begin(entry_,
                    kLargestCiphertext - (result == OPR_TEXT ? 0 : kLargestText - encoded_size(result)));
}

void Evaluator::give(View plain) {
    turn_ ^= 1;
    entry_.result = encrypter_->encrypt(plain, results_[turn_]);
    remember(results_[turn_], *entry_.result, plain);
}

const Entry &Evaluator::answer() {
    if (journal_) journal_->answer(entry_);
    return entry_;
}

void Evaluator::settle() {
    if (!journal_) return;
    entry_.duration = std::max(nanoseconds_now(), began_) - began_;
    journal_->settle(entry_);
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

Encrypter &Evaluator::encrypter_for(Type type) {
    sources_.assign(1, static_cast<char>(type));
    for (const Ciphertext &argument : entry_.arguments) Writer(sources_).bytes(argument.stream.label);
    if (auto at = encrypters_.find(sources_); at != encrypters_.end()) return at->second;
    if (encrypters_.size() >= kKeptEncrypters) encrypters_.clear();
    std::vector<View> labels;
    for (const Ciphertext &argument : entry_.arguments) labels.push_back(argument.stream.label);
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
