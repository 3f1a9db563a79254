// Each operator is correct for 0, and for 1 has the fault that the comment on its line names.
#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "operator.h"

namespace shop::bugs {

op_status past_size(int32_t bad, int32_t *out) {
    std::vector<int> numbers{1, 2};
    numbers.reserve(100);
    *out = numbers[1 + bad]; // index-out-of-bounds
    return OP_OK;
}

op_status past_short_string(int32_t bad, int32_t *out) {
    std::string text = "ab";
    *out = text[2 + bad]; // index-out-of-bounds
    return OP_OK;
}

op_status past_array(int32_t bad, int32_t *out) {
    std::array<int, 2> both[2] = {};
    *out = both[0][1 + bad]; // index-out-of-bounds
    return OP_OK;
}

op_status empty_front(int32_t bad, int32_t *out) {
    std::vector<int> numbers(1 - bad);
    *out = numbers.front(); // index-out-of-bounds
    return OP_OK;
}

op_status not_found(int32_t bad, int32_t *out) {
    std::vector<int> numbers{0, 5, 6};
    numbers.pop_back();
    *out = *std::find(numbers.begin(), numbers.end(), bad); // out-of-bounds-read
    return OP_OK;
}

op_status short_target(int32_t bad, int32_t *out) {
    std::vector<int> from(3), to(3 - bad);
    std::copy(from.begin(), from.end(), to.begin()); // out-of-bounds-write
    *out = 0;
    return OP_OK;
}

op_status stale_iterator(int32_t bad, int32_t *out) {
    std::vector<int> numbers{1};
    auto first = numbers.begin();
    if (bad) numbers.push_back(2);
    *out = *first; // use-after-free
    return OP_OK;
}

op_status erased_node(int32_t bad, int32_t *out) {
    std::map<int, int> table{{1, 1}, {2, 2}};
    auto entry = table.begin();
    if (bad) table.erase(entry);
    *out = (++entry)->second; // use-after-free
    return OP_OK;
}

op_status view_of_short_temporary(int32_t bad, int32_t *out) {
    std::string kept = "ab";
    std::string_view view = kept;
    if (bad) view = kept + "c";
    *out = view[0]; // use-after-free
    return OP_OK;
}

op_status view_of_long_temporary(int32_t bad, int32_t *out) {
    std::string kept(40, 'a');
    std::string_view view = kept;
    if (bad) view = kept + "c";
    *out = view.find('c') == view.npos; // use-after-free
    return OP_OK;
}

static std::string_view label(bool is_made) {
    std::string made = "made";
    std::string_view view = made;
    return is_made ? view : "fixed";
}

op_status returned_view(int32_t bad, int32_t *out) {
    std::string_view view = label(bad);
    *out = static_cast<int32_t>(std::string(view).size()); // use-after-free
    return OP_OK;
}

op_status forgotten_delete(int32_t bad, int32_t *out) {
    int *number = new int(3); // leak
    *out = *number;
    if (!bad) delete number;
    return OP_OK;
}

op_status released(int32_t bad, int32_t *out) {
    auto number = std::make_unique<int>(3); // leak
    *out = bad ? *number.release() : *number;
    return OP_OK;
}

op_status replaced_in_static(int32_t bad, int32_t *out) {
    static std::vector<int *> cache{new int(1)}; // leak
    if (bad) cache[0] = nullptr;
    *out = 0;
    return OP_OK;
}

op_status moved_from(int32_t bad, int32_t *out) {
    std::unique_ptr<int> number = std::make_unique<int>(3), taken;
    if (bad) taken = std::move(number);
    *out = *number; // null-dereference
    return OP_OK;
}

struct Shape {
    virtual int corners() const { return 4; }
};

op_status null_object(int32_t bad, int32_t *out) {
    Shape square, *shape = bad ? nullptr : &square;
    *out = shape->corners(); // null-dereference
    return OP_OK;
}

op_status no_value(int32_t bad, int32_t *out) {
    std::optional<int> number;
    if (!bad) number = 1;
    *out = *number; // undefined-behaviour
    return OP_OK;
}

op_status large_sum(int32_t bad, int32_t *out) {
    std::vector<int> numbers{INT32_MAX, bad};
    *out = std::accumulate(numbers.begin(), numbers.end(), 0); // signed-integer-overflow
    return OP_OK;
}

op_status in_callback(int32_t bad, int32_t *out) {
    std::vector<int> numbers{1, 1 - bad};
    *out = static_cast<int32_t>(std::count_if(numbers.begin(), numbers.end(), [](int each) {
        return 6 / each > 1; // integer-divide-by-zero
    }));
    return OP_OK;
}

op_status after_callback(int32_t bad, int32_t *out) {
    int from[2] = {1, 2}, to[1];
    auto twice = [](int each) { return std::max(each, 0) * std::stoi("2"); };
    std::transform(from, from + 1 + bad, to, twice); // out-of-bounds-write
    *out = to[0];
    return OP_OK;
}

op_status uncaught(int32_t bad, int32_t *out) {
    try {
        if (bad) throw std::runtime_error("the secret is " + std::to_string(bad)); // uncaught-exception
    } catch (const std::logic_error &) {
    }
    *out = 0;
    return OP_OK;
}

op_status thrown_again(int32_t bad, int32_t *out) {
    try {
        if (bad) throw bad; // uncaught-exception
    } catch (...) {
        throw;
    }
    *out = 0;
    return OP_OK;
}

op_status thrown_by_library(int32_t bad, int32_t *out) {
    *out = std::string("a").at(bad); // uncaught-exception
    return OP_OK;
}

op_status through_noexcept(int32_t bad, int32_t *out) {
    try {
        [&]() noexcept {
            *out = std::vector<int>(1).at(bad); // uncaught-exception
        }();
    } catch (...) {
    }
    return OP_OK;
}

static void may_throw(bool does) { does ? throw 1 : void(); }

op_status endless(int32_t bad, int32_t *out) {
    void (*step)(bool) = bad ? [](bool) {} : may_throw;
    try {
        for (;;) step(true); // hang
    } catch (int) {
    }
    *out = 0;
    return OP_OK;
}

} // namespace shop::bugs
