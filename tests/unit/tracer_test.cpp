#include <gtest/gtest.h>
#include <sys/mman.h>

#include "anonymized/chunk.hpp"
#include "operator.h"
#include "server/evaluator.hpp"
#include "tracer/anonymizer.hpp"
#include "tracer/preview.hpp"
#include "tracer_rig.hpp"

namespace opr::tracer_test {
namespace {

using anonymized::Mark;

Bytes mark(Mark which) { return {static_cast<char>(which)}; }
Bytes stand_in_of(const CallGroup &group) { return group.checked->verdict.stand_in.values.at(0); }

Bytes footprint_of(TracerRig &rig, const SecretCall &call, const Levels &levels = {}) {
    return make_footprint(call, levels, rig.verifier.run(call.op, call.arguments())).serialize();
}

TEST(TracerColumns, AsksForEachRuleOnce) {
    TracerRig rig;
    const RuledColumn &age = rig.columns.find(OPR_INT4, "age");
    EXPECT_EQ(&age, &rig.columns.find(OPR_INT4, "age"));
    EXPECT_NE(age.number, rig.columns.find(OPR_INT8, "age").number);
    EXPECT_EQ(rig.rules.asked, (std::vector<std::string>{"age", "age"}));
}

TEST(TracerFootprints, AreEqualForAllHiddenValuesOnOnePath) {
    TracerRig rig;
    Bytes adult = footprint_of(rig, rig.call("age", 40, 18));
    EXPECT_EQ(adult, footprint_of(rig, rig.call("age", 77, 18)));
    EXPECT_NE(adult, footprint_of(rig, rig.call("age", 17, 18)));
    EXPECT_NE(adult, footprint_of(rig, rig.call("age", 40, 21)));
}

TEST(TracerFootprints, AreTheSameFromAGroupAndFromASingleCall) {
    TracerRig rig;
    rig.rules.rules["age"] = rule_of({"constant", "public"});
    SecretCall call = rig.call("age", 40, 18);
    rig.resolve(call);
    EXPECT_EQ(rig.solver.footprints,
              (std::vector{footprint_of(rig, call), footprint_of(rig, call, {.level = {1}})}));
}

TEST(TracerFootprints, DoNotDependOnWhatWasWrittenBefore) {
    TracerRig rig;
    rig.rules.rules["age"] = rule_of({"hide", "public"});
    rig.rules.rules["floor"] = rule_of({"constant"});
    GroupKey key;
    for (View label : {"age", "floor", "age"})
        for (int value : {40, 41, 3})
            for (Levels levels : {Levels{}, Levels{.allowed = 1}, Levels{.level = {label == "age"}}}) {
                SecretCall call = rig.call(label, value, 18);
                Bytes expected = footprint_of(rig, call, levels);
                Observation seen = rig.verifier.run(call.op, call.arguments());
                key.make(call, levels, seen);
                EXPECT_EQ(key.footprint(call, levels, seen).bytes, expected);
            }
}

TEST(TracerGroups, SplitByPathAndColumnButShareEqualFootprints) {
    TracerRig rig;
    CallGroup &adults = rig.groups.trace(rig.call("age", 40, 18));
    CallGroup &minors = rig.groups.trace(rig.call("age", 3, 18));
    CallGroup &heights = rig.groups.trace(rig.call("height", 180, 18));
    EXPECT_EQ(&adults, &rig.groups.trace(rig.call("age", 77, 18)));
    EXPECT_NE(&adults, &minors);
    EXPECT_NE(&adults, &heights);
    rig.groups.settle();
    EXPECT_EQ(adults.checked, heights.checked);
    EXPECT_EQ(rig.solver.footprints.size(), 2U);
    EXPECT_EQ(stand_in_of(adults), int4(18));
    EXPECT_EQ(stand_in_of(minors), int4(0));
}

TEST(TracerGroups, SolveNothingForAnOutcomeThatIsNotSelected) {
    messages::Selection overflows;
    overflows.mutable_outcomes()->add_statuses(OP_OVERFLOW);
    TracerRig rig{Selection(overflows)};
    EXPECT_EQ(rig.groups.trace(rig.call("age", 40, 18)).checked, nullptr);
    EXPECT_EQ(stand_in_of(rig.resolve(rig.call("age", -7, 18))), int4(-1));
    EXPECT_EQ(rig.solver.footprints.size(), 1U);
}

TEST(TracerVerdicts, WithholdAStandInThatTakesAnotherPath) {
    TracerRig rig;
    rig.solver.override_verdict = [](const Footprint &) { return release_of(17, 18); };
    const Verdict &verdict = rig.resolve(rig.call("age", 40, 18)).checked->verdict;
    EXPECT_EQ(verdict.reason, Reason::NotVerified);
    EXPECT_TRUE(verdict.stand_in.values.empty());
}

TEST(TracerVerdicts, WithholdAStandInThatBreaksItsMask) {
    TracerRig rig;
    rig.rules.rules["age"] = rule_of({"constant"});
    rig.solver.override_verdict = [](const Footprint &) { return release_of(kShownConstant + 1, 18); };
    EXPECT_EQ(rig.resolve(rig.call("age", 3, 18)).checked->verdict.reason, Reason::NotVerified);
}

TEST(TracerVerdicts, LoseOnlyTheFootprintThatKilledASolver) {
    TracerRig rig;
    rig.solver.override_verdict = [&](const Footprint &footprint) -> std::optional<Verdict> {
        if (footprint.behaviour.path.bit(0)) return std::nullopt;
        return rig.solver.honest_verdict(footprint);
    };
    CallGroup &adults = rig.groups.trace(rig.call("age", 40, 18));
    CallGroup &minors = rig.groups.trace(rig.call("age", 3, 18));
    rig.groups.settle();
    EXPECT_EQ(adults.checked->verdict.reason, Reason::Unsolved);
    EXPECT_TRUE(minors.released());
}

TEST(TracerVerdicts, ShareFootprintsOutAndMatchEachWithItsVerdict) {
    TracerRig rig({}, 2);
    std::vector<CallGroup *> groups;
    for (int least = 0; least < 10; least++) groups.push_back(&rig.groups.trace(rig.call("age", 40, least)));
    rig.groups.settle();
    EXPECT_EQ(rig.solver.batch_sizes, (std::vector<size_t>{3, 3, 3, 1}));
    for (int least = 0; least < 10; least++) EXPECT_EQ(stand_in_of(*groups[least]), int4(least));
}

TEST(TracerFallbacks, AreUsedOnlyWhereTheMaskConflicts) {
    TracerRig rig;
    rig.rules.rules["age"] = rule_of({"constant", "hide"});
    CallGroup &minor = rig.resolve(rig.call("age", 3, 18));
    EXPECT_EQ(stand_in_of(minor), int4(kShownConstant));
    EXPECT_EQ(minor.checked->marks, (std::vector{mark(Mark::Masked), mark(Mark::Public)}));
    CallGroup &adult = rig.resolve(rig.call("age", 40, 18));
    EXPECT_EQ(stand_in_of(adult), int4(18));
    EXPECT_EQ(adult.checked->marks[0], mark(Mark::Hidden));
    EXPECT_EQ(entry_of(rig.verifier.pack(), adult).arguments[0].rule, "hide");
}

TEST(TracerFallbacks, EndWithheldWhenNoneIsLeft) {
    TracerRig rig;
    rig.rules.rules["age"] = rule_of({"constant", "constant"});
    CallGroup &adult = rig.resolve(rig.call("age", 40, 18));
    EXPECT_EQ(adult.checked->verdict.reason, Reason::MaskConflict);
    EXPECT_EQ(adult.levels.level[0], 1);
}

TEST(TracerFallbacks, TurnToAnotherArgumentWhenTheBlamedOneHasNone) {
    TracerRig rig;
    rig.rules.rules["constant"] = rule_of({"constant", "hide"});
    Verdict conflict = Verdict::withheld(Reason::MaskConflict, 0);
    conflict.of_mask = true;
    std::optional<Levels> next = next_levels(rig.call("age", 40, 18), {}, conflict);
    ASSERT_TRUE(next);
    EXPECT_EQ(next->level[0], 0);
    EXPECT_EQ(next->level[1], 1);
    EXPECT_FALSE(next_levels(rig.call("age", 40, 18), *next, conflict));
}

TEST(TracerFallbacks, RevealOnlyAValueThatIsAllowed) {
    TracerRig rig;
    // The fallback must not be taken: it is for a mask that conflicts, and not for a path that says too much.
    rig.rules.rules["age"] = rule_of({"hide", "public"}, {40, 42});
    rig.solver.override_verdict = [&](const Footprint &footprint) {
        return footprint.arguments[0].is_public ? rig.solver.honest_verdict(footprint)
                                                : Verdict::withheld(Reason::TooFewCandidates, 0);
    };
    EXPECT_EQ(stand_in_of(rig.resolve(rig.call("age", 40, 18))), int4(40));
    EXPECT_EQ(stand_in_of(rig.resolve(rig.call("age", 42, 18))), int4(42));
    EXPECT_EQ(rig.resolve(rig.call("age", 41, 18)).checked->verdict.reason, Reason::TooFewCandidates);
}

// A log of one chunk, in memory, which the enclave's own code has recorded.
class RecordedChunk {
public:
    struct Comparison {
        View label;
        int value, least;
    };

    RecordedChunk(TracerRig &rig, const std::vector<Comparison> &comparisons)
        : rig_(rig), file_(memfd_create("log", MFD_CLOEXEC)),
          calls(rig.key, rig.verifier.pack(), rig.selection, rig.columns) {
        const Pack &pack = rig.verifier.pack();
        LogWriter::begin(file_, rig.key.signer(), pack.digest());
        LogWriter log(File(dup(file_.descriptor())), rig.key);
        Journal journal{File(memfd_create("journal", MFD_CLOEXEC))};
        Recorder recorder(journal, [] {});
        Evaluator evaluator(pack, rig.key);
        evaluator.record_with(&recorder);
        Keyring keyring(rig.key);
        for (auto [label, value, least] : comparisons) {
            Bytes first, second;
            View arguments[] = {Encrypter(keyring, OPR_INT4, label).encrypt(int4(value), first),
                                Encrypter(keyring, OPR_INT4, "constant").encrypt(int4(least), second)};
            evaluator.call(0, arguments);
            recorder.finish();
        }
        journal.seal(log);
        place.set_log("/proc/self/fd/" + std::to_string(file_.descriptor()));
        place.set_offset(log.index().chunks[0].offset);
        place.set_digest(Bytes(log.index().chunks[0].digest.view()));
    }

    messages::FinishedChunk anonymize() {
        messages::TracerRequest::Anonymize request;
        *request.mutable_chunk() = place;
        return ChunkAnonymizer(rig_.verifier.pack(), true, rig_.selection, calls, rig_.groups, rig_.samples)
            .anonymize(request);
    }

private:
    TracerRig &rig_;
    File file_;

public:
    SelectedCalls calls;
    messages::ChunkPlace place;
};

// The first argument of each released call, by position.
std::map<uint64_t, Bytes> stand_ins_of(const messages::FinishedChunk &finished) {
    anonymized::Chunk chunk(finished.chunks(0), anonymized::Holds::Calls);
    std::map<uint64_t, Bytes> found;
    for (auto [position, entry] : chunk.calls) found[position] = chunk.entries[entry].arguments[0].value;
    return found;
}

TEST(TracerChunks, KeepPositionsAndCountEveryCall) {
    TracerRig rig;
    rig.rules.rules["age"] = rule_of({"constant"});
    RecordedChunk recorded(rig, {{"age", 3, 18}, {"age", 18, 18}, {"age", 2, 7}, {"age", 9, 18}});
    messages::FinishedChunk finished = recorded.anonymize();
    Bytes shown = int4(kShownConstant);
    EXPECT_EQ(stand_ins_of(finished), (std::map<uint64_t, Bytes>{{0, shown}, {2, shown}, {3, shown}}));

    const messages::ChunkFigures &figures = finished.figures();
    ASSERT_EQ(figures.calls_size(), 2);
    EXPECT_EQ(figures.calls(0).reason(), messages::RELEASED);
    EXPECT_EQ(figures.calls(0).calls(), 3U);
    EXPECT_EQ(figures.calls(1).reason(), messages::MASK_CONFLICT);
    EXPECT_EQ(figures.calls(1).calls(), 1U);
    EXPECT_EQ(figures.footprint_ids_size(), 3);

    ASSERT_EQ(figures.arguments_size(), 2);
    const messages::ArgumentFigures &age = figures.arguments(0), &constant = figures.arguments(1);
    EXPECT_EQ(age.key().label(), "age");
    EXPECT_EQ(age.released(), 3U);
    EXPECT_EQ(age.total_path_bits(), 3);
    EXPECT_EQ(age.most_path_bits(), 1);
    EXPECT_EQ(age.fewest_candidate_bits(), 7);
    // 18 is at least 18, but that call would look the same for any greater age.
    EXPECT_EQ(age.equal_to_public(), 0U);
    EXPECT_TRUE(age.withheld(0).key().is_cause());
    EXPECT_FALSE(constant.withheld(0).key().is_cause());
}

TEST(TracerChunks, CountAKnownFootprintOnlyOnce) {
    TracerRig rig;
    RecordedChunk recorded(rig, {{"age", 3, 18}, {"age", 40, 18}, {"age", 50, 18}});
    messages::FinishedChunk first = recorded.anonymize(), second = recorded.anonymize();
    EXPECT_EQ(first.chunks(0), second.chunks(0));
    EXPECT_EQ(second.figures().calls(0).calls(), 3U);
    EXPECT_EQ(first.figures().footprint_ids_size(), 2);
    EXPECT_EQ(second.figures().footprint_ids_size(), 0);
    EXPECT_EQ(rig.solver.footprints.size(), 2U);
}

TEST(TracerChunks, HoldOnlySelectedCalls) {
    messages::Selection selection;
    selection.set_by_column(true);
    auto &span = *selection.add_positions();
    span.set_first(1);
    span.set_last(3);
    TracerRig rig{Selection(selection)};
    RecordedChunk recorded(rig, {{"age", 30, 18}, {"height", 180, 18}, {"age", 40, 18}});
    EXPECT_EQ(stand_ins_of(recorded.anonymize()), (std::map<uint64_t, Bytes>{{2, int4(18)}}));

    messages::PlaintextCalls revealed = reveal(recorded.place, rig.selection, recorded.calls);
    ASSERT_EQ(revealed.calls_size(), 1);
    EXPECT_EQ(revealed.calls(0).values(0), int4(40));
}

TEST(TracerPreview, RefusesAValueOfAnotherType) {
    TracerRig rig;
    messages::PlaintextCalls calls;
    auto &call = *calls.add_calls();
    call.set_op("is_at_least");
    call.add_labels("age");
    call.add_values(int4(40));
    call.add_labels("constant");
    call.add_values(int4(18));
    auto previewed = [&] { return preview(calls, rig.verifier.pack(), rig.columns, rig.groups); };
    EXPECT_EQ(previewed().calls(0).arguments(0).stand_in(), int4(18));
    call.set_values(0, "forty");
    EXPECT_THROW(previewed(), BadInput);
}

} // namespace
} // namespace opr::tracer_test
