// Turns a footprint into a request for the harness, and KLEE's answer into constraints. Anything that KLEE
// says while it follows a path, however mild, means that its constraints are not used.
#include "klee/klee_engine.hpp"

#include <algorithm>
#include <charconv>
#include <cstddef>

#include "engine/decisions.hpp"
#include "engine/embedded.hpp"
#include "klee/constraints.hpp"
#include "klee/generator.hpp"
#include "klee/request.h"
#include "klee/server.hpp"
#include "operator.h"

namespace opr {
namespace {

constexpr uint64_t kMostDecisions = 100'000;

KleeServer::Clock::duration budget() {
    const char *setting = std::getenv("OPREPLAY_KLEE_SECONDS");
    char *end = nullptr;
    double seconds = setting ? std::strtod(setting, &end) : 60;
    if ((end && *end) || !(seconds > 0 && seconds <= 1e6))
        throw BadInput("OPREPLAY_KLEE_SECONDS is not a number of seconds");
    return std::chrono::duration_cast<KleeServer::Clock::duration>(std::chrono::duration<double>(seconds));
}

bool mentions(View line, std::initializer_list<View> phrases) {
    return std::ranges::any_of(phrases, [&](View phrase) { return line.find(phrase) != View::npos; });
}

// KLEE fixes a symbolic float to one value, and has no model of the mathematical library.
bool needs_floats(View complaint) {
    return mentions(complaint, {"(reason: floating point)", "external call with symbolic argument",
                                "unimplemented intrinsic"});
}

struct Request {
    opr_klee_request head{};
    Bytes body;
    std::vector<Term> inputs;

    Request(const Terms &terms, const opr_signature &signature, std::span<const Symbolic> arguments,
            const Path &path) {
        Writer writer(body);
        for (Reader pins(path.pins, "path"); !pins.done(); head.pins++) writer.fixed(pins.number());
        head.decisions = path.decisions;
        writer.raw(Reader(path.bits, "path").raw((path.decisions + 7) / 8));
        head.arity = signature.arity;
        for (size_t i = 0; i < arguments.size(); i++) {
            head.texts |= (opr_is_bytes(signature.arguments[i])) << i;
            for (Term term : arguments[i]) {
                bool is_input = !terms.is_constant(term);
                unsigned size = terms.width(term) / 8;
                for (unsigned at = 0; at < size; at++)
                    writer.byte(is_input).byte(is_input ? 0
                                                        : static_cast<uint8_t>(terms[term].value >> 8 * at));
                head.sizes[i] += size;
                head.inputs += is_input ? size : 0;
                if (is_input) inputs.push_back(term);
            }
        }
        head.size = body.size();
    }

    Bytes encoded() const {
        Bytes all;
        Writer(all).fixed(head).raw(body);
        return all;
    }
};

// The sizes of a result's leading parts. A text's bytes come after its length.
std::vector<uint32_t> result_parts(Type type) {
    static_assert(offsetof(op_decimal, scale) == 16);
    if (is_decimal(type)) return {16, 4};
    return {is_bytes(type) ? 4 : static_cast<uint32_t>(encoded_size(type))};
}

Symbolic joined(Terms &terms, std::span<const Term> bytes, std::span<const uint32_t> parts) {
    Symbolic result;
    for (uint32_t size : parts) {
        if (bytes.size() < size) throw BadInput("KLEE's constraints lack the result");
        Term part = bytes[0];
        for (Term byte : bytes.subspan(1, size - 1)) part = terms.apply(Op::Concat, byte, part);
        result.push_back(part);
        bytes = bytes.subspan(size);
    }
    result.insert(result.end(), bytes.begin(), bytes.end());
    return result;
}

Following explain_failure(const KleeAnswer &answer) {
    auto because = [](const char *reason) { return NotModelled{reason, OPR_NO_SITE}; };
    View line = answer.text, contradiction = OPR_KLEE_CONTRADICTION ":";
    if (uint32_t site = OPR_NO_SITE; line.starts_with(contradiction)) {
        std::from_chars(line.data() + contradiction.size(), line.data() + line.size(), site);
        return Contradiction{site};
    }
    if (mentions(line, {"provably false"})) return Contradiction{OPR_NO_SITE};
    if (mentions(line, {"concretiz"})) return because("KLEE fixed a symbolic value");
    if (mentions(line, {"memory error"})) return because("KLEE found an access outside any object");
    if (mentions(line, {"memory cap"})) return because("KLEE ran out of memory");
    if (line.starts_with("KLEE:")) return because("KLEE could not follow the path exactly");
    return because(answer.kind == KleeAnswer::TimedOut ? "KLEE ran out of time" : "KLEE crashed");
}

class KleeEngine final : public Engine {
public:
    KleeEngine(const Pack &pack, std::string klee) : pack_(pack), klee_(std::move(klee)) {}

    Following follow(Terms &terms, uint32_t op, std::span<const Symbolic> arguments, const Path &path,
                     const Outcome &outcome, bool want_result) override {
        if (path.decisions > kMostDecisions) return NotModelled{"the path is too long for KLEE", OPR_NO_SITE};
        const opr_signature &signature = pack_.operators()[op];
        Request request(terms, signature, arguments, path);
        opr_klee_request &head = request.head;
        head.op = op;
        head.fault = outcome.returned() ? uint8_t{OPR_NO_FAULT} : outcome.fault;
        head.is_cut_off = is_cut_off(outcome);
        std::vector<uint32_t> parts;
        if (want_result && outcome.has_result()) parts = result_parts(static_cast<Type>(signature.result));
        for (uint32_t size : parts) head.result_size += size;

        // KLEE is slow with large objects, so a text's buffer is made larger only if the call runs off it.
        constexpr size_t kSpareBytes = 32;
        auto grow = [&](size_t size) { head.buffer_size = std::min<size_t>(size / 8 * 8, OP_TEXT_MAX); };
        if (opr_is_bytes(signature.result)) grow(kSpareBytes + request.body.size());
        KleeAnswer answer = ask(request);
        while (head.buffer_size % OP_TEXT_MAX != 0 &&
               mentions(answer.text, {"memory error", "skipping fork"})) {
            grow(size_t{16} * head.buffer_size);
            answer = ask(request);
        }

        if (answer.kind == KleeAnswer::Complaint &&
            (needs_floats(answer.text) || mentions(answer.text, {OPR_KLEE_MERGED_ROUND}))) {
            if (!embedded_) embedded_ = open_embedded_engine(pack_);
            return embedded_->follow(terms, op, arguments, path, outcome, want_result);
        }
        if (answer.kind != KleeAnswer::Script) return explain_failure(answer);
        try {
            Following following = read_constraints(terms, answer.text, request.inputs,
                                                   parts.empty() ? 0 : head.result_size + head.buffer_size);
            if (auto *followed = std::get_if<Followed>(&following))
                followed->result = joined(terms, followed->result, parts);
            return following;
        } catch (const BadInput &) {
            return NotModelled{"KLEE's constraints cannot be read", OPR_NO_SITE};
        }
    }

private:
    KleeAnswer ask(const Request &request) {
        if (harness_.empty()) harness_ = generate_harness(pack_);
        // A server that died is no fault of the footprint's, unless a new one dies too.
        for (int attempt = 0; attempt < 2; attempt++) {
            if (!server_) server_.emplace(klee_, harness_);
            KleeAnswer answer = server_->ask(request.encoded(), budget_);
            if (answer.kind != KleeAnswer::ServerDied) return answer;
            server_.reset();
        }
        return {KleeAnswer::ServerDied};
    }

    const Pack &pack_;
    std::string klee_;
    KleeServer::Clock::duration budget_ = budget();
    Bytes harness_;
    std::optional<KleeServer> server_;
    std::unique_ptr<Engine> embedded_;
};

} // namespace

std::unique_ptr<Engine> open_klee_engine(const Pack &pack, const std::string &klee) {
    return std::make_unique<KleeEngine>(pack, klee);
}

} // namespace opr
