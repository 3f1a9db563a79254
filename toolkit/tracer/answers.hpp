// Gets a verdict for each footprint: from memory, from the cache, or from a solver. Wherever a stand-in comes
// from, it is run and checked against the rules here before anything is made of it.
#pragma once

#include <unordered_map>

#include "anonymized/entry.hpp"
#include "common/channel.hpp"
#include "footprint/cache.hpp"
#include "footprint/verdict.hpp"
#include "verifier/verifier.hpp"

namespace opr {

struct Answer {
    Digest key;
    Verdict verdict;
    bool from_cache = false, counted = false;
    std::bitset<OPR_MAX_ARGUMENTS> is_public;
    // If it is released:
    anonymized::Behaviour behaviour;
    std::optional<anonymized::Behaviour> reference;
    bool disagree = false;
    std::vector<Bytes> marks;
    std::bitset<OPR_MAX_ARGUMENTS> not_preferred;
};

class Answers {
public:
    // `context` stands for all that a verdict depends on besides the footprint.
    Answers(const Channel &channel, const Verifier &verifier, const std::string &cache, View context,
            unsigned solvers);

    // The answer is complete after the next settle(), and lasts until forget().
    Answer &ask(const Footprint &footprint);
    void settle();
    void forget();
    // Roughly the bytes held: by the questions that wait, and by the answers.
    size_t waiting() const { return waiting_; }
    size_t held() const { return held_; }
    const Cache &cache() const { return cache_; }

private:
    struct Question {
        Answer *answer;
        Bytes footprint;
    };
    struct Hash {
        size_t operator()(const Digest &key) const { return Reader(key.view()).fixed<size_t>(); }
    };
    bool accept(const Question &question, View verdict);
    void ask_solvers(const std::vector<Question> &questions);

    const Channel &channel_;
    const Verifier &verifier_;
    Cache cache_;
    Bytes context_;
    unsigned solvers_;
    std::unordered_map<Digest, Answer, Hash> answers_;
    std::vector<Question> questions_;
    size_t waiting_ = 0, held_ = 0;
};

} // namespace opr
