// Gets rules and verdicts from the Python process that started this program (opreplay/anonymize/host.py).
// It may be used only while Python waits for the reply to a request.
#pragma once

#include "common/channel.hpp"
#include "tracer/columns.hpp"
#include "tracer/verdicts.hpp"

namespace opr {

class PythonHost final : public RuleSource, public Solvers {
public:
    explicit PythonHost(const Channel &channel) : channel_(channel) {}

    ColumnChoice choose(Type type, View label) override;
    Bytes run_custom_rule(View request) override;
    Bytes solve(std::vector<Bytes> batches) override;

private:
    const Channel &channel_;
};

} // namespace opr
