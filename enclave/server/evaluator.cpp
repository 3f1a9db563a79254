#include "server/evaluator.hpp"

#include <algorithm>

#include "log/plain_calls.hpp"
#include "server/label_syntax.hpp"

namespace opr {
namespace {

// Enough for a query's constants and intermediate results, and few enough to stay in the CPU's cache.
constexpr size_t kRecentValues = 512;
// This bounds the memory of a connection that combines ever new columns.
constexpr size_t kKeptEncrypters = 4096;
// Any small odd number spreads the routes over their table.
constexpr uint64_t kRouteMultiplier = 37;

} // namespace

Evaluator::Evaluator(const Pack &pack, const Key &key)
    : pack_(pack), keyring_(key), hash_(key.keyed_hash("sql")), recent_(kRecentValues) {
    for (const opr_signature &op : pack.operators())
        if (names_.emplace_back(op.name).size() > kLongestName)
            throw BadInput("an operator's name is longer than 255 bytes");
}

// A recent value is not checked again, so those of the earlier scope must go.
void Evaluator::limit_to(Scope scope) {
    scope_ = std::move(scope);
    recent_.assign(kRecentValues, {});
}

std::optional<uint32_t> Evaluator::find(View name) const {
    return name == kHashBuiltin ? static_cast<uint32_t>(pack_.operators().size()) : pack_.find(name);
}

size_t Evaluator::arity(uint64_t op) const {
    if (op > pack_.operators().size()) throw BadInput("the pack has no such operator");
    return op == pack_.operators().size() ? 1 : pack_.operators()[op].arity;
}

const Evaluation &Evaluator::call(uint32_t op, std::span<const View> arguments) {
    if (arguments.size() != arity(op)) throw BadInput("a call has the wrong number of arguments");
    open(arguments);
    if (op == pack_.operators().size()) {
        begin(kHashBuiltin, op, OPR_BOOL);
        evaluation_.outcome = {};
        evaluation_.hash = hash(opened_[0].type, opened_[0].plain);
        return end(OPR_BOOL, {});
    }
    const opr_signature &signature = pack_.operators()[op];
    View plain[OPR_MAX_ARGUMENTS];
    for (size_t i = 0; i < arity_; i++) {
        if (opened_[i].type != signature.arguments[i])
            throw BadInput(Bytes("an argument of ") + signature.name + " is of the wrong type");
        plain[i] = opened_[i].plain;
    }
    auto result = static_cast<Type>(signature.result);
    begin(names_[op], op, result);
    Trace trace = pack_.call(op, {plain, arity_});
    evaluation_.outcome = trace.outcome;
    evaluation_.hash = 0;
    return end(result, trace.result);
}

const Evaluation &Evaluator::count(View total, int64_t values) {
    open({&total, 1});
    begin(kCountBuiltin, number_of(kCountBuiltin), OPR_INT8);
    // The count is no secret, and a replay needs it: an average over one sum has that sum as its total.
    evaluation_.outcome = {};
    evaluation_.hash = static_cast<uint32_t>(values);
    return end(OPR_INT8, from_rank(OPR_INT8, values));
}

const Evaluation &Evaluator::encrypt(Type type, View label, View plain, uint32_t word) {
    if (!is_valid(type, plain)) throw BadInput("a plain value is not of its type");
    scope_.require(label);
    // No key of a computed value's encrypter begins with a zero byte, which is no type's code.
    sources_.assign({'\0', static_cast<char>(type)}).append(label);
    if (!encrypters_.contains(sources_)) {
        if (!is_label(label)) throw BadInput("a plain value's label is not valid");
        make_room_for_encrypter();
    }
    encrypter_ = &encrypters_.try_emplace(sources_, keyring_, type, label).first->second;
    open({});
    journal(kEncryptBuiltin, number_of(kEncryptBuiltin), type);
    evaluation_.outcome = {};
    evaluation_.hash = word;
    return end(type, plain);
}

void Evaluator::note(View builtin, View ciphertext, uint32_t word) {
    open({&ciphertext, 1});
    begin(builtin, number_of(builtin), OPR_BOOL);
    evaluation_.outcome = {};
    evaluation_.hash = word;
    end(OPR_BOOL, {});
}

// The journal tells operators apart by their numbers. The built-ins come after the pack's.
uint32_t Evaluator::number_of(View builtin) const {
    static constexpr std::array builtins = {kHashBuiltin, kCountBuiltin, kEncryptBuiltin, kDigestBuiltin,
                                            kClockBuiltin};
    return static_cast<uint32_t>(names_.size() + (std::ranges::find(builtins, builtin) - builtins.begin()));
}

// Nothing is remembered before the call ends, since that could push out another argument's plaintext.
void Evaluator::open(std::span<const View> arguments) {
    arity_ = arguments.size();
    for (size_t i = 0; i < arity_; i++) {
        View bytes = arguments[i];
        Recent *recent = bytes.size() < kTagSize ? nullptr : &recent_[tag_hash(bytes) % kRecentValues];
        if (recent && View(recent->bytes, recent->size) == bytes) {
            operands_[i] = {bytes, recent->key, recent->serial};
            opened_[i] = {
                static_cast<Type>(recent->type), {recent->bytes + recent->size, recent->plain_size}, recent};
            continue;
        }
        Ciphertext value = Ciphertext::parse(bytes);
        scope_.require(value.stream.label);
        if (recorder_) recorder_->expect(bytes);
        StreamKey &key = keyring_.key_of(value.stream);
        char *plain = room_in(plain_[i], value.plain_size());
        operands_[i] = {bytes, key.serial()};
        opened_[i] = {value.stream.type, {plain, value.plain_size()}, nullptr};
        if (!key.open(value, plain)) throw BadInput("a ciphertext was changed, or is under another key");
    }
}

void Evaluator::remember(const KnownCiphertext &value, Type type, View plain) {
    Recent &recent = recent_[tag_hash(value.bytes) % kRecentValues];
    if (value.bytes.size() + plain.size() > sizeof recent.bytes) return;
    recent.key = value.key;
    recent.serial = value.serial;
    recent.type = type;
    recent.size = static_cast<uint8_t>(value.bytes.size());
    recent.plain_size = static_cast<uint8_t>(plain.size());
    Area{recent.bytes}.raw(value.bytes).raw(plain);
}

void Evaluator::begin(View name, uint32_t number, Type result) {
    encrypter_ = is_plain_result(result) ? nullptr : &encrypter_for(result);
    journal(name, number, result);
}

void Evaluator::journal(View name, uint32_t number, Type result) {
    if (!recorder_) return;
    // Journal first: the operator may not return.
    recorder_->begin(name, number, {operands_, arity_},
                     kLargestCiphertext -
                         (varies_in_length(result) ? 0 : kLargestText - encoded_size(result)));
    for (size_t i = 0; i < arity_; i++)
        if (opened_[i].recent) opened_[i].recent->serial = operands_[i].serial;
}

const Evaluation &Evaluator::end(Type type, View plain) {
    for (size_t i = 0; i < arity_; i++)
        if (!opened_[i].recent) remember(operands_[i], opened_[i].type, opened_[i].plain);
    bool encrypts = encrypter_ && evaluation_.outcome.has_result();
    KnownCiphertext result;
    if (encrypts) {
        result.bytes = encrypter_->encrypt(plain, results_[turn_ ^= 1]);
        result.key = encrypter_->serial();
    }
    if (recorder_) recorder_->answer(evaluation_.outcome, evaluation_.hash, encrypts ? &result : nullptr);
    if (encrypts) remember(result, type, plain);
    evaluation_.result = result.bytes;
    return evaluation_;
}

Encrypter &Evaluator::encrypter_for(Type type) {
    uint64_t mixed = type;
    for (size_t i = 0; i < arity_; i++) mixed = mixed * kRouteMultiplier + operands_[i].key;
    Route &route = routes_[mixed % routes_.size()];
    bool same = route.encrypter && route.type == type && route.arity == arity_;
    for (size_t i = 0; i < arity_; i++) same = same && route.keys[i] == operands_[i].key;
    if (same) return *route.encrypter;
    route = {type, arity_, &encrypter_by_labels(type), {}};
    for (size_t i = 0; i < arity_; i++) route.keys[i] = operands_[i].key;
    return *route.encrypter;
}

Encrypter &Evaluator::encrypter_by_labels(Type type) {
    View labels[OPR_MAX_ARGUMENTS];
    sources_.assign(1, static_cast<char>(type));
    for (size_t i = 0; i < arity_; i++)
        Writer(sources_).bytes(labels[i] = Ciphertext::parse(operands_[i].bytes).stream.label);
    if (auto at = encrypters_.find(sources_); at != encrypters_.end()) return at->second;
    make_room_for_encrypter();
    return encrypters_.try_emplace(sources_, keyring_, type, computed_label({labels, arity_})).first->second;
}

void Evaluator::make_room_for_encrypter() {
    if (encrypters_.size() < kKeptEncrypters) return;
    encrypters_.clear();
    routes_ = {};
}

// Values that SQL calls equal must hash alike: 1.0 and 1.00, 0.0 and -0.0, all NaNs.
uint32_t Evaluator::hash(Type type, View plain) const {
    char canonical[sizeof(Wide) + 1];
    if (!is_bytes(type)) {
        Wide rank = rank_of(type, plain);
        uint8_t scale = scale_of(type, plain);
        for (; scale > 0 && rank % 10 == 0; scale--) rank /= 10;
        if (is_float(type) && rank == -1) rank = 0;
        plain = Area{canonical}.fixed(rank).byte(scale).view();
    }
    return Reader(hash_(plain).view()).fixed<uint32_t>();
}

} // namespace opr
