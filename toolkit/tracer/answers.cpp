#include "tracer/answers.hpp"

#include <algorithm>

namespace opr {
namespace {

using anonymized::Mark;

// A batch is one solver's job: large enough to hide the cost of sending it, small enough to share out.
constexpr size_t kLargestBatch = 2048, kBatchesForEachSolver = 2;

// A byte is kept only if the stand-in shows the secret's own: some rules keep more than they show.
Bytes marks_of(Type type, const Guidance &guidance, View value) {
    const Domain &known = guidance.known, &used = *domain_of(type, guidance, value);
    auto spelled = [](Mark mark) { return static_cast<char>(mark); };
    if (guidance.is_public) return Bytes(type == OPR_TEXT ? value.size() : 1, spelled(Mark::Public));
    if (type != OPR_TEXT) {
        bool narrowed = known.bits(type) < guidance.open_bits - 1e-9,
             as_known = used.low == known.low && used.high == known.high;
        return Bytes(1, spelled(!as_known && used.bits(type) < guidance.open_bits - 1e-9 ? Mark::Masked
                                : as_known && narrowed                                   ? Mark::Kept
                                                                                         : Mark::Hidden));
    }
    Bytes marks(value.size(), spelled(Mark::Hidden));
    for (size_t at = 0; at < value.size(); at++) {
        if (used.bytes[at].size() > 1) continue;
        auto is_secrets = [&](size_t place) {
            return known.members.empty() && place < known.bytes.size() &&
                   known.bytes[place] == used.bytes[at];
        };
        // If the length has changed, the end of the text has moved with it.
        marks[at] = spelled(
            is_secrets(at) || is_secrets(at + known.bytes.size() - value.size()) ? Mark::Kept : Mark::Masked);
    }
    return marks;
}

// A function with no model can read past the stand-in into this process's memory, which holds secrets. What
// such a call returns is therefore never written down.
anonymized::Behaviour releasable(Type result, const Trace &trace) {
    anonymized::Behaviour behaviour = anonymized::Behaviour::of(result, trace);
    behaviour.result_left_out = trace.unchecked && trace.outcome.has_result();
    if (behaviour.result_left_out) behaviour.result.clear();
    return behaviour;
}

} // namespace

Answers::Answers(const Channel &channel, const Verifier &verifier, const std::string &cache, View context,
                 unsigned solvers)
    : channel_(channel), verifier_(verifier), cache_(cache), context_(context), solvers_(solvers) {}

Answer &Answers::ask(const Footprint &footprint) {
    Bytes serialized = footprint.serialize();
    Digest key = sha256({context_, serialized});
    auto [entry, fresh] = answers_.try_emplace(key);
    if (fresh) {
        entry->second.key = key;
        for (size_t i = 0; i < footprint.arguments.size(); i++)
            entry->second.is_public[i] = footprint.arguments[i].is_public;
        waiting_ += serialized.size();
        questions_.push_back({&entry->second, std::move(serialized)});
    }
    return entry->second;
}

bool Answers::accept(const Question &question, View serialized) {
    Answer &answer = *question.answer;
    answer.verdict = Verdict::parse(serialized);
    held_ += sizeof answer + 256 + 3 * serialized.size();
    if (!answer.verdict.released()) return true;
    Footprint footprint = Footprint::parse(question.footprint);
    std::optional<Observation> seen = verifier_.verify(footprint, answer.verdict.stand_in);
    if (!seen) {
        answer.verdict = Verdict::withheld(
            Reason::NotVerified, {}, "the stand-in broke a rule or took another path when it was run again");
        return false;
    }
    auto result = static_cast<Type>(verifier_.pack().operators()[footprint.op].result);
    answer.behaviour = releasable(result, seen->trace);
    if (seen->reference) answer.reference = releasable(result, *seen->reference);
    answer.disagree = seen->disagree;
    held_ += 2 * answer.behaviour.result.size();
    for (size_t i = 0; i < footprint.types.size(); i++) {
        const Guidance &guidance = footprint.arguments[i];
        const Bytes &value = answer.verdict.stand_in.values[i];
        answer.marks.push_back(marks_of(footprint.types[i], guidance, value));
        answer.not_preferred[i] = guidance.preferred && *guidance.preferred != value;
    }
    return true;
}

void Answers::ask_solvers(const std::vector<Question> &questions) {
    size_t share =
        std::min(kLargestBatch, solvers_ == 1 ? questions.size()
                                              : questions.size() / (solvers_ * kBatchesForEachSolver) + 1);
    Bytes batches, batch;
    for (size_t i = 0; i < questions.size(); i++) {
        Writer(batch).bytes(questions[i].footprint);
        if ((i + 1) % share == 0 || i + 1 == questions.size()) Writer(batches).bytes(batch), batch.clear();
    }
    Bytes reply = channel_.ask('B', batches);
    Reader verdicts(reply, "solver's answer");
    std::vector<std::pair<Digest, Bytes>> to_store;
    for (const Question &question : questions) {
        View verdict = verdicts.bytes();
        // No verdict is not cached: the cause may be the machine's, such as a lack of memory.
        if (verdict.empty())
            question.answer->verdict =
                Verdict::withheld(Reason::Unsolved, {}, "the solver crashed on this footprint");
        else if (accept(question, verdict))
            to_store.emplace_back(question.answer->key, verdict);
    }
    cache_.store(std::move(to_store));
}

void Answers::settle() {
    std::vector<Digest> keys;
    for (const Question &question : questions_) keys.push_back(question.answer->key);
    std::vector<std::optional<Bytes>> cached = cache_.find(keys);
    std::vector<Question> missed;
    for (size_t i = 0; i < questions_.size(); i++) {
        if (cached[i] && accept(questions_[i], *cached[i]))
            questions_[i].answer->from_cache = true;
        else
            missed.push_back(std::move(questions_[i]));
    }
    questions_.clear();
    waiting_ = 0;
    if (!missed.empty()) ask_solvers(missed);
}

void Answers::forget() {
    answers_.clear();
    held_ = 0;
}

} // namespace opr
