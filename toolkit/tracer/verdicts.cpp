#include "tracer/verdicts.hpp"

#include <algorithm>
#include <set>

namespace opr {
namespace {

using anonymized::Mark;

// A batch is one solver's job: large enough to hide the cost of sending it, small enough to share out.
constexpr size_t kLargestBatch = 2048, kBatchesForEachSolver = 2;
// A verdict in memory takes about this many times its serialized size, plus the allocator's overhead.
constexpr size_t kParsedGrowth = 3, kOverheadOfVerdict = 256;
// About as many as a tracer holds before it forgets them. Growing the table would visit each one again.
constexpr size_t kUsualVerdicts = 1 << 17;
// Two counts of bits that differ by less than this differ only by rounding.
constexpr double kRoundingError = 1e-9;

Mark mark_of_number(Type type, const Guidance &guidance, const Domain &used) {
    bool as_known = used.low == guidance.known.low && used.high == guidance.known.high;
    const Domain &narrowing = as_known ? guidance.known : used;
    if (narrowing.bits(type) >= guidance.open_bits - kRoundingError) return Mark::Hidden;
    return as_known ? Mark::Kept : Mark::Masked;
}

// A byte is marked as kept only if the stand-in shows the secret's own: some rules keep more than they show.
Mark mark_of_byte(const Domain &known, const Domain &used, size_t at) {
    if (used.bytes[at].size() > 1) return Mark::Hidden;
    auto is_secrets = [&](size_t place) {
        return known.members.empty() && place < known.bytes.size() && known.bytes[place] == used.bytes[at];
    };
    // If the length has changed, the end of the text has moved with it.
    bool kept = is_secrets(at) || is_secrets(at + known.bytes.size() - used.bytes.size());
    return kept ? Mark::Kept : Mark::Masked;
}

// One mark for a number, and one for each byte of a text.
Bytes marks_of(Type type, const Guidance &guidance, View value) {
    Bytes marks(is_bytes(type) ? value.size() : 1, static_cast<char>(Mark::Public));
    if (guidance.is_public) return marks;
    // The value has been verified, so with no mask it lies in `known`.
    const Domain &used = guidance.masks.empty() ? guidance.known : *domain_of(type, guidance, value);
    for (size_t at = 0; at < marks.size(); at++)
        marks[at] = static_cast<char>(is_bytes(type) ? mark_of_byte(guidance.known, used, at)
                                                     : mark_of_number(type, guidance, used));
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

VerdictStore::VerdictStore(const Verifier &verifier, Solvers &solvers, unsigned workers,
                           const std::string &cache, View context)
    : verifier_(verifier), solvers_(solvers), workers_(workers), cache_(cache), context_(context) {
    verdicts_.reserve(kUsualVerdicts);
}

CheckedVerdict &VerdictStore::ask(WrittenFootprint footprint) {
    Digest key = sha256({context_, footprint.bytes});
    auto [entry, is_new] = verdicts_.try_emplace(key);
    CheckedVerdict &checked = entry->second;
    if (is_new) {
        checked.key = key;
        checked.is_public = footprint.is_public;
        waiting_bytes_ += footprint.bytes.size();
        unsettled_.push_back({&checked, std::move(footprint)});
    }
    return checked;
}

bool VerdictStore::accept(const Unsettled &asked, View serialized) {
    CheckedVerdict &checked = *asked.checked;
    checked.verdict = Verdict::parse(serialized);
    held_bytes_ += sizeof checked + kOverheadOfVerdict + kParsedGrowth * serialized.size();
    if (!checked.verdict.released()) return true;
    Footprint footprint = Footprint::parse(asked.footprint.bytes);
    std::optional<Observation> seen = verifier_.verify(footprint, checked.verdict.stand_in);
    if (!seen) {
        checked.verdict = Verdict::withheld(
            Reason::NotVerified, {}, "the stand-in broke a rule or took another path when it was run again");
        return false;
    }
    auto result = static_cast<Type>(verifier_.pack().operators()[footprint.op].result);
    checked.behaviour = releasable(result, seen->trace);
    if (seen->reference) checked.reference = releasable(result, *seen->reference);
    checked.disagree = seen->disagree;
    held_bytes_ +=
        checked.behaviour.result.size() + (checked.reference ? checked.reference->result.size() : 0);
    checked.marks.reserve(footprint.types.size());
    for (size_t i = 0; i < footprint.types.size(); i++) {
        const Guidance &guidance = footprint.arguments[i];
        const Bytes &value = checked.verdict.stand_in.values[i];
        checked.marks.push_back(marks_of(footprint.types[i], guidance, value));
        checked.not_preferred[i] = guidance.preferred && *guidance.preferred != value;
    }
    return true;
}

std::vector<Bytes> VerdictStore::batches_of(const std::vector<Unsettled> &missed) const {
    size_t share = workers_ == 1 ? missed.size() : missed.size() / (workers_ * kBatchesForEachSolver) + 1;
    size_t batch_size = std::min(kLargestBatch, share);
    std::vector<Bytes> batches;
    std::set<const Bytes *> sent; // The parts of lists that the last batch has.
    for (size_t i = 0; i < missed.size(); i++) {
        if (i % batch_size == 0) {
            batches.emplace_back();
            sent.clear();
        }
        for (const auto &part : missed[i].footprint.list_parts)
            if (sent.insert(part.get()).second) Writer(batches.back()).bytes("").bytes(*part);
        Writer(batches.back()).bytes(missed[i].footprint.bytes);
    }
    return batches;
}

void VerdictStore::ask_solvers(const std::vector<Unsettled> &missed) {
    Bytes reply = solvers_.solve(batches_of(missed));
    Reader verdicts(reply, "solver's answer");
    std::vector<std::pair<Digest, Bytes>> to_store;
    for (const Unsettled &asked : missed) {
        View verdict = verdicts.bytes();
        // A solver's crash is not cached, because its cause may be the machine's, such as a lack of memory.
        if (verdict.empty())
            asked.checked->verdict = Verdict::withheld(
                Reason::Unsolved, {}, "the solver crashed on this footprint, or ran out of memory");
        else if (accept(asked, verdict))
            to_store.emplace_back(asked.checked->key, verdict);
    }
    cache_.store(std::move(to_store));
}

void VerdictStore::settle() {
    std::vector<Digest> keys;
    keys.reserve(unsettled_.size());
    for (const Unsettled &asked : unsettled_) keys.push_back(asked.checked->key);
    std::vector<std::optional<Bytes>> cached = cache_.find(keys);
    std::vector<Unsettled> missed;
    for (size_t i = 0; i < unsettled_.size(); i++) {
        if (cached[i] && accept(unsettled_[i], *cached[i]))
            unsettled_[i].checked->from_cache = true;
        else
            missed.push_back(std::move(unsettled_[i]));
    }
    unsettled_.clear();
    waiting_bytes_ = 0;
    if (!missed.empty()) ask_solvers(missed);
}

void VerdictStore::forget() {
    verdicts_.clear();
    held_bytes_ = 0;
}

} // namespace opr
