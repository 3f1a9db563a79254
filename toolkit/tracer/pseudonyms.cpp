#include "tracer/pseudonyms.hpp"

namespace opr {
namespace {

messages::ColumnPseudonyms &entry_for(const RuledColumn &column, messages::ChunkFigures &figures) {
    for (messages::ColumnPseudonyms &known : *figures.mutable_pseudonyms())
        if (known.type() == column.type && known.label() == column.label) return known;
    messages::ColumnPseudonyms &added = *figures.add_pseudonyms();
    added.set_type(column.type);
    added.set_label(column.label);
    return added;
}

} // namespace

void list_pseudonyms(const CallGroup &group, const SecretCall &call, messages::ChunkFigures &figures) {
    for (size_t i = 0; i < group.arity; i++) {
        const RuledColumn &column = *group.columns[i];
        unsigned level = group.levels.level[i];
        if (group.levels.is_allowed(i) || column.rule->name(level) != "pseudonym") continue;
        // What a level keeps comes last, and this one keeps the keyed hash that the pseudonym is drawn from.
        Bytes kept;
        column.rule->keep(level, call.values[i], kept);
        View token = View(kept).substr(kept.size() - sizeof(uint64_t));
        Digest stand_in = sha256({group.checked->verdict.stand_in.values[i]});
        messages::ColumnPseudonyms &entry = entry_for(column, figures);
        entry.add_values(Reader(token).fixed<uint64_t>());
        entry.add_stand_ins(Reader(stand_in.view()).fixed<uint64_t>());
    }
}

} // namespace opr
