#include "engine/embedded.hpp"

namespace opr {

std::unique_ptr<Engine> open_engine(const Pack &pack, const std::string &klee) {
    if (!klee.empty()) throw BadInput("this build has no KLEE engine");
    return open_embedded_engine(pack);
}

} // namespace opr
