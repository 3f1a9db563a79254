#include <algorithm>

#include "search/readable.hpp"
#include "worker/stand_in.hpp"

namespace opr {
namespace {

constexpr uint64_t kPolishWork = 4'000'000;

class Polisher {
public:
    Polisher(Finder &finder, Assignment &assignment)
        : finder_(finder), problem_(finder.problem), assignment_(assignment),
          runs_(finder.runs_allowed(kPolishWork)) {}

    void run() {
        for (uint32_t at = 0; at < problem_.cells.size(); at++)
            problem_.cells[at].is_byte() ? polish_byte(at) : polish_number(at);
        for (size_t argument = 0; argument < problem_.domains.size(); argument++)
            if (problem_.variables.types[argument] == OPR_TEXT) mend_encoding(argument);
    }

private:
    bool keeps(const Assignment &trial) {
        if (runs_ == 0) return false;
        runs_--;
        return finder_.confirm(trial) && (assignment_ = trial, true);
    }

    bool takes(uint32_t at, Wide value) {
        if (runs_ == 0 || !problem_.cells[at].has(value)) return false;
        Assignment trial = assignment_;
        trial[at] = value;
        if (keeps(trial)) return true;
        // Cells that were equal may have to stay so.
        if (std::count(trial.begin(), trial.end(), assignment_[at]) == 0) return false;
        for (size_t other = 0; other < trial.size(); other++)
            if (trial[other] == assignment_[at] && problem_.cells[other].has(value)) trial[other] = value;
        return keeps(trial);
    }

    void polish_byte(uint32_t at) {
        for (Style style : {Style::Plain, Style::Readable}) {
            if (problem_.cells[at].readable.has(static_cast<uint8_t>(assignment_[at]))) return;
            for (int tries = 0; tries < 4; tries++)
                if (takes(at, finder_.any_value(at, style, assignment_))) return;
        }
    }

    void polish_number(uint32_t at) {
        const Cell &cell = problem_.cells[at];
        NumberGuesser guesser(cell.type, cell.scale, cell.ranks, finder_.job.random);
        for (int tries = 0; tries < 16 && !guesser.everyday_range().has(assignment_[at]); tries++)
            if (takes(at, guesser.ordinary())) return;
        for (int tries = 0; tries < 512 && guesser.oddness(assignment_[at]) > 0; tries++) {
            Number own{cell.type, cell.scale, assignment_[at]};
            if (Wide guess = guesser.wild({&own, 1}); guesser.oddness(guess) < guesser.oddness(own.rank))
                takes(at, guess);
        }
        for (unsigned digits : {3, 4, 6, 9, 12})
            if (Wide simpler = guesser.rounded(assignment_[at], digits);
                simpler == assignment_[at] || takes(at, simpler))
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
        for (int tries = 0; tries < 32; tries++) {
            Assignment trial = assignment_;
            for (size_t i = 0; i < sets.size(); i++) {
                Wide &value = trial[problem_.cell_of(argument, i)];
                if (!sets[i].has(static_cast<uint8_t>(value))) value = any_of(sets[i], finder_.job.random);
            }
            if (keeps(trial)) return;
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
