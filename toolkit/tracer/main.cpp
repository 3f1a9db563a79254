// The tracer: the only stage of anonymizing that holds a plaintext.
//   'O' the key and the settings, once; then 'A' anonymize, 'D' reveal or 'P' preview (see session.hpp).
// Meanwhile it may ask 'R' for a column's rule, 'Y' to run a custom rule, and 'B' to have footprints solved.
#include "tracer/session.hpp"

using namespace opr;

int main() {
    return run_program([](const Channel &channel) {
        guard_calls();
        std::optional<Message> opening = channel.receive();
        if (!opening) return;
        Session session(channel, Reader(opening->body));
        channel.send('O');
        while (std::optional<Message> request = channel.receive()) {
            Reader body(request->body);
            char kind = request->kind;
            channel.send(kind, kind == 'A'   ? session.anonymize(body)
                               : kind == 'D' ? session.reveal(body)
                                             : session.preview(body));
        }
    });
}
