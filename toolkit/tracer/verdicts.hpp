// Gets a verdict for each footprint: from memory, from the cache, or from a solver. Wherever a stand-in comes
// from, it is run and checked against the rules here before anything is made of it.
#pragma once

#include <unordered_map>

#include "anonymized/entry.hpp"
#include "footprint/cache.hpp"
#include "footprint/verdict.hpp"
#include "tracer/footprint_writer.hpp"

namespace opr {

// Turns footprints into verdicts. In the product that is Python's pool (see python_host.hpp).
class Solvers {
public:
    virtual ~Solvers() = default;
    // A batch is serialized footprints, each after its length. The result holds the verdicts of all batches
    // in the same way; an empty one means that its footprint killed a solver.
    virtual Bytes solve(std::vector<Bytes> batches) = 0;
};

struct CheckedVerdict {
    Digest key;
    Verdict verdict;
    bool from_cache = false;
    bool counted = false; // Whether the report's figures already have its footprint.
    std::bitset<OPR_MAX_ARGUMENTS> is_public;
    // The rest is set only if the verdict is a release, and comes from running the stand-in.
    anonymized::Behaviour behaviour;
    std::optional<anonymized::Behaviour> reference;
    bool disagree = false;
    std::vector<Bytes> marks;
    std::bitset<OPR_MAX_ARGUMENTS> not_preferred;
};

class VerdictStore {
public:
    // `workers` solvers work at once. `cache` is a file, or empty. `context` stands for all that a verdict
    // depends on besides the footprint.
    VerdictStore(const Verifier &verifier, Solvers &solvers, unsigned workers, const std::string &cache,
                 View context);

    // The verdict is complete after the next settle(), and lasts until forget().
    CheckedVerdict &ask(WrittenFootprint footprint);
    // Runs stand-ins, so the views of an earlier Observation end here.
    void settle();
    void forget();
    // Roughly the memory that the unsettled footprints take, and the memory that the verdicts take.
    size_t waiting_bytes() const { return waiting_bytes_; }
    size_t held_bytes() const { return held_bytes_; }
    const Cache &cache() const { return cache_; }
    void close_cache() { cache_ = Cache(""); }

private:
    struct Unsettled {
        CheckedVerdict *checked;
        WrittenFootprint footprint;
    };
    struct DigestHash {
        size_t operator()(const Digest &key) const { return Reader(key.view()).fixed<size_t>(); }
    };
    // False if the verdict's stand-in fails its check. The footprint is then withheld.
    bool accept(const Unsettled &asked, View verdict);
    std::vector<Bytes> batches_of(const std::vector<Unsettled> &missed) const;
    void ask_solvers(const std::vector<Unsettled> &missed);

    const Verifier &verifier_;
    Solvers &solvers_;
    unsigned workers_;
    Cache cache_;
    Bytes context_;
    std::unordered_map<Digest, CheckedVerdict, DigestHash> verdicts_;
    std::vector<Unsettled> unsettled_;
    size_t waiting_bytes_ = 0, held_bytes_ = 0;
};

} // namespace opr
