// The embedded engine: lays out a call's frame as runtime/hooks.h describes it, and runs the machine.
#include "engine/embedded.hpp"

#include <cassert>
#include <cstddef>

#include "engine/machine.hpp"
#include "runtime/hooks.h"

namespace opr {
namespace {

constexpr uint64_t kResult = offsetof(opr_frame, result);

class EmbeddedEngine final : public Engine {
public:
    explicit EmbeddedEngine(const Pack &pack)
        : operators_(pack.operators()), bitcode_(pack.folder() + "/pack.bc"), entries_(operators_.size()) {}

    Following follow(Terms &terms, uint32_t op, std::span<const Symbolic> arguments, const Path &path,
                     const Outcome &outcome, bool want_result) override {
        const opr_signature &signature = operators_[op];
        assert(arguments.size() == signature.arity);
        if (!entries_[op])
            entries_[op] = bitcode_.function_address(std::string("opr_enter_") + signature.name);
        uint64_t inputs = 0;
        for (const Symbolic &argument : arguments) inputs += argument.size();
        memory_.reset(terms, inputs);
        unknowns_.reset(terms);
        decisions_.start(terms, path, outcome);
        try {
            Value frame{memory_.allocate(sizeof(opr_frame)), 0}, buffer;
            for (size_t i = 0; i < arguments.size(); i++)
                pass(terms, frame, i * sizeof(opr_slot), static_cast<Type>(signature.arguments[i]),
                     arguments[i]);
            if (opr_is_bytes(signature.result)) {
                buffer.bits = memory_.allocate(OP_TEXT_MAX);
                memory_.store(frame, kResult + offsetof(op_text_buf, data), 8, buffer);
                memory_.store(frame, kResult + offsetof(op_text_buf, cap), 4, {OP_TEXT_MAX, 0});
            }
            uint8_t fault = machine_.run(terms, entries_[op], frame.bits);
            decisions_.require(decisions_.all_taken() && (fault == outcome.fault || is_cut_off(outcome) ||
                                                          (!fault && outcome.returned())));
            Followed followed{decisions_.finish(), {}, "embedded"};
            if (want_result && outcome.has_result())
                followed.result = result(terms, frame, buffer, static_cast<Type>(signature.result));
            for (Term part : followed.result)
                if (std::optional<uint32_t> origin = unknowns_.origin_of(part))
                    unknowns_.lose_precision(*origin);
            if (std::optional<uint32_t> loss = unknowns_.first_loss())
                return partly(*loss, std::move(followed.constraints));
            return followed;
        } catch (Contradiction &contradiction) {
            // A function that may have written anywhere can make the engine expect the wrong decision.
            if (unknowns_.is_memory_in_doubt()) return partly(unknowns_.first_loss().value_or(0), {});
            return contradiction;
        } catch (Unmodelled &unmodelled) {
            if (unmodelled.is_too_large) estimate_later_calls(path);
            if (std::optional<uint32_t> loss = unknowns_.first_loss())
                return partly(*loss, decisions_.so_far());
            return NotModelled{std::move(unmodelled.reason), decisions_.site(), decisions_.so_far(),
                               unmodelled.is_too_large};
        }
    }

    uint64_t steps() const override { return memory_.steps(); }
    SilentWork silent_work() const override { return memory_.silent_work; }

private:
    // A path that is too large is mostly a loop, whose later rounds make the same calls as its first.
    void estimate_later_calls(const Path &path) {
        constexpr uint64_t kMostTimes = 32;
        uint64_t times = std::min((path.decisions + 1) / (decisions_.taken() + 1), kMostTimes);
        memory_.silent_work.calls *= times;
        memory_.silent_work.conversions *= times;
    }

    NotModelled partly(uint32_t origin, std::vector<Constraint> kept) const {
        return {unknowns_.origin(origin).reason, unknowns_.origin(origin).site, std::move(kept)};
    }

    void pass(Terms &terms, Value frame, uint64_t slot, Type type, const Symbolic &argument) {
        auto put = [&](Value into, uint64_t offset, Term term) {
            memory_.store(into, offset, terms.width(term) / 8, Value::of(terms, term));
        };
        if (!is_bytes(type)) {
            put(frame, slot, argument[0]);
            if (is_decimal(type)) put(frame, slot + offsetof(op_decimal, scale), argument[1]);
            return;
        }
        Value text{memory_.allocate(argument.size()), 0};
        for (size_t i = argument.size(); i-- > 0;) put(text, i, argument[i]);
        memory_.make_constant(text.bits);
        memory_.store(frame, slot + offsetof(op_text, data), 8, text);
        memory_.store(frame, slot + offsetof(op_text, len), 4, {argument.size(), 0});
    }

    Symbolic result(Terms &terms, Value frame, Value buffer, Type type) {
        auto get = [&](Value from, uint64_t offset, unsigned size) {
            return memory_.load(from, offset, size).term(terms, 8 * size);
        };
        if (is_decimal(type))
            return {get(frame, kResult, 16), get(frame, kResult + offsetof(op_decimal, scale), 4)};
        if (!is_bytes(type)) return {get(frame, kResult, static_cast<unsigned>(encoded_size(type)))};
        Symbolic text{get(frame, kResult + offsetof(op_text_buf, len), 4)};
        if (unknowns_.origin_of(text[0])) return text;
        Bits listed = std::min<Bits>(terms.unsigned_bounds(text[0]).high, memory_.extent(buffer.bits));
        for (uint64_t i = 0; i < listed; i++) text.push_back(get(buffer, i, 1));
        return text;
    }

    std::span<const opr_signature> operators_;
    Bitcode bitcode_;
    Unknowns unknowns_;
    Memory memory_{bitcode_, unknowns_};
    Decisions decisions_{unknowns_};
    Machine machine_{bitcode_, memory_, decisions_, unknowns_};
    std::vector<uint64_t> entries_;
};

} // namespace

std::unique_ptr<Engine> open_embedded_engine(const Pack &pack) {
    return std::make_unique<EmbeddedEngine>(pack);
}

} // namespace opr
