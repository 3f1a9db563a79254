// How a native program talks to the Python process that started it (opreplay_runtime/program.py).
// A frame is a 4-byte length, a FrameKind and that many bytes, which are a message of the schema
// (opreplay_runtime/messages).
#pragma once

#include <functional>
#include <optional>

#include "common/wire.hpp"

namespace opr {

constexpr unsigned kProtocolVersion = 2;

enum class FrameKind : char {
    // A program's first frame. Its only byte is kProtocolVersion, so that any release can read it.
    Greeting = 'V',
    Message = 'M',
    Question = '?',
    // A program's last frame, if it fails. It holds a messages::Failure.
    Failure = '!',
};

class Channel {
public:
    Channel(int input, int output) : input_(input), output_(output) {}

    template <class Schema> void send_message(const Schema &message) const {
        send_frame(FrameKind::Message, message.SerializeAsString());
    }
    // Empty once the other side has closed the channel.
    template <class Schema> std::optional<Schema> receive_message() const {
        std::optional<Bytes> body = receive_body();
        if (!body) return std::nullopt;
        Schema message;
        if (!message.ParseFromString(*body)) throw BadInput("a message does not fit its schema");
        return message;
    }
    // Asks a question in the middle of a request, and waits for its answer, which Python's `Answerer` gives.
    template <class Reply, class Schema> Reply ask_question(const Schema &question) const {
        send_frame(FrameKind::Question, question.SerializeAsString());
        std::optional<Reply> answer = receive_message<Reply>();
        if (!answer) throw CheckFailed("a question was not answered");
        return std::move(*answer);
    }

private:
    friend int run_program(const std::function<void(const Channel &)> &serve);

    void send_frame(FrameKind kind, View body) const;
    std::optional<Bytes> receive_body() const;
    // Returns the program's exit status.
    int report(const Error &error) const;

    int input_, output_;
};

// The body of a program's main(). The channel takes over standard input and output, and all three standard
// streams then lead to /dev/null, so that nothing an operator prints is seen or taken for a message.
// An exception from `serve` is sent as an error.
int run_program(const std::function<void(const Channel &)> &serve);

} // namespace opr
