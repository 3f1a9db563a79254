#include "tracer/columns.hpp"

namespace opr {

Columns::Columns(const Channel &channel, const Key &key)
    : channel_(channel), host_{[hash = key.keyed_hash("rules")](View data) { return hash(data).bytes; },
                               [&channel](View request) { return channel.ask('Y', request); }} {}

const Column &Columns::find(Type type, View label) {
    std::pair<Type, std::string> name(type, label);
    if (auto known = columns_.find(name); known != columns_.end()) return known->second;
    Bytes question;
    Writer(question).byte(type).bytes(label);
    Bytes answer = channel_.ask('R', question);
    Reader reader(answer);
    bool selected = reader.byte();
    Column column{static_cast<uint32_t>(columns_.size()), type, name.second, selected,
                  make_rule(type, reader.rest(), host_)};
    return columns_.emplace(name, std::move(column)).first->second;
}

} // namespace opr
