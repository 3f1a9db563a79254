#pragma once

#include <array>
#include <unordered_map>

#include "common/wire.hpp"

namespace opr {

// Maps a stream's bytes to a T. It is asked for nearly every value, and nearly always about a few streams.
template <class T> class StreamTable {
public:
    T *find(View stream) {
        Stored *&recent = recent_[SaltHash()(stream) % recent_.size()];
        if (recent && recent->first == stream) return &recent->second;
        auto at = items_.find(stream);
        if (at == items_.end()) return nullptr;
        recent = &*at;
        return &recent->second;
    }
    template <class... Arguments> T &add(View stream, Arguments &&...arguments) {
        return items_.try_emplace(Bytes(stream), std::forward<Arguments>(arguments)...).first->second;
    }
    size_t size() const { return items_.size(); }
    void clear() {
        items_.clear();
        recent_.fill(nullptr);
    }

private:
    using Stored = std::pair<const Bytes, T>;
    // A stream ends in its random salt, so its last bytes are already a good hash.
    struct SaltHash {
        using is_transparent = void;
        size_t operator()(View bytes) const {
            return Reader(bytes.substr(bytes.size() - sizeof(uint64_t))).fixed<uint64_t>();
        }
    };

    std::unordered_map<Bytes, T, SaltHash, std::equal_to<>> items_;
    std::array<Stored *, 256> recent_{};
};

} // namespace opr
