#include "runner/isolation.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace opr::runner {
namespace {

using anonymized::Behaviour;
using anonymized::Entry;
using Entries = std::span<const Entry *const>;

// Longer than guard_calls waits, so this only catches an operator that has disarmed the guard.
constexpr unsigned kPatienceSeconds = 8;
constexpr size_t kLargestReport = 16 << 10;
// A record is a result, a list of decisions, and a few numbers.
constexpr size_t kRoomForNumbers = 256;
constexpr size_t kLargestRecord = kLargestText + kLargestDecisionList + kRoomForNumbers;
constexpr size_t kLargestRecordsShared = 4;

struct SharedRecords {
    std::atomic<size_t> used;
    std::atomic<bool> left_by_choice;
    char records[kLargestRecordsShared * kLargestRecord];
};

Bytes decisions_of_call;

SharedRecords &shared_memory() {
    static void *const memory =
        mmap(nullptr, sizeof(SharedRecords), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    return *static_cast<SharedRecords *>(memory);
}

[[noreturn]] void work(const Pack &pack, Entries entries, SharedRecords &shared) noexcept {
    Bytes record;
    for (const Entry *entry : entries) {
        size_t used = shared.used;
        if (sizeof shared.records - used < kLargestRecord) break;
        std::optional<uint32_t> op = find_operator(pack, *entry);
        record.clear();
        decisions_of_call.clear();
        Writer writer(record);
        writer.byte(op.has_value());
        if (op) {
            call(pack, *op, *entry).write(writer);
            writer.bytes(decisions_of_call);
        }
        record.copy(shared.records + used, record.size());
        shared.used = used + record.size();
    }
    shared.left_by_choice = true;
    _exit(0);
}

// The wait status; nothing if the child had to be killed for making no progress.
std::optional<int> await(pid_t child, const SharedRecords &shared, const sigset_t &child_ended) {
    int status = 0;
    size_t seen = 0;
    for (unsigned idle = 0; waitpid(child, &status, WNOHANG) == 0;) {
        timespec second{1, 0};
        if (sigtimedwait(&child_ended, nullptr, &second) > 0) continue;
        idle = shared.used == seen ? idle + 1 : 0;
        seen = shared.used;
        if (idle < kPatienceSeconds) continue;
        kill(child, SIGKILL);
        waitpid(child, nullptr, 0);
        return std::nullopt;
    }
    return status;
}

// Reads "SUMMARY: AddressSanitizer: heap-buffer-overflow ..." or "SUMMARY: ...: 16 byte(s) leaked ...".
void read_finding(Execution &ran, int errors) {
    auto size = static_cast<size_t>(lseek(errors, 0, SEEK_END));
    ran.report.resize(std::min(size, kLargestReport));
    if (pread(errors, ran.report.data(), ran.report.size(), static_cast<off_t>(size - ran.report.size())) < 0)
        ran.report.clear();
    size_t summary = ran.report.rfind("SUMMARY: "), colon = ran.report.find("Sanitizer: ", summary);
    if (summary == Bytes::npos || colon == Bytes::npos) return;
    std::string finding = ran.report.substr(colon + View("Sanitizer: ").size());
    ran.detail = finding.substr(0, finding.find_first_of(" \n"));
    if (View(ran.report).substr(summary).starts_with("SUMMARY: Undefined"))
        ran.behaviour.outcome.fault = OPR_UNDEFINED_BEHAVIOUR;
    if (finding.find(" byte(s) leaked") == ran.detail.size()) {
        ran.behaviour.outcome.fault = OPR_LEAK;
        ran.behaviour.leaked = std::strtoull(ran.detail.c_str(), nullptr, 10);
        ran.detail = "memory-leak";
    }
}

Execution death(std::optional<int> status) {
    Execution ran;
    ran.behaviour.outcome.fault = status ? OPR_CRASH : OPR_HANG;
    if (!status)
        ran.detail = "did not return in " + std::to_string(kPatienceSeconds) + " seconds";
    else if (WIFSIGNALED(*status))
        ran.detail = "killed by signal " + std::to_string(WTERMSIG(*status));
    else
        ran.detail = "exited with status " + std::to_string(WEXITSTATUS(*status));
    return ran;
}

// Runs at least the first of the entries.
void run_child(const Pack &pack, Entries entries, bool sanitized,
               std::vector<std::optional<Execution>> &executions) {
    SharedRecords &shared = shared_memory();
    shared.used = 0;
    shared.left_by_choice = false;
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, nullptr);
    int errors = sanitized ? memfd_create("sanitizer", 0) : -1;

    pid_t child = fork();
    if (child < 0) throw CheckFailed(std::string("cannot start a process: ") + std::strerror(errno));
    if (child == 0) {
        setpgid(0, 0); // An operator may signal its whole group.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (sanitized) {
            dup2(errors, STDERR_FILENO);
            prctl(PR_SET_DUMPABLE, 1); // LeakSanitizer traces its own process. Stand-ins are no secret.
        } else {
            guard_calls();
        }
        work(pack, entries, shared);
    }
    std::optional<int> status = await(child, shared, child_ended);

    Reader reader({shared.records, std::min(shared.used.load(), sizeof shared.records)}, "operator's result");
    size_t recorded = 0;
    for (; !reader.done() && recorded < entries.size(); recorded++) {
        std::optional<Execution> &execution = executions.emplace_back();
        if (reader.byte()) execution = Execution{Behaviour::read(reader), {}, {}, Bytes(reader.bytes())};
    }
    if (recorded < entries.size() && (!shared.left_by_choice || recorded == 0)) {
        executions.emplace_back(death(status));
        if (sanitized) read_finding(*executions.back(), errors);
    }
    if (sanitized) close(errors);
}

} // namespace

std::optional<uint32_t> find_operator(const Pack &pack, const Entry &entry) {
    std::optional<uint32_t> op = pack.find(entry.op);
    if (!op || pack.operators()[*op].arity != entry.arguments.size()) return std::nullopt;
    for (size_t i = 0; i < entry.arguments.size(); i++)
        if (pack.operators()[*op].arguments[i] != entry.arguments[i].type) return std::nullopt;
    return op;
}

Behaviour call(const Pack &pack, uint32_t op, const Entry &entry) {
    View arguments[OPR_MAX_ARGUMENTS];
    for (size_t i = 0; i < entry.arguments.size(); i++) arguments[i] = entry.arguments[i].value;
    return Behaviour::of(static_cast<Type>(pack.operators()[op].result),
                         pack.call(op, {arguments, entry.arguments.size()}));
}

std::vector<std::optional<Execution>> run_isolated(const Pack &pack, Entries entries, bool sanitized) {
    std::vector<std::optional<Execution>> executions;
    executions.reserve(entries.size());
    while (executions.size() < entries.size())
        run_child(pack, entries.subspan(executions.size()), sanitized, executions);
    return executions;
}

void note_decision(uint32_t site, uint64_t value) {
    if (decisions_of_call.size() < kLargestDecisionList) Writer(decisions_of_call).number(site).number(value);
}

} // namespace opr::runner
