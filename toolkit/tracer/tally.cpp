#include "tracer/tally.hpp"

#include <algorithm>

namespace opr {
namespace {

// The sums of an argument's row. Four for each byte of a text follow: present, kept, masked and pinned.
enum { kReleased, kAllowed, kAtBoundary, kNotPreferred, kEqualToPublic, kRuleBits, kPathBits, kPositions };

View as_bytes(const std::vector<double> &numbers) {
    return {reinterpret_cast<const char *>(numbers.data()), numbers.size() * sizeof(double)};
}

} // namespace

void Tally::Row::add(size_t at, double amount) {
    if (sums.size() <= at) sums.resize(at + 1);
    sums[at] += amount;
}

Writer Tally::start(char kind, View op) {
    key_.clear();
    return Writer(key_).fixed(kind).bytes(op);
}

void Tally::add_footprint(View op, Answer &answer) {
    answer.counted = true;
    footprints_.append(answer.key.view().substr(0, 8));
    start('F', op).fixed(answer.verdict.engine).fixed(answer.verdict.method).byte(answer.from_cache);
    row().add(0, 1);
}

void Tally::add_argument(View op, const Case &finished, size_t argument) {
    const Answer &answer = *finished.answer;
    const Verdict &verdict = answer.verdict;
    const Column &column = *finished.columns[argument];
    double calls = finished.counts.calls;
    uint8_t level = finished.levels.level[argument];
    bool is_cause = verdict.argument == argument;
    Writer key = start('A', op);
    key.number(argument).bytes(column.label).byte(column.type).bytes(column.rule->name(level)).number(level);
    Row &own = row();
    own.add(kAtBoundary, is_cause ? finished.counts.at_boundary : 0);
    own.add(kEqualToPublic, finished.counts.equal_to_public[argument]);
    if (!verdict.released()) {
        key_[0] = 'W';
        // With no argument to blame, each one's row tells where and why.
        bool explains = is_cause || !verdict.argument;
        key.fixed(verdict.reason).byte(explains).bytes(explains ? View(verdict.detail) : View());
        if (explains && !verdict.sites.empty()) key.number(verdict.sites.back());
        row().add(0, calls);
        return;
    }
    const Figure &figure = verdict.figures[argument];
    own.add(kReleased, calls);
    own.add(kAllowed, calls * finished.levels.is_allowed(argument));
    own.add(kNotPreferred, calls * answer.not_preferred[argument]);
    own.add(kRuleBits, calls * figure.rule_bits);
    own.add(kPathBits, calls * figure.path_bits);
    double peaks[] = {figure.rule_bits, figure.path_bits, -figure.candidate_bits,
                      static_cast<double>(figure.precision)};
    if (own.peaks.empty()) own.peaks.assign(std::begin(peaks), std::end(peaks));
    for (size_t i = 0; i < std::size(peaks); i++) own.peaks[i] = std::max(own.peaks[i], peaks[i]);
    if (column.type != OPR_TEXT) return;
    size_t length = std::min(answer.marks[argument].size(), kPicturedBytes);
    own.sums.resize(std::max(own.sums.size(), kPositions + 4 * length));
    for (size_t at = 0; at < length; at++) {
        auto mark = static_cast<anonymized::Mark>(answer.marks[argument][at]);
        double *sums = &own.sums[kPositions + 4 * at];
        sums[0] += calls;
        if (mark != anonymized::Mark::Hidden) sums[mark == anonymized::Mark::Masked ? 2 : 1] += calls;
        if (figure.pinned[at]) sums[3] += calls;
    }
}

void Tally::add(const Case &finished) {
    View op = pack_.operators()[finished.op].name;
    if (!finished.answer->counted) add_footprint(op, *finished.answer);
    start('O', op).fixed(finished.answer->verdict.reason);
    row().add(0, finished.counts.calls);
    for (size_t argument = 0; argument < finished.arity; argument++) add_argument(op, finished, argument);
}

void Tally::add_unreproduced(View op) {
    start('O', op).fixed(Reason::NotReproduced);
    row().add(0, 1);
}

void Tally::write(Writer &writer) const {
    writer.bytes(footprints_);
    for (const auto &[key, each] : rows_)
        writer.bytes(key).bytes(as_bytes(each.sums)).bytes(as_bytes(each.peaks));
}

} // namespace opr
