// What the machine does at a call or an operation that has no model.
#include "engine/machine.hpp"

namespace opr {
namespace {

// No number that strtod parses is longer than a text can be.
constexpr unsigned kBitsOfLength = 21;

} // namespace

// Code that has no site of its own is part of a model, which runs for the call at the latest decision.
uint32_t Machine::origin(const std::string &reason, uint32_t site) {
    if (site != OPR_NO_SITE) return unknowns_.add_origin({reason, site});
    std::optional<std::string> called = bitcode_.modelled_call_at(decisions_.site());
    return unknowns_.add_origin({called ? "no model for " + *called : reason, decisions_.site()});
}

void Machine::leave_unknown(const Gap &gap, Value *r) {
    Terms &t = *terms_;
    uint32_t from = origin(gap.reason, gap.site);
    memory_.spend(16);
    if (gap.written.empty())
        memory_.silent_work.calls++;
    else
        memory_.silent_work.conversions++;
    for (Operand result : gap.results) r[result.at] = Value::of(t, unknowns_.make(result.width, from));
    for (Register written : gap.written) {
        Value pointer = r[written];
        if (pointer.known() && pointer.bits == 0) continue;
        if (!gap.parsed_text) {
            memory_.forget(pointer, from);
            continue;
        }
        Term length = t.resize(unknowns_.make(kBitsOfLength, from), 64);
        memory_.store(pointer, 0, 8, Value::of(t, t.apply(Op::Add, r[*gap.parsed_text].term(t, 64), length)));
    }
    if (gap.may_write_elsewhere) unknowns_.doubt_memory(from);
    forget_errno(from);
}

Value Machine::errno_address() {
    if (!errno_) {
        errno_ = Value{memory_.allocate(sizeof(int)), 0};
        if (errno_origin_) memory_.forget(*errno_, *errno_origin_);
    }
    return *errno_;
}

void Machine::forget_errno(uint32_t origin) {
    errno_origin_ = origin;
    if (errno_) memory_.forget(*errno_, origin);
}

} // namespace opr
