#include "tracer/figures.hpp"

#include <algorithm>

#include "tracer/exposure.hpp"

namespace opr {
namespace {

using anonymized::Mark;

messages::VerdictMethod to_message(Method method) {
    switch (method) {
    case Method::None: return messages::NO_METHOD;
    case Method::Search: return messages::BY_SEARCH;
    case Method::ByteSets: return messages::BY_BYTE_SETS;
    case Method::Smt: return messages::BY_SMT;
    }
    throw BadInput("a verdict names an unknown method");
}

messages::VerdictEngine to_message(EngineUsed engine) {
    switch (engine) {
    case EngineUsed::None: return messages::NO_ENGINE;
    case EngineUsed::Embedded: return messages::EMBEDDED_ENGINE;
    case EngineUsed::Klee: return messages::KLEE_ENGINE;
    }
    throw BadInput("a verdict names an unknown engine");
}

void add_withheld(messages::ArgumentFigures &row, const Verdict &verdict, size_t argument, uint64_t calls) {
    messages::WithheldKey key;
    key.set_reason(opr::to_message(verdict.reason));
    // With no argument to blame, each one's row tells where and why.
    key.set_is_cause(!verdict.argument || *verdict.argument == argument);
    key.set_detail(key.is_cause() ? verdict.detail : "");
    if (key.is_cause() && !verdict.sites.empty()) key.set_site(verdict.sites.back());
    for (messages::WithheldCount &count : *row.mutable_withheld()) {
        const messages::WithheldKey &known = count.key();
        if (known.reason() == key.reason() && known.is_cause() == key.is_cause() &&
            known.has_site() == key.has_site() && known.site() == key.site() &&
            known.detail() == key.detail()) {
            count.set_calls(count.calls() + calls);
            return;
        }
    }
    messages::WithheldCount &count = *row.add_withheld();
    *count.mutable_key() = std::move(key);
    count.set_calls(calls);
}

void add_bits(messages::ArgumentFigures &row, const Figure &figure, uint64_t calls) {
    bool is_first = row.released() == 0;
    auto most = [&](double so_far, double bits) { return is_first ? bits : std::max(so_far, bits); };
    row.set_total_rule_bits(row.total_rule_bits() + static_cast<double>(calls) * figure.rule_bits);
    row.set_total_path_bits(row.total_path_bits() + static_cast<double>(calls) * figure.path_bits);
    row.set_most_rule_bits(most(row.most_rule_bits(), figure.rule_bits));
    row.set_most_path_bits(most(row.most_path_bits(), figure.path_bits));
    if (is_first || figure.candidate_bits < row.fewest_candidate_bits()) {
        row.set_fewest_candidate_bits(figure.candidate_bits);
        row.set_fewest_is_bound(false);
    }
    if (figure.candidate_bits == row.fewest_candidate_bits() && figure.precision == Precision::Bound)
        row.set_fewest_is_bound(true);
    row.set_weakest_precision(std::max(row.weakest_precision(), opr::to_message(figure.precision)));
}

void add_text_bytes(messages::ArgumentFigures &row, View marks, const Figure &figure, uint64_t calls) {
    int length = static_cast<int>(std::min(marks.size(), kPicturedBytes));
    // Indexing a repeated field checks its size each time, which costs more than the counting.
    auto counts_in = [&](google::protobuf::RepeatedField<uint64_t> *field) {
        if (field->size() < length) field->Resize(length, 0);
        return std::span(field->mutable_data(), length);
    };
    std::span<uint64_t> present = counts_in(row.mutable_present()), kept = counts_in(row.mutable_kept()),
                        masked = counts_in(row.mutable_masked()), pinned = counts_in(row.mutable_pinned());
    for (int at = 0; at < length; at++) {
        auto mark = static_cast<Mark>(marks[at]);
        present[at] += calls;
        if (mark == Mark::Hidden) continue;
        (mark == Mark::Masked ? masked : kept)[at] += calls;
    }
    if (figure.pinned.none()) return;
    for (int at = 0; at < length; at++)
        if (figure.pinned[at]) pinned[at] += calls;
}

void add_released(messages::ArgumentFigures &row, const CallGroup &group, size_t argument) {
    const CheckedVerdict &checked = *group.checked;
    const Figure &figure = checked.verdict.figures[argument];
    uint64_t calls = group.counts.calls;
    add_bits(row, figure, calls);
    row.set_released(row.released() + calls);
    if (group.levels.is_allowed(argument)) row.set_allowed(row.allowed() + calls);
    if (figure.relation == Relation::Exact) row.set_related(row.related() + calls);
    if (checked.not_preferred[argument]) row.set_not_preferred(row.not_preferred() + calls);
    if (is_bytes(group.columns[argument]->type)) add_text_bytes(row, checked.marks[argument], figure, calls);
}

} // namespace

messages::VerdictReason to_message(Reason reason) {
    switch (reason) {
    case Reason::Released: return messages::RELEASED;
    case Reason::TooFewCandidates: return messages::TOO_FEW_CANDIDATES;
    case Reason::SpanTooNarrow: return messages::SPAN_TOO_NARROW;
    case Reason::TooManyPinned: return messages::TOO_MANY_PINNED;
    case Reason::TooManyBits: return messages::TOO_MANY_BITS;
    case Reason::MaskConflict: return messages::MASK_CONFLICT;
    case Reason::NoModel: return messages::NO_MODEL;
    case Reason::Unsolved: return messages::UNSOLVED;
    case Reason::NotVerified: return messages::NOT_VERIFIED;
    case Reason::NotReproduced: return messages::NOT_REPRODUCED;
    case Reason::TooFewPlausible: return messages::TOO_FEW_PLAUSIBLE;
    case Reason::NotListed: return messages::NOT_LISTED;
    case Reason::RelationKept: return messages::RELATION_KEPT;
    case Reason::OutOfWork: return messages::OUT_OF_WORK;
    }
    throw BadInput("a verdict names an unknown reason");
}

messages::FigurePrecision to_message(Precision precision) {
    switch (precision) {
    case Precision::Exact: return messages::EXACT;
    case Precision::Bound: return messages::BOUND;
    case Precision::Estimate: return messages::ESTIMATE;
    }
    throw BadInput("a verdict names an unknown precision");
}

void FigureCounter::add_footprint(View op, CheckedVerdict &checked) {
    checked.counted = true;
    figures_.add_footprint_ids(Reader(checked.key.view()).fixed<uint64_t>());
    footprints_[{op, checked.verdict.engine, checked.verdict.method, checked.from_cache}]++;
}

messages::ArgumentFigures &FigureCounter::row_of(const CallGroup &group, size_t argument) {
    const RuledColumn &column = *group.columns[argument];
    uint8_t level = group.levels.level[argument];
    messages::ArgumentFigures *&row = rows_[{group.op, argument, column.number, level}];
    if (row) return *row;
    row = figures_.add_arguments();
    messages::ArgumentKey &key = *row->mutable_key();
    key.set_op(pack_.operators()[group.op].name);
    key.set_index(static_cast<uint32_t>(argument));
    key.set_label(column.label);
    key.set_type(column.type);
    key.set_rule(Bytes(column.rule->name(level)));
    key.set_level(level);
    return *row;
}

void FigureCounter::add_columns(const CallGroup &group) {
    for (size_t argument = 0; argument < group.arity; argument++) {
        const RuledColumn *column = group.columns[argument];
        bool is_counted = std::count(group.columns, group.columns + argument, column) > 0;
        if (!group.from_rows[argument] || is_counted) continue;
        messages::ColumnExposure *&exposure = columns_[column->number];
        if (!exposure) {
            exposure = figures_.add_columns();
            exposure->set_type(column->type);
            exposure->set_label(column->label);
        }
        add_exposure(*exposure, pack_.operators()[group.op], group, argument);
    }
}

void FigureCounter::add(const CallGroup &group) {
    View op = pack_.operators()[group.op].name;
    const Verdict &verdict = group.checked->verdict;
    if (!group.checked->counted) add_footprint(op, *group.checked);
    calls_[{op, verdict.reason}] += group.counts.calls;
    add_columns(group);
    for (size_t argument = 0; argument < group.arity; argument++) {
        messages::ArgumentFigures &row = row_of(group, argument);
        if (verdict.argument == argument) row.set_at_boundary(row.at_boundary() + group.counts.at_boundary);
        row.set_equal_to_public(row.equal_to_public() + group.counts.equal_to_public[argument]);
        if (verdict.released())
            add_released(row, group, argument);
        else
            add_withheld(row, verdict, argument, group.counts.calls);
    }
}

messages::ChunkFigures FigureCounter::finish() && {
    for (const auto &[key, calls] : calls_) {
        const auto &[op, reason] = key;
        messages::CallCount &count = *figures_.add_calls();
        count.set_op(Bytes(op));
        count.set_reason(to_message(reason));
        count.set_calls(calls);
    }
    for (const auto &[key, footprints] : footprints_) {
        const auto &[op, engine, method, from_cache] = key;
        messages::FootprintCount &count = *figures_.add_footprints();
        count.set_op(Bytes(op));
        count.set_engine(to_message(engine));
        count.set_method(to_message(method));
        count.set_from_cache(from_cache);
        count.set_footprints(footprints);
    }
    return std::move(figures_);
}

} // namespace opr
