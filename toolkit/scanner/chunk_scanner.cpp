#include "scanner/chunk_scanner.hpp"

namespace opr {

ChunkScanner::ChunkScanner(const messages::ScannerSetup &setup, const Pack &pack, SelectedCalls &calls,
                           Endings &endings)
    : pack_(pack), calls_(calls), endings_(endings),
      judged_operators_(setup.judged_operators().begin(), setup.judged_operators().end()) {
    for (uint32_t status : setup.counted_statuses()) counted_.set(status);
}

messages::ScannerReply::Batches ChunkScanner::start(const messages::ScannerRequest::Scan &request) {
    calls_.load(request.chunk());
    symptoms_.clear();
    operators_.clear();
    for (View name : calls_.chunk().operators()) {
        OperatorCalls &op = operators_.emplace_back();
        if (std::optional<uint32_t> found = pack_.find(name)) op.signature = &pack_.operators()[*found];
        if (op.signature && judged_operators_.contains(name)) op.batch.emplace(*op.signature);
    }
    uint32_t number = 0;
    for (Call call; calls_.next(call); number++) look_at(call, number, request.skip_fatal_calls());

    messages::ScannerReply::Batches batches;
    for (OperatorCalls &op : operators_)
        if (!op.waiting.empty()) *batches.add_batches() = std::move(*op.batch).take();
    return batches;
}

void ChunkScanner::look_at(const Call &call, uint32_t number, bool skip_fatal_calls) {
    OperatorCalls &op = operators_[call.op];
    op.calls++;
    bool outcome_stands = endings_.are_recorded() || (skip_fatal_calls && was_fatal(call.outcome));
    bool needs_secrets = !outcome_stands || (op.batch && can_be_judged(call.outcome));
    if (!needs_secrets && call.outcome.status == 0 && !call.outcome.fault) return;

    std::optional<SecretCall> secrets = needs_secrets ? calls_.runnable(call) : std::nullopt;
    if (!op.signature || (needs_secrets && !secrets)) {
        op.not_run++;
        return;
    }
    Ending ending = secrets ? endings_.of(call, *secrets) : Ending{call.outcome, {}};
    SeenCall seen{number, call.query, {}, ending.outcome, static_cast<uint32_t>(ending.result.size())};
    std::copy_n(call.values, OPR_MAX_ARGUMENTS, seen.values);
    if (op.batch && can_be_judged(ending.outcome)) {
        op.batch->add(secrets->arguments());
        op.waiting.push_back(seen);
        op.results.append(ending.result);
    } else if (std::optional<Symptom> symptom = symptom_of(ending.outcome, counted_)) {
        note(call.op, in_this_build(call.op, *symptom, seen), seen);
    }
}

void ChunkScanner::judge(uint32_t number, const messages::Opinions &opinions) {
    OperatorCalls &op = operators_[number];
    auto type = static_cast<Type>(op.signature->result);
    OpinionReader reader(opinions, type);
    Reader results(op.results);
    for (const SeenCall &call : op.waiting) {
        View result = results.raw(call.result_size);
        std::optional<Symptom> symptom;
        std::optional<Opinion> opinion = reader.next();
        if (opinion) symptom = disagreement(type, call.outcome, result, *opinion);
        if (!symptom) symptom = symptom_of(call.outcome, counted_);
        if (symptom) symptom = in_this_build(number, *symptom, call);
        if (symptom) note(number, *symptom, call);
        if (opinion && !(symptom && symptom->kind == Symptom::Kind::Fault)) op.judged++;
    }
}

// The log may come from another build of the same sources, which numbered its sites otherwise and had fewer
// checks. The search runs this build, so a failing call is run again to see which fault it has here, and
// where.
Symptom ChunkScanner::in_this_build(uint32_t op, Symptom recorded, const SeenCall &call) {
    bool has_no_site = recorded.kind == Symptom::Kind::Fault && recorded.site == OPR_NO_SITE;
    if (!endings_.are_recorded() || has_no_site) return recorded;
    const opr_signature &signature = *operators_[op].signature;
    auto number = static_cast<uint32_t>(&signature - pack_.operators().data());
    SecretCall secrets = calls_.secrets_of(number, {call.values, signature.arity});
    if (secrets.fits(signature)) {
        Outcome outcome = pack_.call(number, secrets.arguments()).outcome;
        if (recorded.needs_oracle() && can_be_judged(outcome)) return recorded;
        if (std::optional<Symptom> fault = symptom_of(outcome, {})) return *fault;
    }
    // The fault does not repeat, so nothing says what its site's number meant.
    recorded.site = OPR_NO_SITE;
    return recorded;
}

void ChunkScanner::note(uint32_t op, const Symptom &symptom, const SeenCall &call) {
    SymptomCalls &calls = symptoms_[{op, symptom}];
    calls.calls++;
    if (calls.which.size() <= call.number / 8) calls.which.resize(call.number / 8 + 1);
    calls.which[call.number / 8] |= static_cast<char>(1 << call.number % 8);
    if (call.query != kNone) calls.calls_by_query[call.query]++;
    std::array<uint32_t, OPR_MAX_ARGUMENTS> labels{};
    for (size_t at = 0; at < operators_[op].signature->arity; at++)
        labels[at] = calls_.chunk().label_number(call.values[at]);
    calls.label_numbers.insert(labels);
}

void ChunkScanner::describe(uint32_t op, const SymptomCalls &calls, messages::SymptomInChunk &message) const {
    const Chunk &chunk = calls_.chunk();
    message.set_calls(calls.calls);
    message.set_which(calls.which);
    for (auto [query, count] : calls.calls_by_query) {
        messages::SymptomInChunk::Statement &statement = *message.add_statements();
        statement.set_text(Bytes(chunk.queries()[query].text));
        statement.set_calls(count);
    }
    for (const auto &numbers : calls.label_numbers) {
        messages::Labels &labels = *message.add_columns();
        for (size_t at = 0; at < operators_[op].signature->arity; at++)
            labels.add_labels(Bytes(chunk.labels()[numbers[at]].label));
    }
}

messages::ScannedChunk ChunkScanner::finish(const messages::ScannerRequest::Judgements &judgements) {
    messages::ScannedChunk scanned;
    std::span<const View> names = calls_.chunk().operators();
    int judged = 0;
    for (uint32_t number = 0; number < operators_.size(); number++) {
        const OperatorCalls &op = operators_[number];
        if (op.calls == 0) continue;
        if (!op.waiting.empty() && judged == judgements.opinions_size())
            throw BadInput("a batch was not judged");
        if (!op.waiting.empty()) judge(number, judgements.opinions(judged++));
        messages::OperatorInChunk &counts = *scanned.add_operators();
        counts.set_op(Bytes(names[number]));
        counts.set_calls(op.calls);
        counts.set_judged(op.judged);
        counts.set_not_run(op.not_run);
    }
    for (const auto &[key, calls] : symptoms_) {
        messages::SymptomInChunk &message = *scanned.add_symptoms();
        key.second.describe(names[key.first], *message.mutable_symptom());
        describe(key.first, calls, message);
    }
    return scanned;
}

} // namespace opr
