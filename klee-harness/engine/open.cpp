#include "engine/embedded.hpp"
#include "klee/klee_engine.hpp"

namespace opr {

std::unique_ptr<Engine> open_engine(const Pack &pack, const std::string &klee) {
    return klee.empty() ? open_embedded_engine(pack) : open_klee_engine(pack, klee);
}

} // namespace opr
