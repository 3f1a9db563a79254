// Correct uses of exceptions. Each must give what it gives when compiled plainly.
#include <any>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "text_operator.hpp"

using std::string;

namespace {

struct Tracker {
    string &log;
    char name;
    ~Tracker() { log += string{name, static_cast<char>('0' + std::uncaught_exceptions())}; }
};

struct Coded {
    int code = 42;
};
struct Both : std::runtime_error, Coded {
    using runtime_error::runtime_error;
};
struct Left : virtual Coded {};
struct Right : virtual Coded {};
struct Diamond : Left, Right {};
struct Hidden : private Coded {};
struct One : Coded {};
struct Other : Coded {};
struct Twice : One, Other {};
enum class Colour { kRed = 3 };

void throw_by(const string &text) {
    static Both kept("kept");
    switch (text.size()) {
    case 0: return;
    case 1: throw 7;
    case 2: throw "literal";
    case 3: throw text;
    case 4: throw std::invalid_argument("bad: " + text);
    case 5: throw Both(text);
    case 6: throw Diamond();
    case 7: throw Hidden();
    case 8: throw Twice();
    case 9: throw &kept;
    case 10: throw Colour::kRed;
    case 11: throw nullptr;
    default: throw 1.5;
    }
}

struct Fragile {
    std::unique_ptr<int> owned = std::make_unique<int>(1);
    int &copies_left;
    explicit Fragile(int &allowed) : copies_left(allowed) {}
    Fragile(const Fragile &other) : copies_left(other.copies_left) {
        if (copies_left-- == 0) throw std::length_error("no more copies");
    }
};

} // namespace

TEXT_OPERATOR(catch_by_type) {
    try {
        throw_by(text);
        return "nothing";
    } catch (int number) {
        return std::to_string(number);
    } catch (const Coded *pointer) {
        return pointer ? "pointer " + std::to_string(pointer->code) : "null";
    } catch (const char *literal) {
        return literal;
    } catch (string copy) {
        return copy;
    } catch (const Coded &base) {
        return "base " + std::to_string(base.code);
    } catch (const std::exception &error) {
        return error.what();
    } catch (Colour colour) {
        return std::to_string(static_cast<int>(colour));
    } catch (...) {
        return "something else";
    }
}

TEXT_OPERATOR(unwinding) {
    string log;
    std::function<void(int)> descend = [&](int depth) {
        Tracker tracker{log, static_cast<char>('a' + depth)};
        std::vector<string> held(2, text);
        try {
            depth == 0 ? throw_by(text) : descend(depth - 1);
        } catch (std::logic_error &) {
            log += "again";
            if (depth == 1) throw std::overflow_error("replaced");
            throw;
        }
    };
    try {
        descend(2);
    } catch (...) {
        try {
            throw;
        } catch (const std::runtime_error &error) {
            log += error.what();
        } catch (...) {
            log += "other";
        }
    }
    return log;
}

TEXT_OPERATOR(inside_destructor) {
    struct Careful {
        string &log;
        ~Careful() {
            try {
                throw_by("four");
            } catch (const std::exception &error) {
                log += error.what();
            }
        }
    };
    string log;
    try {
        Careful careful{log};
        throw_by(text);
    } catch (...) {
        log += "caught";
    }
    return log;
}

TEXT_OPERATOR(half_built) {
    int allowed = static_cast<int>(text.size());
    try {
        std::vector<Fragile> all(3, Fragile(allowed));
        all.push_back(all[0]);
        return "built";
    } catch (const std::length_error &error) {
        return error.what();
    }
}

TEXT_OPERATOR(from_library) {
    struct Base {
        virtual ~Base() = default;
    };
    struct Derived : Base {
        string name;
    };
    auto base = std::make_unique<Base>();
    try {
        switch (text.size()) {
        case 0: return std::optional<string>().value();
        case 1: return {text.at(5)};
        case 2: return text.substr(3);
        case 3: return std::vector<string>(2).at(2);
        case 4: return std::function<string()>()();
        case 5: return string(text.max_size() + text.size(), 'x');
        case 6: return std::to_string(std::vector<char>(text.size() << 58).size());
        case 7: return dynamic_cast<Derived &>(*base).name;
        default: return std::any_cast<string>(std::any(text.size()));
        }
    } catch (const std::exception &error) {
        return error.what();
    }
}

TEXT_OPERATOR(kept_for_later) {
    std::exception_ptr kept = std::make_exception_ptr(std::domain_error("first"));
    try {
        throw_by(text);
    } catch (...) {
        try {
            std::throw_with_nested(std::range_error("outer"));
        } catch (...) {
            kept = std::current_exception();
        }
    }
    try {
        std::rethrow_exception(kept);
    } catch (const std::exception &error) {
        try {
            std::rethrow_if_nested(error);
        } catch (int) {
            return "a number inside";
        } catch (...) {
        }
        return error.what();
    }
}
