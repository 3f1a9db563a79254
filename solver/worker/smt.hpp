// Sends a query to Z3 or Bitwuzla, by way of the Python side (opreplay_solver/smt.py).
#pragma once

#include "common/channel.hpp"
#include "search/problem.hpp"

namespace opr {

struct Solved {
    Assignment assignment; // Cells that no constraint mentions are Sampler::kUnset.
};
struct Impossible {
    std::vector<uint32_t> sites; // Of the constraints in an unsatisfiable core, if one was asked for.
};
struct GaveUp {};
using Answer = std::variant<Solved, Impossible, GaveUp>;

// The whole problem, and `extra`.
Answer ask_smt(const Channel &channel, const Problem &problem, std::span<const Term> extra, bool want_core);

} // namespace opr
