// One chunk's figures for the owner's report. opreplay/anonymize/tally.py merges and reads them: a row is a
// key, numbers that add up, and numbers of which the largest counts.
#pragma once

#include "tracer/cases.hpp"

namespace opr {

class Tally {
public:
    explicit Tally(const Pack &pack) : pack_(pack) {}

    void add(const Case &finished);
    // Calls that could not be traced as they were recorded.
    void add_unreproduced(View op);
    void write(Writer &writer) const;

private:
    struct Row {
        std::vector<double> sums, peaks;
        void add(size_t at, double amount);
    };
    void add_footprint(View op, Answer &answer);
    void add_argument(View op, const Case &finished, size_t argument);
    // The row whose key is in key_.
    Row &row() { return rows_[key_]; }
    Writer start(char kind, View op);

    const Pack &pack_;
    std::map<Bytes, Row> rows_;
    Bytes key_, footprints_;
};

} // namespace opr
