// Makes a stand-in easier to read, one cell at a time. A change is kept only if it still takes the path.
#include <algorithm>

#include "search/readable.hpp"
#include "worker/stand_in.hpp"

namespace opr {
namespace {

constexpr uint64_t kPolishWork = 4'000'000;
// How often each kind of change is tried. The work above bounds all of them together.
constexpr int kTriesAtByte = 4, kTriesAtEverydayNumber = 16, kTriesAtSmallerNumber = 512,
              kTriesAtEncoding = 32;

class Polisher {
public:
    Polisher(Finder &finder, Assignment &assignment)
        : finder_(finder), problem_(finder.problem), assignment_(assignment),
          runs_(finder.runs_allowed(kPolishWork)) {}

    void run() {
        for (uint32_t at = 0; at < problem_.cells.size(); at++)
            if (problem_.cells[at].is_byte())
                polish_byte(at);
            else
                polish_number(at);
        for (size_t argument = 0; argument < problem_.domains.size(); argument++)
            if (is_bytes(problem_.variables.types[argument])) mend_encoding(argument);
    }

private:
    bool try_assignment(const Assignment &trial) {
        if (runs_ == 0) return false;
        runs_--;
        if (!finder_.confirm(trial)) return false;
        assignment_ = trial;
        return true;
    }

    bool try_value(uint32_t at, Wide value) {
        if (runs_ == 0 || !problem_.cells[at].has(value)) return false;
        Assignment trial = assignment_;
        trial[at] = value;
        if (try_assignment(trial)) return true;
        // Cells that were equal may have to stay so.
        if (std::count(trial.begin(), trial.end(), assignment_[at]) == 0) return false;
        for (size_t other = 0; other < trial.size(); other++)
            if (trial[other] == assignment_[at] && problem_.cells[other].has(value)) trial[other] = value;
        return try_assignment(trial);
    }

    void polish_byte(uint32_t at) {
        for (Style style : {Style::Plain, Style::Readable}) {
            if (problem_.cells[at].readable.has(static_cast<uint8_t>(assignment_[at]))) return;
            for (int tries = 0; tries < kTriesAtByte; tries++)
                if (try_value(at, finder_.any_value(at, style, assignment_))) return;
        }
    }

    void polish_number(uint32_t at) {
        const Cell &cell = problem_.cells[at];
        NumberGuesser guesser(cell.type, cell.scale, cell.ranks, finder_.job.random);
        for (int tries = 0; tries < kTriesAtEverydayNumber && !guesser.everyday_range().has(assignment_[at]);
             tries++)
            if (try_value(at, guesser.ordinary())) return;
        for (int tries = 0; tries < kTriesAtSmallerNumber && guesser.oddness(assignment_[at]) > 0; tries++) {
            Number own{cell.type, cell.scale, assignment_[at]};
            if (Wide guess = guesser.wild({&own, 1}); guesser.oddness(guess) < guesser.oddness(own.rank))
                try_value(at, guess);
        }
        for (unsigned digits : {3, 4, 6, 9, 12})
            if (Wide simpler = guesser.rounded(assignment_[at], digits);
                simpler == assignment_[at] || try_value(at, simpler))
                return;
    }

    // Bytes that had to stay outside ASCII are built into whole characters.
    void mend_encoding(size_t argument) {
        std::vector<ByteSet> sets(problem_.variables.count(argument));
        bool needed = false;
        for (size_t i = 0; i < sets.size(); i++) {
            const Cell &cell = problem_.cells[problem_.cell_of(argument, i)];
            auto byte = static_cast<uint8_t>(assignment_[problem_.cell_of(argument, i)]);
            bool stubborn = byte >= 0x80 && !cell.readable.has(byte);
            sets[i] = !stubborn ? cell.bytes
                                : cell.bytes &
                                      (kContinuation.has(byte) ? kContinuation : ByteSet::range(0xC0, 0xFF));
            needed |= stubborn;
        }
        if (!needed) return;
        make_readable(sets);
        for (int tries = 0; tries < kTriesAtEncoding; tries++) {
            Assignment trial = assignment_;
            for (size_t i = 0; i < sets.size(); i++) {
                Wide &value = trial[problem_.cell_of(argument, i)];
                if (!sets[i].has(static_cast<uint8_t>(value))) value = any_of(sets[i], finder_.job.random);
            }
            if (try_assignment(trial)) return;
        }
    }

    Finder &finder_;
    const Problem &problem_;
    Assignment &assignment_;
    uint64_t runs_;
};

} // namespace

void polish(Finder &finder, Assignment &assignment) { Polisher(finder, assignment).run(); }

} // namespace opr
