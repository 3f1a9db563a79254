#include "footprint/footprint.hpp"

namespace opr {
namespace {

void write_course(Writer &writer, const Course &course) {
    course.outcome.write(writer);
    writer.number(course.path.decisions).raw(course.path.bits).bytes(course.path.pins);
}

Course read_course(Reader &reader) {
    Course course;
    course.outcome = Outcome::read(reader);
    course.path.decisions = reader.below(uint64_t{1} << 40);
    course.path.bits = reader.raw((course.path.decisions + 7) / 8);
    course.path.pins = reader.bytes();
    return course;
}

} // namespace

Bytes Footprint::serialize() const {
    Bytes bytes;
    Writer writer(bytes);
    write_course(writer.number(op), course);
    writer.byte(reference.has_value()).byte(disagree);
    if (reference) write_course(writer, *reference);
    writer.number(types.size());
    for (size_t i = 0; i < types.size(); i++) arguments[i].write(types[i], writer.byte(types[i]));
    return bytes;
}

Footprint Footprint::parse(View bytes) {
    Reader reader(bytes, "footprint");
    Footprint footprint;
    footprint.op = static_cast<uint32_t>(reader.below(UINT32_MAX));
    footprint.course = read_course(reader);
    bool has_reference = reader.byte();
    footprint.disagree = reader.byte();
    if (has_reference) footprint.reference = read_course(reader);
    for (uint64_t left = reader.below(OPR_MAX_ARGUMENTS + 1); left > 0; left--) {
        footprint.types.push_back(read_type(reader));
        footprint.arguments.push_back(Guidance::read(footprint.types.back(), reader));
    }
    return footprint;
}

} // namespace opr
