#include "tracer_rig.hpp"

#include "operator.h"

namespace opr::tracer_test {
namespace {

const opr_trace *is_at_least(uint32_t, const opr_bytes *arguments) {
    static constexpr uint8_t kBits[] = {0, 0x80}, kResults[] = {0, 1};
    static opr_trace trace;
    Wide value = rank_of(OPR_INT4, view(arguments[0])), least = rank_of(OPR_INT4, view(arguments[1]));
    trace = {};
    trace.site = OPR_NO_SITE;
    if (value < 0) {
        trace.status = OP_OVERFLOW;
        return &trace;
    }
    trace.decisions = 1;
    trace.bits = {&kBits[value >= least], 1};
    trace.result = {&kResults[value >= least], 1};
    return &trace;
}

constexpr opr_signature kSignature{"is_at_least", 2, {OPR_INT4, OPR_INT4}, OPR_BOOL};
constexpr const char *kDigest = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
constexpr opr_pack_interface kPack{OPR_ABI_VERSION, kDigest, "", 1, &kSignature, is_at_least, nullptr};

} // namespace

Bytes int4(int value) { return from_rank(OPR_INT4, value); }

Bytes rule_of(const std::vector<std::string> &levels, const std::vector<int> &allowed) {
    Bytes listed, specification;
    for (int value : allowed) Writer(listed).bytes(int4(value));
    Writer writer(specification);
    // Version 1, no declared domain, and boundary values are not allowed.
    writer.number(1).bytes("").bytes("").byte(false);
    writer.bytes(listed).number(levels.size());
    for (const std::string &name : levels) {
        Bytes options;
        if (name == "constant") Writer(options).bytes("").bytes(int4(kShownConstant));
        Limits().write(writer.bytes(name));
        writer.bytes(options);
    }
    return specification;
}

RuleSource::ColumnChoice ListedRules::choose(Type, View label) {
    asked.emplace_back(label);
    auto listed = rules.find(label);
    return {label == "age", listed == rules.end() ? rule_of({"hide"}) : listed->second};
}

Verdict release_of(int value, int least) {
    Verdict verdict;
    verdict.method = Method::Search;
    verdict.stand_in.values = {int4(value), int4(least)};
    verdict.figures.resize(2);
    verdict.figures[0].path_bits = 1;
    verdict.figures[0].candidate_bits = static_cast<float>(least);
    return verdict;
}

Verdict TryingSolver::honest_verdict(const Footprint &footprint) const {
    int least = static_cast<int>(footprint.arguments[1].known.low);
    for (int value = -1; value < 100; value++)
        if (Verdict verdict = release_of(value, least); verifier_.verify(footprint, verdict.stand_in))
            return verdict;
    Verdict conflict = Verdict::withheld(Reason::MaskConflict, 0);
    conflict.of_mask = true;
    return conflict;
}

Bytes TryingSolver::solve(std::vector<Bytes> batches) {
    Bytes verdicts;
    for (const Bytes &batch : batches) {
        batch_sizes.push_back(0);
        for (Reader reader(batch); !reader.done(); batch_sizes.back()++) {
            Footprint footprint = Footprint::parse(footprints.emplace_back(reader.bytes()));
            std::optional<Verdict> verdict =
                override_verdict ? override_verdict(footprint) : honest_verdict(footprint);
            Writer(verdicts).bytes(verdict ? verdict->serialize() : "");
        }
    }
    return verdicts;
}

TracerRig::TracerRig(Selection selected, unsigned workers)
    : verifier(Pack(&kPack)), selection(std::move(selected)), verdicts(verifier, solver, workers, "", "") {}

SecretCall TracerRig::call(View label, int value, int least) {
    return {0,
            2,
            {&columns.find(OPR_INT4, label), &columns.find(OPR_INT4, "constant")},
            {secrets.emplace_back(int4(value)), secrets.emplace_back(int4(least))}};
}

CallGroup &TracerRig::resolve(const SecretCall &call) {
    struct Resolving {
        CallGroup *group;
    };
    std::vector<Resolving> items{{&groups.trace(call)}};
    resolve_fallbacks(groups, items, [&](const Resolving &) { return call; });
    return *items[0].group;
}

} // namespace opr::tracer_test
