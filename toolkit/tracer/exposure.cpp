#include "tracer/exposure.hpp"

#include <algorithm>

namespace opr {
namespace {

// The shipped comparisons have these endings in their names. Of other operators nothing is assumed.
bool is_named(const opr_signature &op, std::initializer_list<View> endings) {
    return std::ranges::any_of(endings, [&](View ending) { return View(op.name).ends_with(ending); });
}

bool tests_equality(const opr_signature &op) { return is_named(op, {"_eq", "_ne"}); }
bool tests_order(const opr_signature &op) { return is_named(op, {"_lt", "_le", "_gt", "_ge"}); }
bool answers_in_plaintext(const opr_signature &op) { return is_plain_result(static_cast<Type>(op.result)); }

} // namespace

void add_exposure(messages::ColumnExposure &column, const opr_signature &op, const CallGroup &group,
                  size_t argument) {
    uint64_t calls = group.counts.calls;
    if (group.released())
        column.set_released(column.released() + calls);
    else
        column.set_withheld(column.withheld() + calls);
    if (!answers_in_plaintext(op)) return;

    bool meets_a_row = false, meets_public = false, meets_hidden_constant = false;
    for (size_t other = 0; other < group.arity; other++) {
        if (other == argument) continue;
        bool is_own = group.columns[other] == group.columns[argument];
        if (group.from_rows[other] && (is_own || !group.checked->is_public[other]))
            meets_a_row = true;
        else if (group.checked->is_public[other])
            meets_public = true;
        else
            meets_hidden_constant = true;
    }
    if (meets_a_row && tests_equality(op)) column.set_equality_tests(column.equality_tests() + calls);
    if (meets_a_row && !tests_equality(op)) column.set_order_tests(column.order_tests() + calls);
    if (!meets_public && !meets_hidden_constant) return;
    messages::AnswerCount &answers =
        meets_public ? *column.mutable_public_answers() : *column.mutable_hidden_answers();
    answers.set_calls(answers.calls() + calls);
    if (!group.released()) answers.set_gaps(answers.gaps() + calls);
}

bool shows_equality(const opr_signature &op, const CallGroup &group, size_t argument) {
    if (!answers_in_plaintext(op) || tests_order(op)) return false;
    if (tests_equality(op) || op.result == OPR_ORDER) return true;
    // Any other operator shows it if its path leaves next to nothing but the equal value.
    const Verdict &verdict = group.checked->verdict;
    if (verdict.released()) return verdict.figures[argument].candidate_bits < 1;
    return verdict.argument == argument && !verdict.of_mask;
}

} // namespace opr
