// Goes back to failing calls that a scan has found, for what a level of the ladder may be given.
//
// Shapes and paths are chosen by their content, so where a call stands in the log, and how often it was
// made, have no effect on a bundle.
#pragma once

#include "opreplay_runtime/messages/scan.pb.h"
#include "scanner/endings.hpp"
#include "tracer/groups.hpp"

namespace opr {

class FailingCalls {
public:
    FailingCalls(const Verifier &verifier, SelectedCalls &calls, Endings &endings, CallGroups &groups)
        : verifier_(verifier), calls_(calls), endings_(endings), groups_(groups) {}

    // Its `order` is empty if no call is on the wanted columns.
    messages::Shape first_shape(const messages::FailingCalls &which);
    messages::ScannerReply::Paths paths(const messages::ScannerRequest::Paths &request);
    bool equal(const messages::ScannerRequest::Equal &request);
    messages::ScannerReply::RealCalls reveal(const messages::ScannerRequest::Reveal &request);

private:
    struct FailingCall {
        Call recorded;
        SecretCall secrets;
    };

    // Their views last until the next chunk is loaded.
    std::vector<FailingCall> load(const messages::FailingCalls &which);
    Bytes footprint_of(const SecretCall &call, const Levels &levels) const;

    const Verifier &verifier_;
    SelectedCalls &calls_;
    Endings &endings_;
    CallGroups &groups_;
};

} // namespace opr
