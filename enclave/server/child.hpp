#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>

#include "log/journal.hpp"

namespace opr {

// A forked process that runs operators. A pack's checks and guard_calls end nearly every bad call inside
// it. What is left, a call that ends the process or that no signal reaches, is seen from here.
class Child {
public:
    // `patience` is the seconds that a call may take. The process ends with its parent.
    Child(unsigned patience, const std::function<void()> &work);
    Child(const Child &) = delete;
    ~Child();

    pid_t pid() const { return pid_; }
    bool has_ended();
    // Call it about once a second with the number of the running call, or 0. It ends a process that is stuck.
    void watch(uint64_t running_call);
    // The outcome of the call that was running when the process ended.
    uint8_t fault() const { return stuck_ ? OPR_HANG : OPR_CRASH; }

private:
    pid_t pid_;
    std::chrono::seconds patience_;
    bool ended_ = false, stuck_ = false;
    uint64_t call_ = 0;
    std::chrono::steady_clock::time_point since_;
};

// Becomes readable when a child has ended.
class ChildSignal {
public:
    ChildSignal();
    int descriptor() const { return file_.descriptor(); }
    // Waits up to `milliseconds` for it, and clears it.
    void wait(int milliseconds) const;

private:
    File file_;
};

} // namespace opr
