#include "hunt/coverage.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

namespace opr {
namespace {

enum FeatureKind : uint64_t { kWay = 1, kSide, kBits, kResultClass, kLargest, kSmallest, kLongRun };

constexpr uint64_t kNever = UINT64_MAX;
// A pinned size or switch arm above this is told apart only by its magnitude.
constexpr uint64_t kExactPins = 32;
// No call can move more bytes than this at once, so a larger pin is an index or was refused.
constexpr uint64_t kLargestMove = 1 << 28;
constexpr size_t kMostCompared = 64;

uint64_t name_of(FeatureKind kind, uint64_t subject, uint64_t detail = 0) {
    return Random(kind << 56 ^ subject << 16 ^ detail).next();
}

uint16_t way_of(uint32_t site, uint64_t value) {
    // Sites are small and consecutive, so an odd multiplier spreads them with few collisions.
    constexpr uint64_t kSpread = 40503;
    return static_cast<uint16_t>(site * kSpread +
                                 (value < kExactPins ? value : kExactPins + std::bit_width(value)));
}

// 1, 2, 3, then 4 to 7, 8 to 15 and so on.
uint64_t class_of_count(uint64_t times) { return times < 4 ? times : 1 + std::bit_width(times); }

} // namespace

void Coverage::begin() {
    for (uint32_t way : taken_) times_[way] = 0;
    for (uint32_t place : places_) is_compared_[place] = false;
    taken_.clear();
    places_.clear();
    scored_.clear();
    signature_ = 0;
    bytes_moved_ = 0;
}

void Coverage::decision(uint32_t site, uint64_t value) {
    uint16_t way = way_of(site, value);
    if (times_[way]++ == 0) taken_.push_back(way);
    if (value > 1 && value <= kLargestMove) bytes_moved_ += value;
}

void Coverage::compared(uint32_t place, const Compared &sides, int order, uint64_t distance,
                        uint64_t differing_bits) {
    if (place >= sides_.size()) {
        sides_.resize(place + 1);
        is_compared_.resize(place + 1);
    }
    Sides &seen = sides_[place];
    if (!is_compared_[place]) {
        is_compared_[place] = true;
        places_.push_back(place);
        seen = {sides, sides, {kNever, kNever, kNever}, kNever};
    }
    if (distance < seen.distances[order + 1]) {
        seen.distances[order + 1] = distance;
        if (order != 0) seen.nearest = sides;
    }
    if (order != 0) seen.differing_bits = std::min(seen.differing_bits, differing_bits);
}

void Coverage::integers(uint32_t place, int64_t left, int64_t right) {
    uint64_t distance =
        static_cast<uint64_t>(std::max(left, right)) - static_cast<uint64_t>(std::min(left, right));
    compared(place, {{OPR_INT8, 0, left}, {OPR_INT8, 0, right}}, (left > right) - (left < right),
             std::min(distance, kNever - 1), std::popcount(static_cast<uint64_t>(left ^ right)));
}

void Coverage::floats(uint32_t place, double left, double right) {
    // The bits of a float that is not negative rise with its value, so they serve as a distance.
    double gap = std::fabs(left - right);
    int order = (left > right) - (left < right);
    if (place >= float_orders_.size()) float_orders_.resize(place + 1);
    float_orders_[place] |= static_cast<uint8_t>(1 << (order + 1));
    compared(place,
             {{OPR_FLOAT8, 0, float_rank(OPR_FLOAT8, left)}, {OPR_FLOAT8, 0, float_rank(OPR_FLOAT8, right)}},
             order, std::bit_cast<uint64_t>(std::isnan(gap) ? INFINITY : gap), kNever);
}

void Coverage::add(uint64_t name, uint64_t score) {
    scored_.push_back({static_cast<uint32_t>(name % kSlots), score});
    signature_ += name;
}

// A wrong result often needs no branch of its own, but is an extreme one: NaN, or the largest there is.
void Coverage::add_result(const Trace &trace, Type type) {
    Wide rank = is_bytes(type) ? static_cast<Wide>(trace.result.size()) : rank_of(type, trace.result);
    bool finite = !is_float(type) || std::isfinite(float_value(type, rank));
    int sign = (rank > 0) - (rank < 0);
    uint64_t side = rank < 0 ? 0 : rank == 0 ? 1 : 2;
    add(name_of(kResultClass, side, finite ? 0 : 1 + (rank == highest_rank(type))));
    if (!finite || is_bytes(type)) return;
    uint64_t size = std::bit_cast<uint64_t>(std::fabs(static_cast<double>(rank)));
    if (is_float(type)) size = static_cast<uint64_t>(rank * sign);
    add(name_of(kLargest, side), kNever - size);
    add(name_of(kSmallest, side), size);
}

void Coverage::end(const Trace &trace, Type result, size_t text_bytes, bool seeks_long_runs) {
    for (uint32_t way : taken_) add(name_of(kWay, way, class_of_count(times_[way])));
    for (uint32_t place : places_) {
        const Sides &seen = sides_[place];
        for (uint64_t order = 0; order < std::size(seen.distances); order++)
            if (seen.distances[order] != kNever) add(name_of(kSide, place, order), seen.distances[order]);
        if (seen.differing_bits != kNever) add(name_of(kBits, place), seen.differing_bits);
    }
    if (trace.outcome.has_result()) add_result(trace, result);
    // Each length has its own longest run, so that a short input that explodes beats a long one that plods.
    if (seeks_long_runs) add(name_of(kLongRun, std::bit_width(text_bytes)), kNever - trace.path.decisions);
}

std::vector<uint32_t> Coverage::one_sided_places() const {
    constexpr uint8_t kBelowAndAbove = 0b101;
    std::vector<uint32_t> found;
    for (uint32_t place = 0; place < float_orders_.size(); place++)
        if (float_orders_[place] != 0 && (float_orders_[place] & kBelowAndAbove) != kBelowAndAbove)
            found.push_back(place);
    return found;
}

std::optional<uint64_t> Coverage::distance_at(uint32_t place) const {
    if (place >= is_compared_.size() || !is_compared_[place]) return std::nullopt;
    return std::ranges::min(sides_[place].distances);
}

bool Coverage::offer(const Input &input, uint64_t cost) {
    std::shared_ptr<Specimen> specimen;
    bool is_new = false;
    for (auto [slot, score] : scored_) {
        Feature &feature = features_[slot];
        if (feature.runs++ == 0) {
            held_.push_back(slot);
            is_new = true;
        } else if (std::pair(score, cost) >= std::pair(feature.score, feature.holder->cost)) {
            continue;
        }
        if (!specimen) specimen = std::make_shared<Specimen>(Specimen{input, {}, cost});
        feature.holder = specimen;
        feature.score = score;
    }
    if (!specimen) return false;
    for (uint32_t way : taken_) ever_taken_[way] = true;
    // The last comparisons are the ones that ended the run.
    for (auto place = places_.rbegin(); place != places_.rend() && specimen->compared.size() < kMostCompared;
         ++place)
        specimen->compared.insert(specimen->compared.end(), {sides_[*place].first, sides_[*place].nearest});
    return is_new;
}

bool Coverage::has_both_ways(uint32_t site) const {
    return ever_taken_[way_of(site, 0)] && ever_taken_[way_of(site, 1)];
}

std::shared_ptr<Specimen> Coverage::choose(Random &random) const {
    if (held_.empty()) return nullptr;
    auto any = [&] { return &features_[held_[random.below(held_.size())]]; };
    const Feature *chosen = any();
    // Rivals are drawn, and the one that has been given the least work so far wins.
    constexpr unsigned kMostRivals = 4;
    for (uint64_t rivals = random.below(kMostRivals + 1); rivals > 0; rivals--) {
        const Feature *rival = any();
        if (rival->runs * rival->holder->cost < chosen->runs * chosen->holder->cost) chosen = rival;
    }
    return chosen->holder;
}

std::vector<std::shared_ptr<Specimen>> Coverage::specimens() const {
    std::vector<std::shared_ptr<Specimen>> all;
    std::set<const Specimen *> seen;
    for (uint32_t slot : held_)
        if (seen.insert(features_[slot].holder.get()).second) all.push_back(features_[slot].holder);
    return all;
}

} // namespace opr
