// How a native program talks to the Python process that started it (opreplay_runtime/program.py).
// A message is a 4-byte length, a 1-byte kind and that many bytes. The kind '!' carries an Error.
#pragma once

#include <functional>
#include <optional>

#include "common/wire.hpp"

namespace opr {

constexpr unsigned kProtocolVersion = 1;

struct Message {
    char kind;
    Bytes body;
};

class Channel {
public:
    Channel(int input, int output) : input_(input), output_(output) {}

    void send(char kind, View body = {}) const;
    // Empty once the other side has closed the channel.
    std::optional<Message> receive() const;
    // Sends a question in the middle of a request, and returns the body of its answer.
    Bytes ask(char kind, View body) const;

private:
    int input_, output_;
};

// The body of a program's main(). The channel takes over standard input and output, and all three standard
// streams then lead to /dev/null, so that nothing an operator prints is seen or taken for a message.
// An exception from `serve` is sent as an error.
int run_program(const std::function<void(const Channel &)> &serve);

} // namespace opr
