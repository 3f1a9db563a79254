#include "tracer/columns.hpp"

namespace opr {

Columns::Columns(RuleSource &source, const Key &key) : source_(source) {
    host_.keyed_hash = [hash = key.keyed_hash("rules")](View data) { return hash(data).bytes; };
    host_.ask_python = [&source](View request) { return source.run_custom_rule(request); };
}

const RuledColumn &Columns::find(Type type, View label) {
    std::pair<Type, std::string> name(type, label);
    if (auto known = columns_.find(name); known != columns_.end()) return known->second;
    RuleSource::ColumnChoice choice = source_.choose(type, label);
    RuledColumn column{static_cast<uint32_t>(columns_.size()), type, name.second, choice.selected,
                       make_rule(type, choice.specification, host_)};
    return columns_.emplace(name, std::move(column)).first->second;
}

} // namespace opr
