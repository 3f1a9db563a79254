#pragma once

#include "common/channel.hpp"

namespace opr {

class Key;
class Pack;

// Serves `opreplay record`: runs batches of encrypted calls, in order, into the empty file `log`.
void record_batches(const Channel &channel, const Pack &pack, const Key &key, unsigned patience,
                    const std::string &log);

} // namespace opr
