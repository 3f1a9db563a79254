#include "runner/groups.hpp"

#include <algorithm>

namespace opr::runner {

namespace {

// The order in which groups of one verdict are shown.
int rank_by_gravity(const Row &row) {
    enum { kFault, kWrong, kError, kOk };
    const Outcome &outcome = row.now.behaviour.outcome;
    if (outcome.fault) return kFault;
    if (row.disagrees()) return kWrong;
    return outcome.status ? kError : kOk;
}

} // namespace

void Groups::PathCount::add(const PathCount &other) {
    first = std::min(first, other.first);
    calls += other.calls;
    leaked += other.leaked;
    paths += other.paths;
}

Bytes Groups::PathCount::line(View example) const {
    return "{\"calls\": " + std::to_string(calls) + ", \"paths\": " + std::to_string(paths) +
           ", \"total_leaked\": " + std::to_string(leaked) + ", \"call\": " + std::to_string(first) +
           Bytes(example) + "}\n";
}

void Groups::add(const Row &row, uint64_t first, uint64_t calls) {
    const Behaviour &now = row.now.behaviour;
    const Outcome &outcome = now.outcome;
    Group &group = groups_[{row.verdict, rank_by_gravity(row), std::string(row.entry->op), outcome.fault,
                            outcome.status, outcome.site, outcome.plain, row.now.detail}];
    if (group.example.empty()) group.example = row.describe(sites_, true);
    auto [count, is_new] = group.by_path.try_emplace(now.path);
    count->second.add({first, calls, calls * now.leaked, is_new});
}

std::vector<Bytes> Groups::lines(const anonymized::Log &log) const {
    std::vector<Bytes> lines;
    std::map<uint64_t, std::pair<size_t, PathCount>> wanting_example; // By position, to read each chunk once.
    for (const auto &[key, group] : groups_) {
        std::vector<PathCount> counts;
        for (const auto &[path, count] : group.by_path) counts.push_back(count);
        std::ranges::sort(counts, [](const PathCount &one, const PathCount &other) {
            return one.calls != other.calls ? one.calls > other.calls : one.first < other.first;
        });
        while (counts.size() - 1 > paths_shown_) {
            counts[paths_shown_].add(counts.back());
            counts.pop_back();
        }
        for (const PathCount &count : counts) {
            if (counts.size() > 1) wanting_example[count.first] = {lines.size(), count};
            lines.push_back(counts.size() > 1 ? "" : count.line(group.example));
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
