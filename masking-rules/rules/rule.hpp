// A column's rule inside the tracer. Python resolves a column to a specification, and this applies it.
#pragma once

#include <functional>
#include <memory>

#include "rules/domain.hpp"

namespace opr {

// What a rule needs from the tracer.
struct RuleHost {
    // A keyed hash under a key derived from the owner's, for `noise` and `pseudonym`.
    std::function<std::array<char, 32>(View)> keyed_hash;
    // Runs a custom rule in Python. The request holds a plaintext.
    std::function<Bytes(View)> ask_python;
};

// Level 0 is the column's rule, and each further level one of its fallbacks.
class ColumnRule {
public:
    virtual ~ColumnRule() = default;
    virtual unsigned levels() const = 0;
    // Appends all that the rules up to `level` keep of the secret, with its length or scale. It runs for
    // every call, and its output is part of the footprint.
    virtual void keep(unsigned level, View secret, Bytes &kept) = 0;
    // From what `keep` appended, and so never from the secret.
    virtual Guidance guidance(unsigned level, View kept) = 0;
    // Whether the owner lets this very value be revealed, should its path say too much.
    virtual bool allows(View secret) const = 0;
    // The rule's name at this level, for the report and the anonymized log.
    virtual View name(unsigned level) const = 0;
};

// Whether `allow = ["boundary"]` covers this value.
bool is_boundary(Type type, View encoded);

// `specification` comes from opreplay_rules. The rule copies the host.
std::unique_ptr<ColumnRule> make_rule(Type type, View specification, const RuleHost &host);

} // namespace opr
