#include "log/records.hpp"

#include <zstd.h>

#include <memory>

namespace opr {

void compress(View data, Bytes &out) {
    thread_local std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx *)> context(ZSTD_createCCtx(),
                                                                             ZSTD_freeCCtx);
    size_t start = out.size(), room = ZSTD_compressBound(data.size());
    out.resize(start + room);
    size_t size = ZSTD_compressCCtx(context.get(), out.data() + start, room, data.data(), data.size(), 1);
    if (ZSTD_isError(size)) throw CheckFailed(std::string("zstd failed: ") + ZSTD_getErrorName(size));
    out.resize(start + size);
}

void decompress(View frame, size_t limit, Bytes &out) {
    thread_local std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx *)> context(ZSTD_createDCtx(),
                                                                             ZSTD_freeDCtx);
    // An unknown size and an error are both huge numbers.
    unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size > limit) throw BadInput("a chunk is damaged, or larger than the format allows");
    out.resize(size);
    if (ZSTD_decompressDCtx(context.get(), out.data(), out.size(), frame.data(), frame.size()) != size)
        throw BadInput("a chunk cannot be decompressed");
}

} // namespace opr
