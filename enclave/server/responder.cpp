#include "server/responder.hpp"

#include <fcntl.h>

#include "log/plain_calls.hpp"

namespace opr {
namespace {

View read_value(Reader &request) { return request.raw(request.fixed<uint32_t>()); }

opr_reply head_of(const Evaluation &evaluation) {
    return {OPR_DONE, evaluation.outcome.status, evaluation.outcome.fault, evaluation.outcome.plain,
            evaluation.hash};
}

} // namespace

Responder::Responder(Evaluator &evaluator, Doorkeeper &door, Spool &spool, std::string journal,
                     std::atomic<uint64_t> &running)
    : evaluator_(evaluator), door_(door), spool_(spool), journal_name_(std::move(journal)),
      running_(running) {}

View Responder::answer(View request) {
    try {
        Reader reader(request, "request");
        dispatch(reader);
    } catch (const FileError &error) {
        reply(OPR_CANNOT_RECORD, error.what());
    } catch (const OutOfScope &error) {
        reply(OPR_OUT_OF_SCOPE, error.what());
    } catch (const BadInput &error) {
        reply(OPR_BAD_REQUEST, error.what());
    }
    running_.store(0, std::memory_order_relaxed);
    return reply_.view();
}

void Responder::dispatch(Reader &request) {
    uint8_t kind = request.byte();
    if (kind == OPR_ASK_CHALLENGE) return reply(OPR_DONE, door_.challenge(request.rest()));
    if (kind == OPR_ASK_PROOF) {
        Bytes ticket = door_.prove(request.rest());
        return ticket.empty() ? reply(OPR_NOT_AUTHENTICATED, "the proof of the key is wrong") : admit(ticket);
    }
    if (kind == OPR_ASK_RESUME && door_.resume(request.rest())) return admit({});
    if (!door_.is_open())
        return reply(OPR_NOT_AUTHENTICATED, "this connection has not proved that it holds the key");

    switch (kind) {
    case OPR_ASK_CALL: return call(request);
    case OPR_ASK_CALLS: return calls(request);
    case OPR_ASK_FOLD: return fold(request);
    case OPR_ASK_ENCRYPT: return encrypt(request);
    case OPR_ASK_COUNT: {
        auto count = request.fixed<int64_t>();
        prepare();
        return reply(evaluator_.count(read_value(request), count));
    }
    case OPR_ASK_QUERY:
        if (recorder()) recorder_->set_query(request.rest());
        return reply(OPR_DONE, {});
    case OPR_ASK_OPERATOR: {
        std::optional<uint32_t> op = evaluator_.find(request.rest());
        if (!op) throw BadInput("its pack has no operator " + Bytes(request.rest().substr(0, kLongestName)));
        Bytes number;
        Writer(number).fixed(*op);
        return reply(OPR_DONE, number);
    }
    default: request.fail("is of an unknown kind");
    }
}

void Responder::admit(View answer) {
    evaluator_.limit_to(Scope(door_.scope()));
    reply(OPR_DONE, answer);
}

void Responder::call(Reader &request) {
    auto op = request.fixed<uint32_t>();
    View arguments[OPR_MAX_ARGUMENTS];
    size_t count = 0;
    for (; !request.done(); count++) {
        if (count == OPR_MAX_ARGUMENTS) request.fail("has too many arguments");
        arguments[count] = read_value(request);
    }
    prepare();
    reply(evaluator_.call(op, {arguments, count}));
}

// The backend may never need the later calls. So they end after one that fails, and before one that is
// refused, which it must then ask for again to hear why.
void Responder::calls(Reader &request) {
    auto op = request.fixed<uint32_t>();
    size_t arity = evaluator_.arity(op), count = 0, bytes = 0;
    reply(OPR_DONE, {});
    try {
        for (bool goes_on = true; goes_on;) {
            View arguments[OPR_MAX_ARGUMENTS];
            for (size_t i = 0; i < arity; i++) arguments[i] = read_value(request);
            prepare();
            const Evaluation &evaluation = evaluator_.call(op, {arguments, arity});
            auto size = static_cast<uint32_t>(evaluation.result.size());
            reply_.start = room_in(buffer_, reply_.size + sizeof(opr_item) + size);
            reply_.fixed(opr_item{head_of(evaluation), size}).raw(evaluation.result);
            count++;
            bytes += size;
            goes_on = evaluation.outcome.has_result() && !request.done() && count < OPR_LARGEST_BATCH &&
                      bytes < OPR_BATCH_BYTES;
        }
    } catch (const Error &) {
        if (count == 0) throw;
    }
}

// Each step is a call of its own in the log. The first one that gives no total ends the fold.
void Responder::fold(Reader &request) {
    auto op = request.fixed<uint32_t>();
    View arguments[2] = {read_value(request), {}};
    for (int steps = 1;; steps++) {
        if (steps > OPR_LARGEST_BATCH) request.fail("has too many values");
        arguments[1] = read_value(request);
        prepare();
        const Evaluation &evaluation = evaluator_.call(op, arguments);
        if (evaluation.result.empty() || request.done()) return reply(evaluation);
        arguments[0] = evaluation.result;
    }
}

// A call has room for a word of 4 bytes, so the digest takes two calls.
void Responder::encrypt(Reader &request) {
    auto head = request.fixed<opr_plain_head>();
    if (head.type == 0 || head.type > OPR_LAST_TYPE) request.fail("names an unknown type");
    View label = read_value(request);
    prepare();
    Evaluation encrypted = evaluator_.encrypt(static_cast<Type>(head.type), label, request.rest(),
                                              static_cast<uint32_t>(head.digest));
    auto note = [&](View builtin, uint32_t word) {
        if (!word || !recorder()) return;
        prepare();
        evaluator_.note(builtin, encrypted.result, word);
    };
    note(kDigestBuiltin, static_cast<uint32_t>(head.digest >> 32));
    note(kClockBuiltin, head.reading);
    reply(encrypted);
}

// The journal is made when it is first needed: many connections never call an operator.
Recorder *Responder::recorder() {
    if (journal_name_.empty()) return nullptr;
    if (!recorder_) {
        journal_.emplace(Spool::open_file(journal_name_, O_RDWR | O_CREAT));
        evaluator_.record_with(&recorder_.emplace(*journal_, [this] { spool_.seal(*journal_); }));
    }
    return &*recorder_;
}

// No call runs unless it can be recorded. Waiting for the disk is no hang.
void Responder::prepare() {
    running_.store(0, std::memory_order_relaxed);
    if (recorder()) recorder_->make_room();
    running_.store(++call_number_, std::memory_order_relaxed);
}

void Responder::reply(const Evaluation &evaluation) { reply(head_of(evaluation), evaluation.result); }

void Responder::reply(opr_verdict verdict, View body) {
    reply(opr_reply{static_cast<uint8_t>(verdict), 0, 0, 0, 0}, body);
}

void Responder::reply(opr_reply head, View body) {
    reply_ = Area{room_in(buffer_, sizeof head + body.size())}.fixed(head).raw(body);
}

} // namespace opr
