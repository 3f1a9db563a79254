#include "worker/listed.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "rules/value_list.hpp"

namespace opr {
namespace {

// For the report, counting goes on up to this many candidates if each costs no more than a run.
constexpr size_t kCountedForReport = 64;
// Work is counted in runs. A search for the other arguments costs many, and a look at a listed value a
// fraction.
constexpr uint64_t kWork = 400'000'000, kRunsOfRepair = 64, kLooksInRun = 32;
// The price of such a look in the footprint's budget.
constexpr uint64_t kWorkOfLook = 10;
// How many listed partners are run with one value.
constexpr size_t kMostPartners = 4096;

class ListedCheck {
public:
    ListedCheck(Finder &finder, size_t argument, const Assignment &witness)
        : finder_(finder), problem_(finder.problem), footprint_(finder.job.footprint), argument_(argument),
          guidance_(footprint_.arguments[argument]), type_(footprint_.types[argument]), witness_(witness),
          list_(part_of(argument)), looks_left_(kLooksInRun * finder.runs_allowed(kWork)) {
        for (size_t other = 0; other < footprint_.arguments.size(); other++) {
            if (other == argument || footprint_.arguments[other].is_public) continue;
            has_others_ = true;
            if (footprint_.arguments[other].listing == Listing::Member)
                partners_.push_back({other, fitting(other)});
        }
    }

    std::variant<ListedCount, Verdict> run() {
        ListedCount count{.of_size = list_.members.count, .known = count_known()};
        size_t asked = guidance_.limits.min_candidates, needed = std::min(asked, count.known);
        size_t wanted = std::max({needed, needed_for_bits(), has_others_ ? 0 : kCountedForReport});
        size_t at = 0;
        for (; at < list_.members.count && count.candidates < wanted && looks_left_ > 0; at++)
            count.candidates += is_candidate(list_.members[at], partners_);
        count.is_exact = count.candidates == count.known || (at == list_.members.count && !has_others_);
        if (count.candidates < needed)
            return refusal("among the listed values, " +
                           std::string(count.is_exact ? "the path leaves " : "the search found ") +
                           std::to_string(count.candidates) + " of the " + std::to_string(needed) +
                           " candidates that are needed");
        if (needed < asked && !others_make_up(asked - needed))
            return refusal(
                "few listed values are of this length, and the path tells them from the others too");
        return count;
    }

private:
    struct Partner {
        size_t argument;
        std::vector<View> values; // Those on its list that the cells' sets allow.
    };

    ListPart part_of(size_t argument) const {
        return finder_.job.state.list_part(footprint_.arguments[argument].list_digest);
    }

    Verdict refusal(const std::string &detail) const {
        return Verdict::withheld(Reason::TooFewCandidates, argument_, detail, finder_.sites_of(argument_));
    }

    size_t count_known() const {
        if (guidance_.known.formula.empty() && guidance_.known.bits(type_) >= guidance_.open_bits)
            return list_.members.count;
        size_t known = 0;
        for (size_t at = 0; at < list_.members.count; at++)
            known += lies_in(type_, guidance_.known, list_.members[at]);
        return known;
    }

    size_t needed_for_bits() const {
        const std::optional<double> &bits = guidance_.limits.max_bits;
        return bits ? static_cast<size_t>(
                          std::ceil(static_cast<double>(list_.members.count) / std::exp2(*bits)))
                    : 0;
    }

    Wide part_at(size_t argument, View value, size_t at) const {
        Type type = footprint_.types[argument];
        return is_bytes(type) ? static_cast<uint8_t>(value[at]) : rank_of(type, value);
    }

    bool fits_sets(size_t argument, View value) const {
        problem_.budget.spend(kWorkOfLook);
        for (size_t at = 0; at < problem_.variables.count(argument); at++)
            if (!problem_.cells[problem_.cell_of(argument, at)].has(part_at(argument, value, at)))
                return false;
        return true;
    }

    std::vector<View> fitting(size_t argument) const {
        ListPart list = part_of(argument);
        std::vector<View> values;
        for (size_t at = 0; at < list.members.count; at++)
            if (fits_sets(argument, list.members[at])) values.push_back(list.members[at]);
        return values;
    }

    // Gives the argument this value, unless a cell that it shares has another already.
    bool place(size_t argument, View value, Assignment &placed) const {
        size_t count = problem_.variables.count(argument);
        for (size_t at = 0; at < count; at++) {
            Wide &cell = placed[problem_.cell_of(argument, at)];
            if (cell != Sampler::kUnset && cell != part_at(argument, value, at)) return false;
            cell = part_at(argument, value, at);
        }
        return true;
    }

    bool agrees(size_t argument, View value, const Assignment &placed) const {
        for (size_t at = 0; at < problem_.variables.count(argument); at++)
            if (Wide cell = placed[problem_.cell_of(argument, at)];
                cell != Sampler::kUnset && cell != part_at(argument, value, at))
                return false;
        return true;
    }

    void charge(uint64_t looks) { looks_left_ -= std::min(looks_left_, looks); }

    bool is_candidate(View value, std::span<const Partner> partners) {
        if (!fits_sets(argument_, value)) return false;
        Assignment placed = finder_.unset();
        return place(argument_, value, placed) && has_partners(placed, partners);
    }

    bool has_partners(const Assignment &placed, std::span<const Partner> partners) {
        if (partners.empty()) return takes_path(placed);
        const Partner &next = partners.front();
        size_t tried = 0;
        for (View value : next.values) {
            if (tried == kMostPartners || looks_left_ == 0) break;
            charge(1);
            problem_.budget.spend(kWorkOfLook);
            if (!agrees(next.argument, value, placed)) continue;
            tried++;
            Assignment both = placed;
            if (place(next.argument, value, both) && has_partners(both, partners.subspan(1))) return true;
        }
        return false;
    }

    // The cells that are not placed keep the witness's values if they can.
    bool takes_path(const Assignment &placed) {
        Assignment assignment = witness_;
        std::vector<uint32_t> frozen;
        bool can_follow = false;
        for (uint32_t cell = 0; cell < placed.size(); cell++) {
            if (placed[cell] == Sampler::kUnset) {
                can_follow |= problem_.cells[cell].size() > 1;
                continue;
            }
            assignment[cell] = placed[cell];
            frozen.push_back(cell);
        }
        charge(kLooksInRun);
        if (finder_.confirm(assignment)) return true;
        if (!can_follow || finder_.blind()) return false;
        charge(kLooksInRun * kRunsOfRepair);
        return finder_.repair(Style::Readable, assignment, frozen);
    }

    // The bytes that the rule has kept are put into each of the other values.
    bool others_make_up(size_t lacking) {
        if (!is_bytes(type_)) return true;
        std::set<Bytes> values;
        for (const ListPart::Values &some : {list_.resized, list_.members})
            for (size_t number = 0; number < std::min(some.count, ListPart::kMostResized); number++) {
                Bytes value(some[number]);
                for (size_t at = 0; at < value.size(); at++)
                    if (!guidance_.known.bytes[at].has(static_cast<uint8_t>(value[at])))
                        value[at] = static_cast<char>(witness_[problem_.cell_of(argument_, at)]);
                if (lies_in(type_, guidance_.known, value)) values.insert(std::move(value));
            }
        for (size_t at = 0; at < list_.members.count; at++)
            if (guidance_.known.contains(type_, list_.members[at])) values.erase(Bytes(list_.members[at]));
        // On a tiny list, it is enough that the path is common to half of the others.
        lacking = std::min(lacking, (values.size() + 1) / 2);
        for (auto value = values.begin(); value != values.end() && lacking > 0; ++value)
            lacking -= is_candidate(*value, {});
        return lacking == 0;
    }

    Finder &finder_;
    const Problem &problem_;
    const Footprint &footprint_;
    size_t argument_;
    const Guidance &guidance_;
    Type type_;
    const Assignment &witness_;
    ListPart list_;
    uint64_t looks_left_;
    bool has_others_ = false; // Whether any other argument is hidden.
    std::vector<Partner> partners_;
};

} // namespace

std::variant<ListedCount, Verdict> check_listed(Finder &finder, size_t argument,
                                                std::span<const Assignment> witnesses) {
    return ListedCheck(finder, argument, witnesses.front()).run();
}

} // namespace opr
