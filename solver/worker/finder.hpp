// Finds arguments, within one domain each, that really have the footprint's paths and outcomes.
#pragma once

#include "search/sampler.hpp"
#include "worker/guesses.hpp"
#include "worker/job.hpp"
#include "worker/smt.hpp"

namespace opr {

class Finder {
public:
    Finder(Job &for_job, std::vector<const Domain *> domains, const PathConstraints &constraints);
    Finder(const Finder &) = delete;

    // Whether constraints are missing, so that only native runs tell what takes the path.
    bool blind() const { return path.missing.has_value(); }
    // Set if no search is needed to see that there is nothing to find: the sites to blame.
    std::optional<std::vector<uint32_t>> conflict() const;
    // How many native runs a blind search, or a round of improvements, may take.
    uint64_t runs_allowed(uint64_t work) const;
    // Whether no other cell has a choice of values.
    bool is_only_unknown(uint32_t at) const;

    // These return true only for an assignment that has been run natively; it is then spelled in latest().
    bool confirm(const Assignment &assignment);
    bool draw(Style style, Assignment &assignment);
    bool repair(Style style, Assignment &assignment, std::vector<uint32_t> frozen = {});
    // Tries ever wilder styles and guesses, without SMT. `style` is set to the one that succeeded.
    bool search(Assignment &assignment, Style &style);
    // A Solved answer is confirmed too.
    SmtResult query(std::span<const Term> extra = {}, bool want_core = false,
                    uint32_t work_percent = kFullWorkPercent);

    const StandIn &latest() const { return latest_; }
    Wide any_value(uint32_t cell, Style style, const Assignment &others) {
        return sampler_->any_value(cell, style, others);
    }
    Assignment unset() const { return Assignment(problem.cells.size(), Sampler::kUnset); }
    // Where the path last narrowed the argument.
    std::vector<uint32_t> sites_of(size_t argument) const;
    // For a search that ended with neither a value nor a proof that there is none.
    Verdict undecided(std::optional<uint8_t> argument, const std::string &what) const;

    Job &job;
    const PathConstraints &path;
    const Problem problem;
    Guesses guesses{*this};

private:
    uint64_t cost_of_run() const;
    bool draw_in_each_style(Assignment &assignment, Style &style);
    bool draw_equal_arguments(Assignment &assignment);
    bool is_sampler_stuck() const;
    bool guess_beside(Assignment &assignment, std::span<const Term> extra);
    bool climb(Assignment &assignment);
    void mirror(Assignment &assignment) const;

    std::optional<Sampler> sampler_;
    std::vector<uint32_t> listed_; // The cells of arguments whose domain is a list of members.
    // Two arguments that a blind search found to be equal.
    std::optional<std::pair<size_t, size_t>> equal_arguments_;
    StandIn latest_;
    uint64_t closeness_ = 0;      // How far the latest run stayed on the paths.
    uint64_t failed_repairs_ = 0; // In a row.
    bool refuted_ = false;        // Whether a solver's model has failed natively.
};

} // namespace opr
