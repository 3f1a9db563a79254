// libFuzzer targets for the log, ciphertexts and the enclave's requests. enclave.py builds and runs them.
// Signatures and zstd would stop nearly every input at the door, so most inputs are given valid ones.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cassert>

#include "log/plaintexts.hpp"
#include "server/responder.hpp"

namespace opr {
namespace {

const Key key(Bytes(32, 'k'));

File memory_file(View content) {
    File file(memfd_create("fuzzed", 0), "fuzzed");
    file.write_at(0, content);
    return file;
}

size_t read_calls(Chunk &chunk) {
    static Plaintexts plain(key);
    plain.start(chunk);
    size_t calls = 0;
    for (Call call; chunk.next(call); calls++) {
        assert(call.op < chunk.operators().size() &&
               (call.query == kNone || call.query < chunk.queries().size()));
        for (uint32_t value : call.arguments()) {
            assert(chunk.labels()[chunk.label_number(value)].type == chunk.type(value));
            try {
                assert(is_valid(chunk.type(value), plain.of(value)));
            } catch (const CheckFailed &) {
            }
        }
    }
    return calls;
}

size_t read_log(const LogReader &log) {
    static Chunk chunk;
    size_t calls = 0;
    for (const ChunkEntry &entry : log.index().readable()) {
        log.read(entry.offset, entry.digest, chunk);
        calls += read_calls(chunk);
    }
    return calls;
}

// The first byte says what the rest is: a file, the content of a chunk, or heads and payloads to be signed.
void fuzz_log(Reader input) {
    uint8_t form = input.byte();
    if (form == 0) return void(read_log({memory_file(input.rest()), "fuzzed"}));
    if (form != 2) {
        static Chunk chunk;
        auto calls = static_cast<uint32_t>(input.number());
        Bytes summary;
        compress(input.bytes(), summary);
        View records = input.bytes();
        chunk.body() = input.rest();
        compress(records, chunk.body());
        Writer(chunk.body()).fixed(static_cast<uint32_t>(input.rest().size()));
        chunk.load_summary(summary);
        chunk.load_calls(0, calls, 0);
        return void(read_calls(chunk));
    }
    static const Signer signer = key.signer();
    Bytes file = LogHeader{signer.public_key(), Bytes(64, '0'), 0, {}, {}}.encode();
    Digest previous = sha256({file});
    file = with_signature(file, signer);
    for (int chunks = 0; chunks < 6 && !input.done(); chunks++) {
        ChunkHead head = ChunkHead::decode(input.raw(ChunkHead::kSignedSize));
        char presence = static_cast<char>(input.byte());
        View body = input.bytes(), summary = input.bytes();
        head.previous = previous, head.body.digest = sha256({body}), head.summary.digest = sha256({summary});
        previous = sha256({head.encode()});
        file.append(with_signature(head.encode(), signer) + presence).append(body).append(summary);
    }
    read_log({memory_file(file), "fuzzed"});
}

void fuzz_ciphertext(Reader input) {
    static Keyring keyring(key);
    Ciphertext value = Ciphertext::parse(input.rest());
    Bytes again, other;
    value.write(again);
    assert(again == input.rest());
    auto opened = [](const Ciphertext &sealed) {
        std::vector<char> plain(sealed.plain_size());
        return keyring.key_of(sealed.stream).open(sealed, plain.data()) ? Bytes(plain.begin(), plain.end())
                                                                        : "?";
    };
    opened(value);
    // What was parsed as a sealed value serves as a plaintext too.
    View label = value.stream.label, text = value.sealed.substr(0, kLargestText);
    Encrypter encrypter(keyring, OPR_TEXT, computed_label({&label, 1}));
    assert(opened(Ciphertext::parse(encrypter.encrypt(text, other))) == text);
}

// The input is a list of requests. If its first byte is odd, the connection has authenticated. Whatever
// they are, the journal must then give a log that verifies.
void fuzz_requests(Reader input) {
    static const Pack pack(std::getenv("OPREPLAY_FUZZ_PACK"));
    static const std::string name = "/proc/self/fd/" + std::to_string(memfd_create("journal", 0));
    Evaluator evaluator(pack, key);
    Doorkeeper door(key, pack.digest(), "run", getpid());
    bool authenticated = input.byte() & 1;
    if (authenticated) {
        Bytes nonce(OPR_NONCE_SIZE, 'n'), claim = door.challenge(nonce).substr(0, OPR_NONCE_SIZE + 64);
        door.prove(key.keyed_hash("authentication")("client" + nonce + claim).view());
    }
    Spool spool("/nonexistent", key);
    std::atomic<uint64_t> running;
    File(name, O_RDWR).resize(0);
    try {
        Responder responder(evaluator, door, spool, name, running);
        for (unsigned count = 0; !input.done(); count++) {
            View request = input.bytes();
            std::vector<char> exact(request.begin(), request.end());
            assert(responder.answer({exact.data(), exact.size()}).size() >= sizeof(opr_reply));
            if (count % 3 == 1) responder.work();
        }
    } catch (const BadInput &) {
    }
    Journal journal(File(name, O_RDWR));
    assert(authenticated || (!door.is_open() && !journal.holds_calls()));
    if (!journal.holds_calls()) return;
    try {
        File file = memory_file({});
        LogWriter::begin(file, key.signer(), pack.digest());
        LogWriter log(std::move(file), key);
        LogWriter::Lock lock(log);
        journal.recover(log, OPR_CRASH);
        assert(read_log(log.reader()) == log.index().calls);
    } catch (const Error &) {
        abort();
    }
}

} // namespace
} // namespace opr

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    using namespace opr;
    static const View target = std::getenv("OPREPLAY_FUZZ_TARGET");
    try {
        Reader input({reinterpret_cast<const char *>(data), size});
        (target == "log" ? fuzz_log : target == "ciphertext" ? fuzz_ciphertext : fuzz_requests)(input);
    } catch (const Error &) {
    }
    return 0;
}
