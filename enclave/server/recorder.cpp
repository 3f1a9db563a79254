#include "server/recorder.hpp"

#include <ctime>

namespace opr {
namespace {

constexpr uint64_t kLongestWait = 2'000'000; // Microseconds, from a call to its chunk.

} // namespace

void Recorder::set_query(View text) {
    drain();
    uint64_t id = text.empty() ? 0 : Reader(sha256({text}).view()).fixed<uint64_t>() | 1;
    journal_.set_query({id, text.size() <= kLongestQuery ? text : "/* a statement of more than 1 MiB */"});
}

uint64_t Recorder::read_clock() {
    timespec clock{};
    clock_gettime(CLOCK_REALTIME, &clock);
    uint64_t now = static_cast<uint64_t>(clock.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(clock.tv_nsec);
    if (uint64_t began = std::exchange(began_, 0)) journal_.set_duration(std::max(now, began) - began);
    return now;
}

void Recorder::begin(View op, uint32_t op_number, std::span<const View> arguments, size_t largest_result) {
    uint64_t now = read_clock();
    journal_.begin(arguments, op, op_number, now / 1000, largest_result);
    began_ = now;
}

void Recorder::stop_clock() {
    if (began_) read_clock();
}

bool Recorder::work() {
    stop_clock();
    if (!journal_.has_waiting()) return false;
    try {
        if (journal_.full()) seal_();
        journal_.settle();
        return true;
    } catch (const FileError &) { // `make_room` reports it, once the queue is crowded.
        return false;
    }
}

void Recorder::rest() {
    try {
        if (!journal_.empty() && microseconds_now() - journal_.since() >= kLongestWait) seal_();
    } catch (const FileError &) { // The calls are safe in the journal.
    }
}

void Recorder::drain() {
    stop_clock();
    while (journal_.has_waiting()) {
        if (journal_.full()) seal_();
        journal_.settle();
    }
}

} // namespace opr
