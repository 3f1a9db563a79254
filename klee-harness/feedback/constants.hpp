// The numbers and strings that an operator's code mentions. A search tries them as arguments.
#pragma once

#include <vector>

#include "common/wire.hpp"

namespace llvm {
class Function;
}

namespace opr {

// Each list is sorted and has no repeats.
struct Constants {
    std::vector<int64_t> integers;
    std::vector<double> floats;
    std::vector<Bytes> strings;
};

Constants constants_in(const std::vector<llvm::Function *> &functions);

} // namespace opr
