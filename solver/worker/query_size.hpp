// How large a query becomes inside an SMT solver, which turns each term into a circuit over its bits.
//
// The solvers' own limits count the steps of their search, and hardly the building of that circuit. A
// checksum of 1,000 bytes has only 4,000 terms, but its 1,000 products of 64 bits take gigabytes. So a query
// is priced by its size before it is sent.
#pragma once

#include "terms/terms.hpp"

namespace opr {

struct QuerySize {
    uint64_t terms = 0;
    uint64_t gates = 0; // An estimate, in which adding two bits is one gate.
};

QuerySize size_of_query(const Terms &terms, std::span<const Term> conditions);

} // namespace opr
