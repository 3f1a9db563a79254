#include "footprint/footprint.hpp"

#include "footprint/parts.hpp"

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

void write_head(const Footprint &footprint, size_t arity, Writer &writer) {
    footprint.behaviour.write(writer.number(footprint.op));
    writer.byte(footprint.reference.has_value()).byte(footprint.disagree);
    if (footprint.reference) footprint.reference->write(writer);
    writer.number(arity);
}

void write_argument(Type type, const Guidance &guidance, Writer &writer) {
    guidance.write(type, writer.byte(type));
}

Bytes Footprint::serialize() const {
    Bytes bytes;
    Writer writer(bytes);
    write_head(*this, types.size(), writer);
    for (size_t i = 0; i < types.size(); i++) write_argument(types[i], arguments[i], writer);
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
    uint64_t arity = reader.below(OPR_MAX_ARGUMENTS + 1);
    footprint.types.reserve(arity);
    footprint.arguments.reserve(arity);
    while (footprint.types.size() < arity) {
        footprint.types.push_back(read_type(reader));
        footprint.arguments.push_back(Guidance::read(footprint.types.back(), reader));
    }
    return footprint;
}

} // namespace opr
