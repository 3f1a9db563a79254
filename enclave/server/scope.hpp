// The columns whose values one connection may give to an operator. opreplay_database/viewers/sight.py is the
// twin, and writes the text, in which each column stands between two line breaks:
//
//     "\npublic.staff.name\npublic.staff.pay\n"
//
// A label has no schema, so only the extension looks at that part. No text at all means every column.
#pragma once

#include <set>

#include "common/error.hpp"
#include "common/wire.hpp"

namespace opr {

struct OutOfScope : CheckFailed {
    using CheckFailed::CheckFailed;
};

class Scope {
public:
    explicit Scope(View text = {});

    // Throws OutOfScope unless every column that the label names is in the scope.
    void require(View label) const {
        if (is_limited_) require_columns(label);
    }

private:
    void require_columns(View label) const;

    bool is_limited_;
    std::set<Bytes, std::less<>> columns_;
};

} // namespace opr
