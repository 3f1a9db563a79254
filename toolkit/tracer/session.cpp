#include "tracer/session.hpp"

#include <algorithm>

#include "opreplay_runtime/messages/selection.pb.h"

namespace opr {
namespace {

Answers open_answers(const Channel &channel, const Verifier &verifier, Reader &settings) {
    std::string cache(settings.bytes());
    View context = settings.bytes();
    return {channel, verifier, cache, context, static_cast<unsigned>(settings.number())};
}

Selection read_selection(Reader &settings) {
    messages::Selection message;
    if (!message.ParseFromString(Bytes(settings.rest()))) settings.fail("does not fit its schema");
    return Selection(message);
}

bool fits(const opr_signature &signature, const SecretCall &call) {
    return signature.arity == call.arity &&
           std::equal(call.columns, call.columns + call.arity, signature.arguments,
                      [](const Column *column, uint8_t type) { return column->type == type; });
}

// Settles the answers, and lets withheld calls try their fallbacks, until none has another to try.
template <class Item, class Secrets>
void resolve(Answers &answers, Cases &cases, std::vector<Item> &items, Secrets secrets_of) {
    answers.settle();
    std::vector<Item *> open;
    for (Item &item : items)
        if (!item.found->answer->verdict.released()) open.push_back(&item);
    while (!open.empty()) {
        std::erase_if(open, [&](Item *item) {
            Case *next = item->found->answer->verdict.released()
                             ? nullptr
                             : cases.retry(secrets_of(*item), *item->found);
            if (next && next->answer) item->found = next;
            return !next || !next->answer;
        });
        answers.settle();
    }
}

void write_preview(Writer &writer, const Case &found) {
    const Answer &answer = *found.answer;
    const Verdict &verdict = answer.verdict;
    found.outcome.write(writer);
    writer.fixed(verdict.reason)
        .number(verdict.argument ? *verdict.argument + 1 : 0)
        .bytes(verdict.detail)
        .number(verdict.sites.size());
    for (uint32_t site : verdict.sites) writer.number(site);
    for (size_t i = 0; i < found.arity; i++) {
        uint8_t level = found.levels.level[i];
        writer.bytes(found.columns[i]->rule->name(level)).number(level).byte(found.levels.is_allowed(i));
        if (!verdict.released()) continue;
        const Figure &figure = verdict.figures[i];
        writer.bytes(verdict.stand_in.values[i]).bytes(answer.marks[i]).bytes(figure.pinned.to_string());
        writer.fixed(figure.rule_bits)
            .fixed(figure.path_bits)
            .fixed(figure.candidate_bits)
            .fixed(figure.precision);
    }
}

} // namespace

Session::Session(const Channel &channel, Reader settings)
    : key_(settings.bytes()), verifier_(Verifier::open(settings)), same_pack_(settings.byte()),
      answers_(open_answers(channel, verifier_, settings)), selection_(read_selection(settings)),
      columns_(channel, key_), cases_(verifier_, answers_, selection_), plaintexts_(key_) {}

void Session::load_chunk(Reader &request) {
    std::string path(request.bytes());
    if (!log_) log_.emplace(path).require_key(key_);
    uint64_t offset = request.number();
    log_->read(offset, request.fixed<Digest>(), chunk_);
    plaintexts_.start(chunk_);
    operators_.clear();
    wanted_operators_.clear();
    for (View name : chunk_.operators()) {
        operators_.push_back(verifier_.pack().find(name));
        wanted_operators_.push_back(!is_builtin(name) && selection_.has_operator(name));
    }
    labels_.assign(chunk_.labels().size(), nullptr);
}

// Only when it is an argument's: a rule that does not fit a result is nobody's error.
const Column &Session::column_of(uint32_t value) {
    uint32_t number = chunk_.label_number(value);
    if (!labels_[number])
        labels_[number] = &columns_.find(chunk_.labels()[number].type, chunk_.labels()[number].label);
    return *labels_[number];
}

bool Session::is_selected(const Call &call) {
    return wanted_operators_[call.op] && selection_.has_position(call.position) &&
           selection_.has_time(call.time) &&
           selection_.has_query(call.query == kNone ? 0 : chunk_.queries()[call.query].id) &&
           selection_.has_columns(call.arguments(),
                                  [&](uint32_t value) { return column_of(value).selected; });
}

SecretCall Session::secrets_of(uint32_t op, std::span<const uint32_t> values) {
    SecretCall call{op, static_cast<uint8_t>(values.size()), {}, {}};
    for (size_t i = 0; i < values.size(); i++) {
        call.columns[i] = &column_of(values[i]);
        call.values[i] = plaintexts_.of(values[i]);
    }
    return call;
}

// Null if the call cannot be run, or does not end as it was recorded. A `careful` run, which follows one that
// died, leaves out the calls that the enclave did not survive either.
Case *Session::trace_recorded(const Call &call, bool careful) {
    const Outcome &recorded = call.outcome;
    if (!operators_[call.op] || (careful && !recorded.returned() && recorded.site == OPR_NO_SITE))
        return nullptr;
    SecretCall secrets = secrets_of(*operators_[call.op], call.arguments());
    if (!fits(verifier_.pack().operators()[secrets.op], secrets)) return nullptr;
    Case &found = cases_.trace(secrets);
    // Sites are left out, since another compiler may number them otherwise.
    bool same = found.outcome.status == recorded.status && found.outcome.fault == recorded.fault &&
                found.outcome.plain == recorded.plain;
    return same || !same_pack_ ? &found : nullptr;
}

void Session::count(const Traced &traced) {
    Case &found = *traced.found;
    const Answer &answer = *found.answer;
    found.counts.calls++;
    if (answer.is_public.none() && answer.verdict.released()) return;
    auto secret = [&](size_t argument) { return plaintexts_.of(traced.values[argument]); };
    if (size_t cause = answer.verdict.argument.value_or(OPR_MAX_ARGUMENTS);
        cause < found.arity && !answer.verdict.of_mask)
        found.counts.at_boundary += is_boundary(found.columns[cause]->type, secret(cause));
    for (size_t hidden = 0; hidden < found.arity; hidden++) {
        bool equal = false;
        for (size_t shown = 0; shown < found.arity && !answer.is_public[hidden]; shown++)
            equal |= answer.is_public[shown] && found.columns[shown]->type == found.columns[hidden]->type &&
                     secret(shown) == secret(hidden);
        // Only a plaintext result tells anybody that they were equal.
        found.counts.equal_to_public[hidden] +=
            equal && is_plain_result(static_cast<Type>(verifier_.pack().operators()[found.op].result));
    }
}

Bytes Session::entry_of(const Case &released) const {
    const Answer &answer = *released.answer;
    anonymized::Entry entry{verifier_.pack().operators()[released.op].name,
                            {},
                            answer.behaviour,
                            answer.reference,
                            answer.disagree};
    for (size_t i = 0; i < released.arity; i++) {
        const Column &column = *released.columns[i];
        entry.arguments.push_back({column.type, answer.verdict.stand_in.values[i], column.label,
                                   column.rule->name(released.levels.level[i]), answer.marks[i]});
    }
    return entry.serialize();
}

Bytes Session::anonymize(Reader request) {
    cases_.trim();
    load_chunk(request);
    bool careful = request.byte();
    Tally tally(verifier_.pack());
    traced_.clear();
    for (Call call; chunk_.next(call);) {
        if (!is_selected(call)) continue;
        Case *found = trace_recorded(call, careful);
        if (!found && selection_.has_outcome(call.outcome, false))
            tally.add_unreproduced(chunk_.operators()[call.op]);
        if (!found || !found->answer) continue;
        std::copy_n(call.values, OPR_MAX_ARGUMENTS,
                    traced_.emplace_back(Traced{call.position, found, {}}).values);
    }
    resolve(answers_, cases_, traced_, [&](const Traced &traced) { return secrets_of(traced); });

    constexpr uint32_t kNoEntry = Case::Counts{}.entry;
    anonymized::ChunkBuilder builder;
    std::vector<Bytes> chunks;
    std::vector<Case *> used;
    for (const Traced &traced : traced_) {
        Case &found = *traced.found;
        if (found.counts.calls == 0) used.push_back(&found);
        count(traced);
        if (!found.answer->verdict.released()) continue;
        if (found.counts.entry == kNoEntry) found.counts.entry = builder.add_entry(entry_of(found));
        builder.add_call(traced.position, found.counts.entry);
        if (!builder.full()) continue;
        chunks.push_back(builder.finish());
        for (Case *each : used) each->counts.entry = kNoEntry;
    }
    chunks.push_back(builder.finish());
    for (Case *each : used) tally.add(*each), each->counts = {};

    Bytes reply;
    Writer writer(reply);
    writer.number(chunks.size());
    for (const Bytes &chunk : chunks) writer.bytes(chunk);
    tally.write(writer.bytes(answers_.cache().trouble()).byte(answers_.cache().damaged()));
    return reply;
}

Bytes Session::reveal(Reader request) {
    load_chunk(request);
    Bytes reply;
    Writer writer(reply);
    for (Call call; chunk_.next(call);) {
        if (!is_selected(call) || !selection_.has_outcome(call.outcome, true)) continue;
        writer.number(call.position).bytes(chunk_.operators()[call.op]).number(call.arity);
        for (uint32_t value : call.arguments())
            writer.bytes(column_of(value).label).bytes(plaintexts_.of(value));
    }
    return reply;
}

Bytes Session::preview(Reader request) {
    struct Item {
        SecretCall call;
        Case *found;
    };
    cases_.trim();
    std::vector<Item> items;
    while (!request.done()) {
        SecretCall call{static_cast<uint32_t>(request.below(verifier_.pack().operators().size())), 0, {}, {}};
        const opr_signature &signature = verifier_.pack().operators()[call.op];
        for (; call.arity < signature.arity; call.arity++) {
            auto type = static_cast<Type>(signature.arguments[call.arity]);
            call.columns[call.arity] = &columns_.find(type, request.bytes());
            if (!is_valid(type, call.values[call.arity] = request.bytes()))
                request.fail("holds a value of another type");
        }
        items.push_back({call, &cases_.trace(call)});
        if (!items.back().found->answer) request.fail("is not for a tracer that selects outcomes");
    }
    resolve(answers_, cases_, items, [](const Item &item) { return item.call; });
    Bytes reply;
    Writer writer(reply);
    for (const Item &item : items) write_preview(writer, *item.found);
    return reply;
}

} // namespace opr
