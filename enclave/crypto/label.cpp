#include "crypto/label.hpp"

#include <algorithm>
#include <set>

namespace opr {

std::vector<View> columns_of(View label) {
    label = is_computed(label) ? label.substr(1) : label.substr(0, label.find(':'));
    std::vector<View> columns;
    for (size_t start = 0; start <= label.size();) {
        size_t end = std::min(label.find('+', start), label.size());
        columns.push_back(label.substr(start, end - start));
        start = end + 1;
    }
    return columns;
}

Bytes computed_label(std::span<const View> sources) {
    std::set<View> columns;
    for (View source : sources)
        for (View column : columns_of(source)) columns.insert(column);
    if (columns.empty()) columns.insert("constant");
    Bytes label;
    for (View column : columns) label.append(label.empty() ? "=" : "+").append(column);
    if (label.size() > kLongestLabel)
        throw BadInput("the label of its result, which names every source column, is longer than 4096 bytes");
    return label;
}

} // namespace opr
