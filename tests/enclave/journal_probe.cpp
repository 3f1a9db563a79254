// Leaves journals as a killed process would, and prints the calls that are recovered from each.
//     journal_probe steps              a line for each state that a journal passes through
//     journal_probe rotation FOLDER    a line for each log
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <map>

#include "server/spool.hpp"

using namespace opr;

namespace {

const Key key(Bytes(32, 'k'));
const Bytes pack(64, '0');

// The journal does not decrypt, so a letter can stand for the value and its tag.
Bytes text(char stream, char letter) {
    Bytes bytes = Stream::make(OPR_TEXT, {&stream, 1}, Bytes(kSaltSize, stream));
    Writer(bytes).fixed(uint32_t(letter)).raw(Bytes(1 + kTagSize, letter));
    return bytes;
}

// `steps` counts each `begin` and `answer` that has returned.
void make_calls(Journal &journal, volatile int &steps) {
    auto call = [&](View op, Bytes first, Bytes second, Outcome outcome, Bytes result) {
        KnownCiphertext arguments[] = {{first, uint64_t(first[3])}, {second, uint64_t(second[3])}},
                        made{result, 1};
        journal.begin({op, uint32_t(op[0]), arguments, 1000}, 100);
        steps = steps + 1;
        journal.answer(outcome, 0, result.empty() ? nullptr : &made);
        steps = steps + 1;
        journal.finish(500);
    };
    journal.set_query({1, "q"});
    call("f", text('s', 'a'), text('t', 'b'), {}, text('r', 'c'));
    call("g", text('r', 'c'), text('s', 'a'), {.plain = 1}, {});
    journal.set_query({3, "r"});
    call("f", text('s', 'd'), text('s', 'd'), {.status = 2}, {});
}

void print_calls(const LogReader &log) {
    Chunk chunk;
    auto letter = [&](uint32_t value) {
        return value == kNone ? '-' : chunk.ciphertext(value).sealed.back();
    };
    for (const ChunkEntry &entry : log.index().readable()) {
        log.read(entry.offset, entry.digest, chunk);
        for (Call call; chunk.next(call);) {
            std::cout << ' ' << chunk.queries()[call.query].text << ':' << chunk.operators()[call.op] << '('
                      << letter(call.values[0]) << letter(call.values[1]) << ")=";
            if (call.outcome.fault)
                std::cout << fault_name(call.outcome.fault);
            else
                std::cout << +call.outcome.status << +call.outcome.plain << letter(call.result);
        }
    }
    std::cout << '\n';
}

File memory_file() { return File(memfd_create("probe", 0), "probe"); }

std::map<off_t, Bytes> written_parts(const File &file) {
    std::map<off_t, Bytes> parts;
    for (off_t at = 0, end; (at = lseek(file.descriptor(), at, SEEK_DATA)) >= 0; at = end) {
        end = lseek(file.descriptor(), at, SEEK_HOLE);
        file.read_at(at, end - at, parts[at]);
    }
    return parts;
}

void steps() {
    File file = memory_file();
    Journal journal(File(dup(file.descriptor()), "probe"));
    auto &done = *static_cast<volatile int *>(
        mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    pid_t child = fork();
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
        raise(SIGSTOP);
        make_calls(journal, done);
        _exit(0);
    }
    std::pair<int, std::map<off_t, Bytes>> last;
    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status);
         ptrace(PTRACE_SINGLESTEP, child, nullptr, nullptr)) {
        if (std::exchange(last, {done, written_parts(file)}) == last) continue;
        File copy = memory_file(), empty = memory_file();
        for (const auto &[at, bytes] : last.second) copy.write_at(at, bytes);
        LogWriter::begin(empty, key.signer(), pack);
        LogWriter log(std::move(empty), key);
        LogWriter::Lock lock(log);
        Journal(std::move(copy)).recover(log, OPR_CRASH);
        std::cout << last.first;
        print_calls(log.reader());
    }
}

// A worker dies just after it has appended its chunk, and the log rotates before the supervisor notices.
void rotation(const std::filesystem::path &folder) {
    Spool spool(folder, key);
    spool.begin(pack);
    std::string name = spool.new_journal_name(pack), idle = spool.new_journal_name(pack);
    Journal journal(Spool::open_file(name, O_RDWR | O_CREAT)),
        other(Spool::open_file(idle, O_RDWR | O_CREAT));
    int done = 0;
    make_calls(journal, done);
    make_calls(other, done);
    std::filesystem::copy_file(name, folder / "before");
    spool.seal(journal);
    std::filesystem::rename(folder / "before", name);
    spool.finish(pack);
    for (const std::string &each : {name, idle}) spool.recover(each, OPR_CRASH);
    spool.finish();
    for (const auto &entry : std::filesystem::directory_iterator(folder))
        print_calls({File(entry.path(), O_RDONLY), "log"});
}

} // namespace

int main(int, char **words) { View(words[1]) == "steps" ? steps() : rotation(words[2]); }
