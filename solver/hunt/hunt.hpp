// A hunt: the search for stand-ins of one symptom, at one level of the ladder.
//
//     explorer     mutator, coverage and negator find inputs; the examiner says which of them fail
//     shrinker     makes them simple, and picks up to three on different paths
//     prolong      makes a hang last
//     on_path      takes the place of these three at the level "path"
//
// What it returns depends only on the request, the pack and the oracle.
#pragma once

#include "hunt/batch.hpp"
#include "opreplay_runtime/messages/hunt.pb.h"
#include "worker/smt.hpp"

namespace opr {

messages::Catch hunt(const messages::Hunt &request, const AskOracle &oracle, const Smt &smt);

} // namespace opr
