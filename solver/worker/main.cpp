// The solver as a program (see opreplay_solver/worker.py). It is given packs and footprints, and never a key.
//   'O' the settings   ->  'O'
//   'B' footprints     ->  'B' their verdicts; meanwhile it may ask 'S', an SMT query
#include <algorithm>

#include "worker/job.hpp"

using namespace opr;

namespace {

Bytes solve_batch(Workshop &workshop, View batch) {
    Bytes verdicts;
    for (Reader footprints(batch); !footprints.done();) {
        Verdict verdict = Job(workshop, footprints.bytes()).solve();
        std::erase(verdict.sites, OPR_NO_SITE);
        std::sort(verdict.sites.begin(), verdict.sites.end());
        verdict.sites.erase(std::unique(verdict.sites.begin(), verdict.sites.end()), verdict.sites.end());
        Writer(verdicts).bytes(verdict.serialize());
    }
    return verdicts;
}

} // namespace

int main() {
    return run_program([](const Channel &channel) {
        guard_calls();
        std::optional<Message> opening = channel.receive();
        if (!opening) return;
        Workshop workshop(channel, Reader(opening->body));
        channel.send('O');
        while (std::optional<Message> batch = channel.receive())
            channel.send('B', solve_batch(workshop, batch->body));
    });
}
