// The columns that the tracer has met, each with its rule.
#pragma once

#include <map>

#include "crypto/key.hpp"
#include "rules/rule.hpp"

namespace opr {

// Knows the owner's rules. In the product that is Python (see python_host.hpp).
class RuleSource {
public:
    struct ColumnChoice {
        bool selected;
        Bytes specification; // For make_rule.
    };

    virtual ~RuleSource() = default;
    virtual ColumnChoice choose(Type type, View label) = 0;
    // The request may hold a secret.
    virtual Bytes run_custom_rule(View request) = 0;
};

struct RuledColumn {
    uint32_t number; // Columns are numbered in the order in which they are met.
    Type type;
    std::string label;
    bool selected;
    std::unique_ptr<ColumnRule> rule;
};

class Columns {
public:
    Columns(RuleSource &source, const Key &key);
    // Asks the source about each column only once. The column lasts as long as this object.
    const RuledColumn &find(Type type, View label);

private:
    RuleSource &source_;
    RuleHost host_;
    std::map<std::pair<Type, std::string>, RuledColumn> columns_;
};

} // namespace opr
