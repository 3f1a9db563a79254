// Joins the path with the rules' masks, and picks arguments that are as readable as the path allows.
#pragma once

#include "worker/release.hpp"

namespace opr {

// `known` is the release check's finder, and `witness` its first find. Fills in `verdict`, or replaces it.
Verdict choose_stand_in(Finder &known, const Witness &witness, Verdict verdict);

// Makes a confirmed assignment more readable, by changes that are confirmed too.
void polish(Finder &finder, Assignment &assignment);

} // namespace opr
