#include "scanner/failing_calls.hpp"

#include <map>

#include "tracer/fallbacks.hpp"
#include "tracer/figures.hpp"

namespace opr {
namespace {

bool is_public(const RuledColumn &column) { return column.rule->name(0) == "public"; }

uint32_t size_of(Type type, View value) {
    return is_bytes(type) ? static_cast<uint32_t>(value.size()) : scale_of(type, value);
}

// The shortest call comes first, since it is the easiest to search for. Big-endian numbers sort as bytes.
Bytes order_of_shape(const SecretCall &call) {
    uint32_t total = 0;
    Bytes sizes, shown;
    for (size_t at = 0; at < call.arity; at++) {
        uint32_t size = size_of(call.columns[at]->type, call.values[at]);
        total += size;
        Writer(sizes).fixed(__builtin_bswap32(size));
        if (is_public(*call.columns[at])) shown.append(call.values[at]);
    }
    Bytes order;
    Writer(order).fixed(__builtin_bswap32(total)).raw(sizes).raw(shown);
    return order;
}

bool is_on_columns(const SecretCall &call, const messages::Labels &columns) {
    return std::ranges::equal(std::span(call.columns, call.arity), columns.labels(),
                              [](const RuledColumn *column, View label) { return column->label == label; });
}

} // namespace

std::vector<FailingCalls::FailingCall> FailingCalls::load(const messages::FailingCalls &which) {
    calls_.load(which.chunk());
    std::vector<FailingCall> found;
    View bits = which.which();
    Call call;
    for (size_t number = 0; number / 8 < bits.size() && calls_.next(call); number++) {
        if (!(bits[number / 8] >> number % 8 & 1)) continue;
        std::optional<SecretCall> secrets = calls_.runnable(call);
        if (secrets && (!which.has_columns() || is_on_columns(*secrets, which.columns())))
            found.push_back({call, *secrets});
    }
    return found;
}

messages::Shape FailingCalls::first_shape(const messages::FailingCalls &which) {
    std::vector<FailingCall> calls = load(which);
    messages::Shape shape;
    if (calls.empty()) return shape;
    const FailingCall &first = *std::ranges::min_element(
        calls, {}, [](const FailingCall &call) { return order_of_shape(call.secrets); });
    const SecretCall &call = first.secrets;
    shape.set_order(order_of_shape(call));
    for (size_t at = 0; at < call.arity; at++) {
        messages::ArgumentShape &argument = *shape.add_arguments();
        argument.set_size(size_of(call.columns[at]->type, call.values[at]));
        if (is_public(*call.columns[at])) argument.set_public_value(Bytes(call.values[at]));
    }
    return shape;
}

Bytes FailingCalls::footprint_of(const SecretCall &call, const Levels &levels) const {
    return make_footprint(call, levels, verifier_.run(call.op, call.arguments())).serialize();
}

messages::ScannerReply::Paths FailingCalls::paths(const messages::ScannerRequest::Paths &request) {
    std::vector<FailingCall> calls = load(request.calls());
    std::map<Bytes, std::vector<const SecretCall *>> by_order;
    auto is_too_late = [&](const Bytes &order) {
        return (!request.last_order().empty() && order > request.last_order()) ||
               (by_order.size() == request.most() && order > by_order.rbegin()->first);
    };
    for (const FailingCall &call : calls) {
        Bytes order = order_of_shape(call.secrets);
        if (is_too_late(order)) continue;
        order.append(sha256({footprint_of(call.secrets, {})}).view());
        if (is_too_late(order)) continue;
        by_order[order].push_back(&call.secrets);
        if (by_order.size() > request.most()) by_order.erase(std::prev(by_order.end()));
    }

    // Calls with one footprint can still fare differently, since `allow` and fallbacks look at the value.
    struct TracedCall {
        CallGroup *group;
        const SecretCall *call;
        const Bytes *order;
    };
    groups_.trim();
    std::vector<TracedCall> traced;
    for (const auto &[order, alike] : by_order)
        for (const SecretCall *call : alike) traced.push_back({&groups_.trace(*call), call, &order});
    resolve_fallbacks(groups_, traced, [](const TracedCall &each) { return *each.call; });

    messages::ScannerReply::Paths reply;
    std::set<std::pair<const Bytes *, const CallGroup *>> told;
    for (const auto &[group, call, order] : traced) {
        if (!told.emplace(order, group).second) continue;
        messages::CheckedPath &path = *reply.add_paths();
        const Verdict &verdict = group->checked->verdict;
        path.set_order(*order);
        path.set_reason(to_message(verdict.reason));
        if (verdict.argument) path.set_blamed_argument(*verdict.argument);
        if (!verdict.released()) continue;
        path.mutable_released()->set_footprint(footprint_of(*call, group->levels));
        for (size_t at = 0; at < call->arity; at++) {
            path.mutable_released()->mutable_stand_in()->add_values(verdict.stand_in.values[at]);
            path.mutable_released()->mutable_stand_in()->add_marks(group->checked->marks[at]);
            path.add_rules(Bytes(call->columns[at]->rule->name(group->levels.level[at])));
        }
    }
    return reply;
}

bool FailingCalls::equal(const messages::ScannerRequest::Equal &request) {
    for (const FailingCall &call : load(request.calls()))
        for (const messages::MarkedInput &stand_in : request.stand_ins())
            if (std::ranges::equal(call.secrets.arguments(), stand_in.values())) return true;
    return false;
}

messages::ScannerReply::RealCalls FailingCalls::reveal(const messages::ScannerRequest::Reveal &request) {
    messages::ScannerReply::RealCalls reply;
    for (const FailingCall &call : load(request.calls())) {
        if (static_cast<uint32_t>(reply.calls_size()) == request.most()) break;
        messages::RealCall &real = *reply.add_calls();
        real.set_position(call.recorded.position);
        for (View value : call.secrets.arguments()) real.add_values(Bytes(value));
        Ending ending = endings_.of(call.recorded, call.secrets);
        real.set_status(ending.outcome.status);
        real.set_fault(ending.outcome.fault);
        real.set_result(Bytes(ending.result));
    }
    return reply;
}

} // namespace opr
