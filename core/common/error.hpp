#pragma once

#include <stdexcept>
#include <string>

namespace opr {

// An error for the user: a cause, a next step and the command's exit status. It never quotes a secret.
struct Error : std::runtime_error {
    Error(int exit_status, const std::string &cause, std::string next_step)
        : std::runtime_error(cause), status(exit_status), hint(std::move(next_step)) {}
    int status;
    std::string hint;
};

struct CheckFailed : Error {
    explicit CheckFailed(const std::string &cause, std::string next_step = "")
        : Error(1, cause, std::move(next_step)) {}
};

struct BadInput : Error {
    explicit BadInput(const std::string &cause, std::string next_step = "")
        : Error(2, cause, std::move(next_step)) {}
};

} // namespace opr
