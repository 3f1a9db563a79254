// How a call of the log ended: as it was recorded or, with another pack, as it ends now.
#pragma once

#include "tracer/selected_calls.hpp"

namespace opr {

// The result's view lasts until the next call is looked at.
struct Ending {
    Outcome outcome;
    View result;
};

class Endings {
public:
    Endings(SelectedCalls &calls, const Pack &pack, bool same_pack)
        : calls_(calls), pack_(pack), same_pack_(same_pack) {}

    bool are_recorded() const { return same_pack_; }
    Ending of(const Call &call, const SecretCall &secrets);

private:
    SelectedCalls &calls_;
    const Pack &pack_;
    const bool same_pack_;
    int32_t plain_ = 0;
};

} // namespace opr
