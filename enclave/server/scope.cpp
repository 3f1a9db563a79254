#include "server/scope.hpp"

#include <algorithm>

#include "crypto/label.hpp"

namespace opr {
namespace {

// What a label has in place of a column if its constant meets none.
constexpr View kNoColumn = "constant";
// Such a constant of a statement that writes may be stored in any column.
constexpr View kMaybeStored = "constant:value";

} // namespace

Scope::Scope(View text) : is_limited_(!text.empty()), columns_{Bytes(kNoColumn)} {
    while (!text.empty()) {
        View line = text.substr(0, text.find('\n'));
        if (size_t dot = line.find('.'); dot != View::npos) columns_.emplace(line.substr(dot + 1));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
}

void Scope::require_columns(View label) const {
    auto is_granted = [this](View column) { return columns_.contains(column); };
    if (label == kMaybeStored || !std::ranges::all_of(columns_of(label), is_granted))
        throw OutOfScope("this role may not see values labelled " + Bytes(label));
}

} // namespace opr
