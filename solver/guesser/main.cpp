// The guesser as a program. It is given a pack and an outcome, and never a key or a real call. Its messages
// are in opreplay_runtime/messages/guess.proto, and its other end is opreplay_solver/guesser.py.
#include "common/channel.hpp"
#include "common/pack.hpp"
#include "guesser/guesser.hpp"

using namespace opr;

int main() {
    return run_program([](const Channel &channel) {
        guard_calls();
        if (auto request = channel.receive_message<messages::Guess>()) channel.send_message(guess(*request));
    });
}
