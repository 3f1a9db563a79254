// Serializes the footprints of calls.
//
// Most new footprints differ from earlier ones only in their paths: under `hide`, all texts of one length
// have the same guidance. So each guidance is made and serialized once, and then remembered.
#pragma once

#include <unordered_map>

#include "tracer/secret_call.hpp"

namespace opr {

struct WrittenFootprint {
    Bytes bytes;
    std::bitset<OPR_MAX_ARGUMENTS> is_public;
    std::vector<std::shared_ptr<const Bytes>> list_parts; // Those that the footprint names.
};

class FootprintWriter {
public:
    // The bytes are those of make_footprint(). `kept` is what each argument's rule keeps.
    WrittenFootprint write(const SecretCall &call, const Levels &levels, const Observation &seen,
                           std::span<const View> kept);

private:
    struct WrittenArgument {
        Bytes bytes;
        bool is_public;
        std::shared_ptr<const Bytes> list_part;
    };

    // The reference lasts until the next call.
    const WrittenArgument &argument(const SecretCall &call, const Levels &levels, size_t at, View kept);

    std::unordered_map<Bytes, WrittenArgument> arguments_; // By all that the guidance depends on.
    size_t held_bytes_ = 0;
    Bytes key_, footprint_; // Their memory is reused.
};

} // namespace opr
