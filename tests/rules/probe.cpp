// Shows the tests what a native rule keeps and advises, with no operator and no solver in between.
#include <cmath>
#include <map>
#include <sstream>

#include "common/digest.hpp"
#include "rules/rule.hpp"

using namespace opr;

namespace {

std::string quoted_hex(View data) { return '"' + to_hex(data) + '"'; }

std::string json(Type type, const Domain &domain) {
    std::ostringstream out;
    Bytes ranks, sets;
    Writer(ranks).fixed(domain.low).fixed(domain.high);
    for (const ByteSet &set : domain.bytes) Writer(sets).fixed(set.words);
    out.precision(17);
    out << "{\"ranks\":" << quoted_hex(ranks) << ",\"sets\":" << quoted_hex(sets)
        << ",\"luhn\":" << domain.luhn << ",\"scale\":" << +domain.scale
        << ",\"bits\":" << std::fmax(domain.bits(type), -1) << "}";
    return out.str();
}

std::unique_ptr<ColumnRule> rule_of(Reader &request, Type type) {
    Bytes key(request.bytes());
    return make_rule(type, request.bytes(), {[key](View data) { return sha256({key, data}).bytes; }, {}});
}

} // namespace

// For each secret and level: what is kept, and the guidance after a trip through its serialization.
extern "C" const char *advise(const char *data, size_t size) {
    static std::string answer;
    Reader request({data, size});
    Type type = read_type(request);
    auto rule = rule_of(request, type);
    std::ostringstream out;
    while (!request.done()) {
        View secret = request.bytes();
        for (unsigned level = 0; level < rule->levels(); level++) {
            Bytes kept, written, again;
            rule->keep(level, secret, kept);
            Writer writer(written), second(again);
            rule->guidance(level, kept).write(type, writer);
            Reader reader(written);
            Guidance guidance = Guidance::read(type, reader);
            guidance.write(type, second);
            out << (level ? "," : "[") << "{\"kept\":" << quoted_hex(kept)
                << ",\"canonical\":" << (written == again)
                << ",\"holds_secret\":" << guidance.known.contains(type, secret)
                << ",\"allowed\":" << rule->allows(secret) << ",\"open_bits\":" << guidance.open_bits
                << ",\"preferred\":" << (guidance.preferred ? quoted_hex(*guidance.preferred) : "null")
                << ",\"known\":" << json(type, guidance.known) << ",\"masks\":[";
            if (guidance.masks.empty()) guidance.masks.push_back(guidance.known);
            for (const Domain &mask : guidance.masks)
                out << (&mask == guidance.masks.data() ? "" : ",") << json(type, mask);
            out << "]}";
        }
        out << "]\n";
    }
    return (answer = out.str()).c_str();
}

// Groups all values of a size by what the last level keeps. A line for each group: its true size, how many
// of it `known` holds, and the size of `known`.
extern "C" const char *enumerate(const char *data, size_t size) {
    static std::string answer;
    Reader request({data, size});
    Type type = read_type(request);
    auto rule = rule_of(request, type);
    size_t bytes = request.number();
    unsigned level = rule->levels() - 1;
    std::map<Bytes, std::vector<Bytes>> groups;
    for (uint32_t number = 0; number < 1u << 8 * bytes; number++) {
        Bytes secret(reinterpret_cast<char *>(&number), bytes), kept;
        rule->keep(level, secret, kept);
        groups[kept].push_back(secret);
    }
    std::ostringstream out;
    for (const auto &[kept, secrets] : groups) {
        Domain known = rule->guidance(level, kept).known;
        size_t held = 0;
        for (const Bytes &secret : secrets) held += known.contains(type, secret);
        out << secrets.size() << ' ' << held << ' ' << std::llround(std::exp2(known.bits(type))) << '\n';
    }
    return (answer = out.str()).c_str();
}
