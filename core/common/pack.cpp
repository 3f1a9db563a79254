#include "common/pack.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <csignal>
#include <set>
#include <vector>

#include "common/digest.hpp"
#include "common/process.hpp"

namespace opr {
namespace {

constexpr size_t kLargestLibrary = 1 << 30;
// A handler needs a stack of its own, because the crash may be an overflow of the usual one.
constexpr size_t kSignalStackSize = 1 << 17;

const opr_pack_interface *volatile running = nullptr;
volatile sig_atomic_t seconds_in_call = 0;
unsigned seconds_allowed = 0;

void on_crash(int signal) {
    if (running) running->interrupt(OPR_CRASH);
    std::signal(signal, SIG_DFL);
    raise(signal);
}

void on_second(int) {
    if (!running) return;
    seconds_in_call = seconds_in_call + 1;
    if (static_cast<unsigned>(seconds_in_call) > seconds_allowed) running->interrupt(OPR_HANG);
}

// A library holds the state of its call, and dlopen shares a file that is opened twice: load a copy then.
void *open_privately(const std::string &path) {
    static std::set<void *> opened;
    void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library || opened.insert(library).second) return library;
    int copy = memfd_create("pack", MFD_CLOEXEC);
    write_all(copy, read_file(path, kLargestLibrary), "a copy of " + path);
    return dlopen(("/proc/self/fd/" + std::to_string(copy)).c_str(), RTLD_NOW | RTLD_LOCAL);
}

} // namespace

uint64_t Path::digest() const {
    Bytes count;
    Writer(count).number(decisions);
    return Reader(sha256({count, bits, pins}).view()).fixed<uint64_t>();
}

void Outcome::write(Writer &writer) const {
    writer.byte(status).byte(fault).byte(static_cast<uint8_t>(plain)).number(static_cast<uint32_t>(site + 1));
}

Outcome Outcome::read(Reader &reader) {
    return {reader.byte(), reader.byte(), static_cast<int8_t>(reader.byte()),
            static_cast<uint32_t>(reader.below(uint64_t{1} << 32)) - 1};
}

bool disagree(Type result, const Trace &one, const Trace &other) {
    if (one.outcome.status != other.outcome.status || one.outcome.fault != other.outcome.fault) return true;
    if (!one.outcome.has_result()) return false;
    return is_float(result) ? rank_of(result, one.result) != rank_of(result, other.result)
                            : one.result != other.result;
}

Pack::Pack(const std::string &folder, Library library) : folder_(folder) {
    void *loaded = open_privately(folder + (library == Library::Debug ? "/debug.so" : "/operators.so"));
    interface_ = loaded ? static_cast<const opr_pack_interface *>(dlsym(loaded, "opr_pack")) : nullptr;
    if (!interface_)
        throw BadInput("cannot load the pack " + folder + ": " + dlerror(),
                       "make it again with `opreplay build`");
    if (interface_->abi_version > OPR_ABI_VERSION)
        throw BadInput(folder + " is format " + std::to_string(interface_->abi_version) +
                       "; this build reads up to " + std::to_string(OPR_ABI_VERSION));
}

std::optional<uint32_t> Pack::find(View name) const {
    auto all = operators();
    auto at =
        std::partition_point(all.begin(), all.end(), [&](const opr_signature &op) { return op.name < name; });
    if (at == all.end() || at->name != name) return std::nullopt;
    return static_cast<uint32_t>(at - all.begin());
}

Trace Pack::call(uint32_t op, std::span<const View> arguments) const {
    assert(op < interface_->operator_count && arguments.size() == interface_->operators[op].arity);
    opr_bytes encoded[OPR_MAX_ARGUMENTS];
    for (size_t i = 0; i < arguments.size(); i++)
        encoded[i] = {reinterpret_cast<const uint8_t *>(arguments[i].data()),
                      static_cast<uint32_t>(arguments[i].size())};
    seconds_in_call = 0;
    running = interface_;
    const opr_trace &trace = *interface_->call(op, encoded);
    running = nullptr;
    bool plain = trace.result.len > 0 && is_plain_result(static_cast<Type>(interface_->operators[op].result));
    return {{trace.decisions, view(trace.bits), view(trace.pins)},
            {trace.status, trace.fault, plain ? static_cast<int8_t>(trace.result.data[0]) : int8_t{0},
             trace.site},
            view(trace.result),
            trace.leaked,
            trace.unchecked != 0};
}

void guard_calls(unsigned seconds) {
    static std::vector<char> spare_stack(kSignalStackSize);
    stack_t stack{spare_stack.data(), 0, spare_stack.size()};
    sigaltstack(&stack, nullptr);
    // The handlers leave by a jump that keeps the signal mask, so they must not block their signal.
    struct sigaction action {};
    action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
    action.sa_handler = on_crash;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP})
        sigaction(signal, &action, nullptr);
    seconds_allowed = seconds;
    action.sa_handler = on_second;
    sigaction(SIGALRM, &action, nullptr);
    itimerval each_second{{1, 0}, {1, 0}};
    setitimer(ITIMER_REAL, &each_second, nullptr);
}

} // namespace opr
