#include "runner/groups.hpp"

#include <algorithm>

namespace opr::runner {

void Groups::Tally::add(const Tally &other) {
    first = std::min(first, other.first);
    calls += other.calls;
    leaked += other.leaked;
    paths += other.paths;
}

Bytes Groups::Tally::line(View example) const {
    return "{\"calls\": " + std::to_string(calls) + ", \"paths\": " + std::to_string(paths) +
           ", \"total_leaked\": " + std::to_string(leaked) + ", \"call\": " + std::to_string(first) +
           Bytes(example) + "}\n";
}

void Groups::add(const Row &row, uint64_t first, uint64_t calls) {
    const Behaviour &now = row.now.behaviour;
    const Outcome &outcome = now.outcome;
    int gravity = outcome.fault ? 0 : row.disagrees() ? 1 : outcome.status ? 2 : 3;
    Group &group = groups_[{row.verdict, gravity, std::string(row.entry->op), outcome.fault, outcome.status,
                            outcome.site, outcome.plain, row.now.detail}];
    if (group.example.empty()) group.example = row.describe(sites_, true);
    auto [tally, is_new] = group.by_path.try_emplace(now.path);
    tally->second.add({first, calls, calls * now.leaked, is_new});
}

std::vector<Bytes> Groups::lines(const anonymized::Log &log) const {
    std::vector<Bytes> lines;
    std::map<uint64_t, std::pair<size_t, Tally>> wanting_example; // By position, to read each chunk once.
    for (const auto &[key, group] : groups_) {
        std::vector<Tally> tallies;
        for (const auto &[path, tally] : group.by_path) tallies.push_back(tally);
        std::ranges::sort(tallies, {},
                          [](const Tally &tally) { return std::pair(~tally.calls, tally.first); });
        while (tallies.size() - 1 > paths_shown_) {
            tallies[paths_shown_].add(tallies.back());
            tallies.pop_back();
        }
        for (const Tally &tally : tallies) {
            if (tallies.size() > 1) wanting_example[tally.first] = {lines.size(), tally};
            lines.push_back(tallies.size() > 1 ? "" : tally.line(group.example));
        }
    }
    std::unique_ptr<anonymized::Chunk> chunk;
    for (const auto &[position, wanting] : wanting_example) {
        if (!chunk || chunk->extent.last < position) chunk = log.chunk(log.seek(position));
        auto call = std::ranges::lower_bound(chunk->calls, position, {}, &anonymized::Call::position);
        lines[wanting.first] =
            wanting.second.line(Row::recorded(chunk->entries[call->entry]).describe(sites_, true));
    }
    return lines;
}

} // namespace opr::runner
