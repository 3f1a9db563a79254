// The columns that the tracer has met, each with its rule. Python decides which rule that is.
#pragma once

#include <map>

#include "common/channel.hpp"
#include "crypto/key.hpp"
#include "rules/rule.hpp"

namespace opr {

struct Column {
    uint32_t number;
    Type type;
    std::string label;
    bool selected;
    std::unique_ptr<ColumnRule> rule;
};

class Columns {
public:
    Columns(const Channel &channel, const Key &key);
    const Column &find(Type type, View label);

private:
    const Channel &channel_;
    RuleHost host_;
    std::map<std::pair<Type, std::string>, Column> columns_;
};

} // namespace opr
