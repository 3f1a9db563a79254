#include "server/recorder.hpp"

namespace opr {
namespace {

constexpr uint64_t kLongestWait = 2'000'000; // Microseconds, from a call to its chunk.

} // namespace

void Recorder::set_query(View text) {
    uint64_t id = text.empty() ? 0 : Reader(sha256({text}).view()).fixed<uint64_t>() | 1;
    journal_.set_query({id, text.size() <= kLongestQuery ? text : "/* a statement of more than 1 MiB */"});
}

void Recorder::begin(View op, uint32_t op_number, std::span<KnownCiphertext> arguments,
                     size_t largest_result) {
    uint64_t now = clock_.now();
    if (began_) finish(now);
    journal_.begin({op, op_number, arguments, now / 1000}, largest_result);
    began_ = now;
}

void Recorder::finish(uint64_t now) {
    journal_.finish(std::max(now, began_) - began_);
    began_ = 0;
}

void Recorder::seal() {
    finish();
    seal_();
}

bool Recorder::work() {
    if (!began_) return journal_.hash_some();
    finish();
    return true;
}

void Recorder::rest() {
    try {
        if (journal_.holds_calls() && microseconds_now() - journal_.since() >= kLongestWait) seal();
    } catch (const FileError &) { // The calls are safe in the journal.
    }
}

} // namespace opr
