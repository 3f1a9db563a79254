// How a native program talks to the Python process that started it (opreplay_runtime/program.py).
// A message is a 4-byte length, a 1-byte kind and that many bytes. The kind '!' carries an Error.
#pragma once

#include <functional>
#include <optional>

#include "common/wire.hpp"

namespace opr {

constexpr unsigned kProtocolVersion = 1;

constexpr char kSchemaKind = 'M', kQuestionKind = '?';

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
    // The same for a message of the schema (opreplay_runtime/messages).
    template <class Schema> void send_message(const Schema &message) const {
        send(kSchemaKind, message.SerializeAsString());
    }
    template <class Schema> std::optional<Schema> receive_message() const {
        std::optional<Message> received = receive();
        if (!received) return std::nullopt;
        Schema message;
        if (received->kind != kSchemaKind || !message.ParseFromString(received->body))
            throw BadInput("a message does not fit its schema");
        return message;
    }
    // Asks a question in the middle of a request, and waits for its answer, which Python's `Answerer` gives.
    template <class Reply, class Schema> Reply ask_question(const Schema &question) const {
        send(kQuestionKind, question.SerializeAsString());
        std::optional<Reply> answer = receive_message<Reply>();
        if (!answer) throw CheckFailed("a question was not answered");
        return std::move(*answer);
    }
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
