// Lists, groups or replays the selected calls of a log. Operators are stateless, so a stand-in is run once
// for all the calls of a chunk that share it.
#include "runner/filter.hpp"
#include "runner/groups.hpp"
#include "runner/json.hpp"
#include "runner/requests.hpp"

namespace opr::runner {
namespace {

// Lines are sent once there are this many bytes of them, which keeps both the messages and their number
// small.
constexpr size_t kBytesInMessage = 1 << 18;

Filter filter_of(const Channel &channel, const schema::Query &query) {
    auto has_operator = [&](View name) {
        schema::NameMet question;
        question.set_op(Bytes(name));
        return !query.by_operator() || channel.ask_question<schema::NameJudged>(question).selected();
    };
    auto has_column = [&](View label) {
        schema::NameMet question;
        question.set_column(Bytes(label));
        return channel.ask_question<schema::NameJudged>(question).selected();
    };
    return {.selection = Selection(query.selection()),
            .operators = NameFilter(has_operator),
            .columns = NameFilter(has_column),
            .paths = {query.paths().begin(), query.paths().end()},
            .only_failing = query.failing(),
            // Plain sources have no step budget, so a hang would keep the replay waiting.
            .without_hangs = query.sanitized()};
}

class QueryRun {
public:
    QueryRun(const Channel &channel, const schema::Query &query)
        : channel_(channel), query_(query), log_(query.log().path(), query.log().name()),
          filter_(filter_of(channel, query)), sites_(query.sites().begin(), query.sites().end()),
          groups_(sites_, query.paths_shown()) {
        if (!query.pack().empty())
            replayer_.emplace(log_.header(), query.pack(), query.reference(), query.sanitized());
        for (size_t verdict = 0; verdict < kVerdicts; verdict++)
            is_wanted_[verdict] = std::ranges::count(query.verdicts(), kVerdictNames[verdict]) > 0;
    }

    schema::Counts run() {
        Selection::Span hull = filter_.selection.hull();
        size_t begin = log_.seek(hull.first);
        size_t end = std::min(log_.seek(hull.last) + 1, log_.index().size());
        for (size_t number = begin; number < end && listed_ < query_.limit(); number++) {
            take(*log_.chunk(number));
            send_lines_above(0);
            schema::Reply reply;
            reply.mutable_progress()->set_done(number + 1 - begin);
            reply.mutable_progress()->set_total(end - begin);
            channel_.send_message(reply);
        }
        for (const Bytes &line : groups_.lines(log_)) {
            lines_ += line;
            send_lines_above(kBytesInMessage);
        }
        send_lines_above(0);
        for (size_t verdict = 0; verdict < kVerdicts; verdict++)
            (*counts_.mutable_verdicts())[kVerdictNames[verdict]] = by_verdict_[verdict];
        return counts_;
    }

private:
    // What stands in place of a row's number for an entry that has no row.
    static constexpr uint32_t kUnseen = UINT32_MAX, kLeftOut = UINT32_MAX - 1;

    // What is known about a row's calls in this chunk.
    struct RowUse {
        bool wanted = false;
        uint64_t first = 0, calls = 0;
        Bytes description;
    };

    void take(const anonymized::Chunk &chunk) {
        std::vector<anonymized::Call> calls = chunk.calls;
        std::erase_if(calls,
                      [&](const auto &call) { return !filter_.selection.has_position(call.position); });

        std::vector<uint32_t> row_of(chunk.entries.size(), kUnseen);
        std::vector<const Entry *> entries;
        for (const anonymized::Call &call : calls) {
            if (row_of[call.entry] != kUnseen) continue;
            bool admitted = filter_.admits(chunk.entries[call.entry]);
            row_of[call.entry] = admitted ? entries.size() : kLeftOut;
            if (admitted) entries.push_back(&chunk.entries[call.entry]);
        }
        std::vector<Row> rows = rows_of(entries);
        std::vector<RowUse> uses(rows.size());
        for (size_t i = 0; i < rows.size(); i++)
            uses[i].wanted = !is_unseen(rows[i]) && is_wanted_[static_cast<size_t>(rows[i].verdict)] &&
                             (!query_.only_disagreeing() || rows[i].disagrees());

        for (const anonymized::Call &call : calls) {
            uint32_t row = row_of[call.entry];
            if (row == kLeftOut) continue;
            RowUse &use = uses[row];
            if (use.calls++ == 0) use.first = call.position;
            if (!use.wanted) continue;
            if (query_.form() != schema::Query::GROUPS) list(call.position, rows[row], use);
            if (++listed_ == query_.limit()) break;
        }
        for (size_t i = 0; i < rows.size(); i++) count(rows[i], uses[i]);
    }

    bool is_unseen(const Row &row) const {
        return row.verdict != Verdict::Missing && !row.now.behaviour.outcome.fault &&
               std::ranges::count(query_.unseen_faults(), outcome_name(row.entry->recorded.outcome)) > 0;
    }

    std::vector<Row> rows_of(const std::vector<const Entry *> &entries) const {
        if (replayer_) return replayer_->replay(entries);
        std::vector<Row> rows;
        rows.reserve(entries.size());
        for (const Entry *entry : entries) rows.push_back(Row::recorded(*entry));
        return rows;
    }

    void list(uint64_t position, const Row &row, RowUse &use) {
        if (use.description.empty())
            use.description = row.describe(sites_, query_.form() == schema::Query::DETAILED_LINES) + "}\n";
        lines_ += "{\"call\": ";
        json::append_number(lines_, position);
        lines_ += use.description;
        send_lines_above(kBytesInMessage);
    }

    void count(const Row &row, const RowUse &use) {
        if (is_unseen(row)) return counts_.set_unseen(counts_.unseen() + use.calls);
        by_verdict_[static_cast<size_t>(row.verdict)] += use.calls;
        if (!row.as_recorded) counts_.set_unlike_recorded(counts_.unlike_recorded() + use.calls);
        if (row.now.behaviour.outcome.fault)
            counts_.set_faults(counts_.faults() + use.calls);
        else if (row.disagrees())
            counts_.set_disagreeing(counts_.disagreeing() + use.calls);
        if (query_.form() == schema::Query::GROUPS && use.wanted && use.calls > 0)
            groups_.add(row, use.first, use.calls);
    }

    void send_lines_above(size_t bytes) {
        if (lines_.size() <= bytes) return;
        schema::Reply reply;
        reply.set_lines(lines_);
        channel_.send_message(reply);
        lines_.clear();
    }

    const Channel &channel_;
    const schema::Query &query_;
    const anonymized::Log log_;
    Filter filter_;
    const Sites sites_;
    Groups groups_;
    std::optional<Replayer> replayer_;
    bool is_wanted_[kVerdicts] = {};
    Bytes lines_;
    uint64_t listed_ = 0, by_verdict_[kVerdicts] = {};
    schema::Counts counts_;
};

} // namespace

schema::Counts run_query(const Channel &channel, const schema::Query &query) {
    return QueryRun(channel, query).run();
}

} // namespace opr::runner
