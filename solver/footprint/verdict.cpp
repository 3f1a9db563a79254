#include "footprint/verdict.hpp"

namespace opr {
namespace {

template <class Enum> Enum read_enum(Reader &reader, Enum last) {
    return static_cast<Enum>(reader.below(static_cast<uint64_t>(last) + 1));
}

} // namespace

Verdict Verdict::withheld(Reason why, std::optional<uint8_t> argument, std::string detail,
                          std::vector<uint32_t> sites) {
    Verdict verdict;
    verdict.reason = why;
    verdict.argument = argument;
    verdict.detail = std::move(detail);
    verdict.sites = std::move(sites);
    return verdict;
}

Bytes Verdict::serialize() const {
    Bytes bytes;
    Writer writer(bytes);
    writer.fixed(reason).fixed(method).fixed(engine);
    if (!released()) {
        writer.number(argument ? *argument + 1 : 0).byte(of_mask).bytes(detail).number(sites.size());
        for (uint32_t site : sites) writer.number(site);
        return bytes;
    }
    writer.number(figures.size());
    for (size_t i = 0; i < figures.size(); i++) {
        const Figure &figure = figures[i];
        writer.bytes(stand_in.values[i])
            .fixed(figure.rule_bits)
            .fixed(figure.path_bits)
            .fixed(figure.candidate_bits);
        writer.fixed(figure.precision).fixed(figure.relation).number(figure.pinned.count());
        for (size_t at = 0, left = figure.pinned.count(); left > 0; at++) {
            if (!figure.pinned[at]) continue;
            writer.number(at);
            left--;
        }
    }
    return bytes;
}

Verdict Verdict::parse(View bytes) {
    Reader reader(bytes, "solver's answer");
    Verdict verdict;
    verdict.reason = read_enum(reader, Reason::OutOfWork);
    verdict.method = read_enum(reader, Method::Smt);
    verdict.engine = read_enum(reader, EngineUsed::Klee);
    if (!verdict.released()) {
        if (uint64_t argument = reader.below(OPR_MAX_ARGUMENTS + 1))
            verdict.argument = static_cast<uint8_t>(argument - 1);
        verdict.of_mask = reader.byte();
        verdict.detail = reader.bytes();
        for (uint64_t left = reader.count(); left > 0; left--)
            verdict.sites.push_back(static_cast<uint32_t>(reader.number()));
        return verdict;
    }
    verdict.figures.resize(reader.below(OPR_MAX_ARGUMENTS + 1));
    for (Figure &figure : verdict.figures) {
        verdict.stand_in.values.emplace_back(reader.bytes());
        figure = {reader.fixed<float>(),
                  reader.fixed<float>(),
                  reader.fixed<float>(),
                  read_enum(reader, Precision::Estimate),
                  {},
                  read_enum(reader, Relation::Exact)};
        for (uint64_t left = reader.count(); left > 0; left--)
            figure.pinned.set(reader.below(kPicturedBytes));
    }
    return verdict;
}

} // namespace opr
