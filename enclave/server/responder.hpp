// Answers one backend's requests (mailbox/mailbox.h). Every byte of them is hostile.
#pragma once

#include <atomic>

#include "mailbox/mailbox.h"
#include "server/doorkeeper.hpp"
#include "server/evaluator.hpp"
#include "server/spool.hpp"

namespace opr {

class Responder {
public:
    // Calls are recorded if `journal` names a file. `running` holds the number of the running call, or 0.
    Responder(Evaluator &evaluator, Doorkeeper &door, Spool &spool, std::string journal,
              std::atomic<uint64_t> &running);

    // The request must be in private memory. The reply lasts until the next one.
    View answer(View request);
    // See Recorder.
    bool work() { return recorder_ && recorder_->work(); }
    void rest() {
        if (recorder_) recorder_->rest();
    }

private:
    void dispatch(Reader &request);
    void admit(View answer);
    void call(Reader &request);
    void calls(Reader &request);
    void fold(Reader &request);
    void encrypt(Reader &request);
    Recorder *recorder();
    void prepare();
    void reply(const Evaluation &evaluation);
    void reply(opr_verdict verdict, View body);
    void reply(opr_reply head, View body);

    Evaluator &evaluator_;
    Doorkeeper &door_;
    Spool &spool_;
    std::string journal_name_;
    std::optional<Journal> journal_;
    std::optional<Recorder> recorder_;
    std::atomic<uint64_t> &running_;
    uint64_t call_number_ = 0;
    Bytes buffer_;
    Area reply_;
};

} // namespace opr
