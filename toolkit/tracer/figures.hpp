// Counts one chunk's figures for the owner's report.
#pragma once

#include "opreplay_runtime/messages/figures.pb.h"
#include "tracer/groups.hpp"

namespace opr {

messages::VerdictReason to_message(Reason reason);
messages::FigurePrecision to_message(Precision precision);

class FigureCounter {
public:
    explicit FigureCounter(const Pack &pack) : pack_(pack) {}

    // Adds the calls that `group.counts` has.
    void add(const CallGroup &group);
    // Adds a call that could not be traced as it was recorded. The name must last until finish().
    void add_unreproduced(View op) { calls_[{op, Reason::NotReproduced}]++; }
    messages::ChunkFigures finish() &&;

private:
    void add_footprint(View op, CheckedVerdict &checked);
    messages::ArgumentFigures &row_of(const CallGroup &group, size_t argument);
    void add_columns(const CallGroup &group);

    const Pack &pack_;
    messages::ChunkFigures figures_;
    std::map<std::pair<View, Reason>, uint64_t> calls_;
    std::map<std::tuple<View, EngineUsed, Method, bool>, uint64_t> footprints_;
    // The rows in figures_, by operator, argument, column and level.
    std::map<std::tuple<uint32_t, size_t, uint32_t, uint8_t>, messages::ArgumentFigures *> rows_;
    // The columns in figures_, by their numbers.
    std::map<uint32_t, messages::ColumnExposure *> columns_;
};

} // namespace opr
