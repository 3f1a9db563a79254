// The release check: judges each argument that is not public from the footprint alone, before any mask.
//
// Its proof is a set of witnesses: arguments that lie in the known domains and natively take the path. It
// draws them at random first, then aims at what is still lacking, then runs many plausible values, and asks
// SMT only when all that fails.
//
// For `if (x >= 100 && x < 105)`, with the default limits:
//
//   taken       the witnesses 100 to 104 are all there are, and ten are needed: TooFewCandidates
//   x >= 105    ten witnesses such as 213 and 7040 are enough, and far enough apart: released
//
// A search that ends with neither enough witnesses nor a proof that there are no more also withholds the
// call.
//
// What passes among all values is then judged as a reader would: see plausible.hpp, letters.hpp, listed.hpp
// and relation.hpp.
#pragma once

#include "worker/evidence.hpp"
#include "worker/finder.hpp"
#include "worker/listed.hpp"

namespace opr {

struct Witness {
    Assignment assignment;
    Style style; // How it was found, which says how readable it is.
    Method method;
};

class ReleaseCheck {
public:
    explicit ReleaseCheck(Finder &within_known);

    // The reason to withhold, if there is one.
    std::optional<Verdict> run();

    const Witness &first() const { return first_; }
    const Evidence &evidence(size_t argument) const { return evidence_[argument]; }
    // Where all inputs could be tried: exactly how many candidates the argument has.
    std::optional<size_t> exact_count(size_t argument) const;
    // How many members of the argument's list can be shown to be candidates, and whether that is all of them.
    std::pair<size_t, bool> count_members(size_t argument);
    // For an argument whose column declares a list of values.
    const std::optional<ListedCount> &listed(size_t argument) const { return listed_[argument]; }
    Relation relation(size_t argument) const { return relations_[argument]; }

    Finder &finder;

private:
    // How a search for a further witness ended. Refuted means that none exists.
    enum class Progress { Helped, Refuted, Undecided };

    std::optional<Verdict> find_first();
    bool add_witness(const Assignment &confirmed);
    bool satisfied() const;
    void enumerate();
    void draw_more();
    std::optional<Verdict> complete(size_t argument);
    std::optional<Verdict> judge_as_reader(size_t argument);
    Progress extend_number(size_t argument);
    bool aim_at_number(size_t argument, const Ranks &wanted);
    Progress extend_text(size_t argument);
    bool substitute_at_one_of(size_t argument, std::span<const size_t> bytes);
    bool try_cell(uint64_t attempt, uint32_t cell, Wide value);
    Progress ask_solver(Term wanted);
    uint64_t attempts() const;
    std::vector<ByteSet> sets_of(size_t argument) const;

    Random &random_;
    const Problem &problem_;
    std::vector<Evidence> evidence_;
    std::vector<Assignment> witnesses_;
    Witness first_;
    std::vector<size_t> exact_counts_; // Of each argument's candidates; empty unless every input was tried.
    std::array<std::optional<ListedCount>, OPR_MAX_ARGUMENTS> listed_;
    std::array<Relation, OPR_MAX_ARGUMENTS> relations_{};
    size_t queries_ = 0;
};

} // namespace opr
