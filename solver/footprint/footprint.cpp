#include "footprint/footprint.hpp"

namespace opr {
namespace {

Behaviour read_behaviour(Reader &reader) {
    Behaviour behaviour;
    behaviour.outcome = Outcome::read(reader);
    behaviour.path.decisions = reader.below(uint64_t{1} << 40);
    behaviour.path.bits = reader.raw((behaviour.path.decisions + 7) / 8);
    behaviour.path.pins = reader.bytes();
    return behaviour;
}

} // namespace

void Behaviour::write(Writer &writer) const {
    outcome.write(writer);
    writer.number(path.decisions).raw(path.bits).bytes(path.pins);
}

Bytes Footprint::serialize() const {
    Bytes bytes;
    Writer writer(bytes);
    behaviour.write(writer.number(op));
    writer.byte(reference.has_value()).byte(disagree);
    if (reference) reference->write(writer);
    writer.number(types.size());
    for (size_t i = 0; i < types.size(); i++) arguments[i].write(types[i], writer.byte(types[i]));
    return bytes;
}

Footprint Footprint::parse(View bytes) {
    Reader reader(bytes, "footprint");
    Footprint footprint;
    footprint.op = static_cast<uint32_t>(reader.below(UINT32_MAX));
    footprint.behaviour = read_behaviour(reader);
    bool has_reference = reader.byte();
    footprint.disagree = reader.byte();
    if (has_reference) footprint.reference = read_behaviour(reader);
    for (uint64_t left = reader.below(OPR_MAX_ARGUMENTS + 1); left > 0; left--) {
        footprint.types.push_back(read_type(reader));
        footprint.arguments.push_back(Guidance::read(footprint.types.back(), reader));
    }
    return footprint;
}

} // namespace opr
