// Answers one backend's requests (mailbox/mailbox.h). Every byte of them is hostile.
#pragma once

#include <atomic>

#include "mailbox/mailbox.h"
#include "server/doorkeeper.hpp"
#include "server/evaluator.hpp"
#include "server/spool.hpp"

namespace opr {

class Session {
public:
    // Calls are recorded if `journal` names a file. `running` holds the number of the running call, or 0.
    Session(Evaluator &evaluator, Doorkeeper &door, Spool &spool, std::string journal,
            std::atomic<uint64_t> &running);

    // The reply lasts until the next request. The request must be private, and last until `settle`.
    View answer(View request);
    // Must follow each answer. It is the work that the backend need not wait for.
    void settle();
    // Seals calls that have waited long enough.
    void rest();

private:
    void dispatch(Reader &request);
    void call(Reader &request);
    void fold(Reader &request);
    void prepare();
    const Entry &run(uint32_t op, std::span<const View> arguments);
    void reply(const Entry &entry);
    void reply(opr_verdict verdict, View body);

    Evaluator &evaluator_;
    Doorkeeper &door_;
    Spool &spool_;
    std::string journal_name_;
    std::optional<Journal> journal_;
    std::atomic<uint64_t> &running_;
    uint64_t calls_ = 0;
    bool unsettled_ = false;
    Bytes reply_;
};

} // namespace opr
