#include "guesser/guesser.hpp"

#include "anonymized/entry.hpp"
#include "common/outcome_message.hpp"
#include "guesser/ending.hpp"
#include "hunt/complexity.hpp"
#include "hunt/mutator.hpp"
#include "verifier/large_sizes.hpp"
#include "verifier/verifier.hpp"

namespace opr {
namespace {

// A unit of work is about one decision. Limits count work and never time, so every machine finds the same.
constexpr uint64_t kWorkOfRound = 4'000'000, kWorkOfTry = 100, kBytesInUnitOfWork = 32;
// A hang inside the C library takes seconds and makes no decisions.
constexpr uint64_t kWorkOfHang = kWorkOfRound / 2;
// A few guesses that ask for huge blocks must not end a round.
constexpr uint64_t kMostWorkOfSizes = kWorkOfRound / 64;
// A change may copy from another argument, which is how equal and matching values come about.
constexpr unsigned kFreshEvery = 6;

// A function with no model may read memory that differs from run to run, so such a result is left out.
anonymized::Behaviour behaviour_of(Type result, const Trace &trace) {
    anonymized::Behaviour behaviour = anonymized::Behaviour::of(result, trace);
    behaviour.result_left_out = trace.unchecked && trace.outcome.has_result();
    if (behaviour.result_left_out) behaviour.result.clear();
    return behaviour;
}

class Guesser {
public:
    explicit Guesser(const messages::Guess &request)
        : request_(request), verifier_(request.pack(), request.reference()),
          wanted_(request.ending().outcome().SerializeAsString()) {
        std::optional<uint32_t> op = verifier_.pack().find(request.ending().op());
        if (!op) throw BadInput("the pack has no operator \"" + request.ending().op() + "\"");
        op_ = *op;
        if (request.arguments_size() != signature().arity || request.rules_size() != signature().arity)
            throw BadInput("a guess has the wrong number of arguments");
        for (const messages::ArgumentSpace &described : request.arguments())
            spaces_.emplace_back(static_cast<Type>(signature().arguments[spaces_.size()]), described);
    }

    std::optional<Bytes> check_candidates() {
        for (const messages::MarkedInput &candidate : request_.candidates()) {
            Input input(candidate.values().begin(), candidate.values().end());
            if (input.size() != spaces_.size() || !contains(spaces_, input)) continue;
            if (std::optional<Bytes> entry = attempt(input)) return entry;
        }
        return std::nullopt;
    }

    // Tries values such as people store, and then any values at all.
    std::optional<Bytes> search() {
        if (std::ranges::any_of(spaces_, &Space::empty)) return std::nullopt;
        Random random(request_.seed());
        Mutator mutator(spaces_, Constants{}, random);
        Input input;
        for (bool wild : {false, true}) {
            mutator.allow_wild(wild);
            work_ = 0;
            for (unsigned tries = 0; work_ < kWorkOfRound; tries++) {
                if (tries % kFreshEvery == 0)
                    mutator.make(input);
                else
                    mutator.change(input);
                work_ += kWorkOfTry;
                if (!contains(spaces_, input) || (!wild && is_odd(spaces_, input))) continue;
                if (std::optional<Bytes> entry = attempt(input)) return entry;
            }
        }
        return std::nullopt;
    }

private:
    const opr_signature &signature() const { return verifier_.pack().operators()[op_]; }

    // The input as an anonymized log holds it, if it ends in the wanted way.
    std::optional<Bytes> attempt(const Input &input) {
        Observation seen = verifier_.run(op_, StandIn{input});
        charge(seen.trace);
        if (seen.reference) charge(*seen.reference);
        if (seen.disagree != request_.ending().disagree() ||
            to_message(ending_of(seen.trace.outcome)).SerializeAsString() != wanted_)
            return std::nullopt;
        return entry_of(input, seen);
    }

    void charge(const Trace &trace) {
        work_ += trace.path.decisions + trace.path.pins.size() + trace.result.size();
        work_ += std::min(large_sizes(trace.path, 0) / kBytesInUnitOfWork, kMostWorkOfSizes);
        if (trace.outcome.fault == OPR_HANG) work_ += kWorkOfHang;
    }

    // It names no column, since that would tell in which one a rare value is.
    Bytes entry_of(const Input &input, const Observation &seen) const {
        auto result = static_cast<Type>(signature().result);
        anonymized::Entry entry{signature().name, {}, behaviour_of(result, seen.trace), {}, seen.disagree};
        if (seen.reference) entry.reference = behaviour_of(result, *seen.reference);
        std::vector<Bytes> marks(input.size());
        for (size_t at = 0; at < input.size(); at++) {
            marks[at] = spaces_[at].marks(input[at]);
            entry.arguments.push_back(
                {spaces_[at].type, input[at], "", request_.rules(static_cast<int>(at)), marks[at]});
        }
        return entry.serialize();
    }

    const messages::Guess &request_;
    const Verifier verifier_;
    const Bytes wanted_;
    uint32_t op_ = 0;
    Spaces spaces_;
    uint64_t work_ = 0;
};

} // namespace

messages::Guessed guess(const messages::Guess &request) {
    Guesser guesser(request);
    std::optional<Bytes> entry = request.candidates().empty() ? guesser.search() : guesser.check_candidates();
    messages::Guessed guessed;
    guessed.set_entry(entry.value_or(""));
    return guessed;
}

} // namespace opr
