#include "hunt/hunt.hpp"

#include "hunt/on_path.hpp"
#include "hunt/prolong.hpp"
#include "hunt/shrinker.hpp"

namespace opr {
namespace {

constexpr size_t kMostStandIns = 3;

Spaces spaces_of(const messages::Hunt &request, const opr_signature &signature, bool with_shape) {
    if (request.arguments_size() != signature.arity)
        throw BadInput("a hunt has the wrong number of arguments");
    Spaces spaces;
    for (messages::ArgumentSpace described : request.arguments()) {
        if (!with_shape) described.clear_shape();
        spaces.emplace_back(static_cast<Type>(signature.arguments[spaces.size()]), described);
    }
    return spaces;
}

messages::Catch hunt_in_spaces(const messages::Hunt &request, Examiner &examiner, const Engines &engines) {
    messages::Catch caught;
    Spaces spaces = spaces_of(request, examiner.op.signature(), true);
    if (std::ranges::any_of(spaces, &Space::empty)) return caught;
    Random random(request.seed());
    std::vector<Find> finds = Explorer(examiner, spaces, engines, random).explore(request.effort());

    // The shape only helps to find an input. What shrinking then sheds of it is not revealed.
    Spaces wider = spaces_of(request, examiner.op.signature(), false);
    bool fits_wider =
        std::ranges::all_of(finds, [&](const Find &find) { return contains(wider, find.input); });
    const Spaces &room = fits_wider ? wider : spaces;
    bool is_hang = examiner.symptom.is_hang();
    for (Input &input : Shrinker(examiner, room, random).choose(finds, is_hang ? 1 : kMostStandIns)) {
        if (is_hang) {
            Prolonged prolonged = prolong(examiner, room, input);
            input = std::move(prolonged.input);
            caught.set_short_hang(!prolonged.is_long);
        }
        messages::MarkedInput &found = *caught.add_inputs();
        for (size_t at = 0; at < input.size(); at++) {
            found.add_values(input[at]);
            found.add_marks(spaces[at].marks(input[at]));
        }
    }
    return caught;
}

} // namespace

messages::Catch hunt(const messages::Hunt &request, const AskOracle &oracle, const Smt &smt) {
    Pack pack(request.pack());
    std::optional<uint32_t> op = pack.find(request.symptom().op());
    if (!op) throw BadInput("the pack has no operator \"" + request.symptom().op() + "\"");
    WatchedOperator watched(pack, *op, request.runtime());
    SiteRoles roles{{request.branch_sites().begin(), request.branch_sites().end()},
                    {request.dead_end_sites().begin(), request.dead_end_sites().end()}};
    Examiner examiner(watched, Symptom::from(request.symptom()), std::move(roles), oracle);
    Engines engines{pack, *op, request.klee(), smt};
    if (!request.has_path()) return hunt_in_spaces(request, examiner, engines);
    Spaces spaces = spaces_of(request, watched.signature(), false);
    return hunt_on_path(request.path(), request.seed(), request.effort(), spaces, examiner, engines);
}

} // namespace opr
