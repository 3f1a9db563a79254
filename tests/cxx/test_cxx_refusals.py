"""What a pack cannot hold is refused by its name, at the user's line."""

from support.cli import opreplay

SOURCE = """#include <ostream>
#include <iostream>
#include <sstream>
#include <thread>
#include "operator.h"
int elsewhere(std::ostream *);
op_status prints(int32_t a, int32_t *out) { std::cerr << a; return OP_OK; }
op_status formats(int32_t a, int32_t *out) { std::ostringstream text; text << a; return OP_OK; }
op_status spawns(int32_t a, int32_t *out) { std::thread([=] { *out = a; }).join(); return OP_OK; }
op_status lacks(int32_t *out) { *out = elsewhere(nullptr); return OP_OK; }
void print_for_debugging(int a) { std::cout << a; }
"""


def test_each_is_named_once_and_only_if_an_operator_reaches_it(tmp_path):
    (tmp_path / "ops.cc").write_text(SOURCE)
    done = opreplay("build", "ops.cc", "-o", "pack", cwd=tmp_path, status=2)
    assert done.stderr.splitlines() == [
        "error: ops.cc:7: a pack cannot use iostreams",
        "error: ops.cc:8: a pack cannot use iostreams",
        "error: ops.cc:9: a pack cannot use threads and locks",
        "error: ops.cc:10: elsewhere(std::ostream*) is not defined",
    ]
