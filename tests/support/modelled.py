"""One small operator for each instruction, intrinsic and library function that the engines model."""

from random import Random

from opreplay_runtime.types import Type
from support.samples import sample

PRELUDE = """
typedef unsigned __int128 u128;
void *memrchr(const void *, int, size_t);
void *memmem(const void *, size_t, const void *, size_t);
static u128 wide(uint64_t high, uint64_t low) { return (u128)high << 64 | low; }
static uint64_t folded(u128 x) { return (uint64_t)(x >> 64) * 3 + (uint64_t)x; }
static const uint16_t squares[300] = {0, 1, 4, 9, 16, 25, [100] = 10000, [255] = 65025};
static const int8_t grid[3][5] = {{1, 2, 3, 4, 5}, {-1, -2, -3}, {9, 8, 7, 6, 5}};
static const struct entry { int32_t key; int16_t low, high; int32_t more; } entries[] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
static const char *const words[] = {"one", "three", "eleven"};
static int counter = 5;
typedef struct { int64_t first, second; } pair;
typedef struct { int64_t items[5]; } large;
static pair swapped(pair p) { return (pair){p.second, p.first}; }
static int64_t spoiled(large l, int n) { l.items[1] ^= l.items[4]; return n ? spoiled(l, n - 1) : l.items[1]; }
static int64_t twice(int64_t x) { return (uint64_t)x * 2; }
static int64_t halved(int64_t x) { return x / 2; }
static void terminated(char *to, op_text from) { memcpy(to, from.data, from.len); }
"""

INTEGERS = ["int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint32_t", "uint64_t"]
ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "and": "&", "or": "|", "xor": "^"}
SHIFTS = {"shl": "<<", "shr": ">>"}
COMPARISONS = " | ".join(
    f"(a {sign} b) << {at}" for at, sign in enumerate(["<", "<=", "==", "!=", ">=", ">"])
)


def _integer_cases():
    for type_ in INTEGERS:
        for name, sign in (ARITHMETIC | SHIFTS).items():
            if type_[-4:] in ("32_t", "64_t") or name in ("add", "mul", "div", "shr"):
                yield f"{name}_{type_}", type_, f"{type_} a, {type_} b", f"*r = a {sign} b;"
        yield f"compare_{type_}", "int32_t", f"{type_} a, {type_} b", f"*r = {COMPARISONS};"
        checks = " | ".join(
            f"__builtin_{op}_overflow(a, b, &x) << {at}" for at, op in enumerate(["add", "sub", "mul"])
        )
        yield f"overflow_{type_}", "int32_t", f"{type_} a, {type_} b", f"{type_} x; *r = {checks};"
        yield f"widen_{type_}", "int64_t", f"{type_} a", "*r = ~a;"
    for wide in ("u128", "__int128"):
        for name, sign in (ARITHMETIC | SHIFTS).items():
            right = "b" if name in SHIFTS else f"({wide})wide(b >> 60, c)"
            yield (
                f"{name}_{wide}",
                "uint64_t",
                "int64_t a, int64_t b, int64_t c",
                f"*r = folded(({wide})wide(a, c) {sign} {right});",
            )
    for name in (
        "clz",
        "ctz",
        "popcount",
        "parity",
        "ffs",
        "clrsb",
        "clzll",
        "popcountll",
        "bswap32",
        "bswap64",
        "bitreverse16",
    ):
        yield name + "_", "int64_t", "int64_t a", f"*r = __builtin_{name}(a);"
    for name in (
        "rotateleft32",
        "rotateright64",
        "elementwise_min",
        "elementwise_max",
        "elementwise_add_sat",
        "elementwise_sub_sat",
    ):
        for type_ in ("int32_t", "uint64_t"):
            yield f"{name}_{type_}", "int64_t", f"{type_} a, {type_} b", f"*r = __builtin_{name}(a, b);"
    yield (
        "abs_",
        "int64_t",
        "int32_t a, int64_t b",
        "*r = abs(a) ^ labs(b) ^ __builtin_elementwise_abs(a | 1);",
    )
    yield "truth", "bool", "bool a, int32_t b", "*r = (!a & !!b) | __builtin_expect(b == 2, 0);"
    yield (
        "switch_",
        "int32_t",
        "int32_t a",
        "switch (a) { case 0: case 2: *r = 1; break; case -1: *r = a; break; default: *r = 7; }",
    )
    yield (
        "rotating_loop",
        "int64_t",
        "int64_t a, int64_t b",
        "for (int i = 0; i < 3; i++) { int64_t t = a; a = b; b = t; } *r = a ^ b / 2;",
    )


def _float_cases():
    for type_, suffix in (("float", "f"), ("double", "")):
        one, two = f"{type_} a", f"{type_} a, {type_} b"
        for name in ("add", "sub", "mul", "div"):
            yield f"{name}_{type_}", type_, two, f"*r = a {ARITHMETIC[name]} b;"
        yield (
            f"compare_{type_}",
            "int32_t",
            two,
            f"*r = {COMPARISONS} | isunordered(a, b) << 6 | islessgreater(a, b) << 7;",
        )
        yield (
            f"classify_{type_}",
            "int32_t",
            one,
            "*r = !!isnan(a) | (isinf(a) & 3) << 1 | !!isfinite(a) << 3 | !!isnormal(a) << 4 | !!signbit(a) << 5 | fpclassify(a) << 6;",
        )
        yield f"negate_{type_}", type_, one, "*r = -(a * 2) + 1;"
        for name in ("fabs", "floor", "ceil", "trunc", "round", "rint", "nearbyint", "sqrt"):
            yield f"{name}_{type_}", type_, one, f"*r = {name}{suffix}(a);"
        for name in ("lrint", "llround"):
            yield f"{name}_{type_}", "int64_t", one, f"*r = {name}{suffix}(a);"
        for name in ("fmin", "fmax"):
            yield f"{name}_{type_}", type_, two, f"*r = {name}{suffix}(a + 1, b + 1);"
        yield f"copysign_{type_}", type_, two, f"*r = copysign{suffix}(a, b);"
        yield f"fma_{type_}", type_, two, f"*r = fma{suffix}(a, b, -a);"
        yield f"convert_{type_}", "double" if suffix else "float", one, "*r = a;"
        for integer in ("int32_t", "int64_t", "uint64_t"):
            yield f"{type_}_to_{integer}", integer, one, "*r = a;"
            yield f"{integer}_to_{type_}", type_, f"{integer} a", "*r = a;"
    yield "bits_of_double", "int64_t", "double a", "if (isnan(a)) return OP_OK; a /= 4; memcpy(r, &a, 8);"
    yield (
        "wide_double",
        "double",
        "int64_t a, double b",
        "*r = (double)(__int128)wide(a, a) + (int64_t)(__int128)b;",
    )


def _memory_cases():
    index, text, texts = "int32_t a, int32_t b", "op_text a, uint8_t b", "op_text a, op_text b"
    yield "table_by_byte", "int32_t", "uint8_t a, int8_t b", "*r = squares[a] + squares[b + 128];"
    yield "table_by_long", "int32_t", "int64_t a", "const uint16_t *p = squares + 2; *r = p[a];"
    yield "table_of_tables", "int32_t", index, "*r = grid[a][b];"
    yield "table_of_records", "int32_t", index, "*r = entries[a].high * 100 + entries[b & 1].low;"
    yield "table_of_pointers", "int32_t", index, "*r = words[a][b & 3];"
    yield "read_text", "int32_t", "op_text a, int32_t b", "*r = a.data[b];"
    yield "read_unaligned", "int32_t", text, "memcpy(r, a.data + (b & 3), 4);"
    yield (
        "write_array",
        "int32_t",
        index,
        "int32_t x[4] = {1, a, 3, 4}; x[a & 3] = b; x[1] ^= 9; *r = x[b & 3] ^ x[2];",
    )
    yield (
        "write_unaligned",
        "int64_t",
        index,
        "uint8_t x[16] = {1, 2, 3}; memcpy(x + (a & 7), &b, 4); memset(x + (b & 7), a, 2); memcpy(r, x + 1, 8);",
    )
    yield (
        "histogram",
        "int32_t",
        text,
        "int32_t n[256] = {0}; for (uint32_t i = 0; i < a.len; i++) n[a.data[i]]++; *r = n[b];",
    )
    yield (
        "overlap",
        "int64_t",
        "int64_t a",
        "uint8_t x[12] = {0}; memcpy(x, &a, 8); memmove(x + 3, x, 8); x[4] = 7; memcpy(r, x + 1, 8);",
    )
    yield (
        "records",
        "int64_t",
        "int64_t a, int64_t b",
        "large l = {{0, a, 0, 0, b}}; *r = swapped((pair){a, b}).first ^ spoiled(l, 2) ^ l.items[1] / 2;",
    )
    yield "indirect", "int64_t", "int64_t a", "int64_t (*f)(int64_t) = a & 1 ? twice : halved; *r = f(a);"
    yield "global", "int32_t", "int8_t a", "counter += a; *r = counter;"
    yield (
        "heap",
        "int32_t",
        text,
        "uint8_t *p = calloc(b % 4 + 1, 1); p[b & 1] = b; p = realloc(p, 9); *r = p[1]; if (b != 2) free(p);",
    )
    yield "stack_array", "int32_t", "uint8_t a", "int32_t x[a % 3 + 1]; x[a & 1] = a; *r = x[0];"
    yield (
        "filter",
        "op_text_buf",
        text,
        "for (uint32_t i = 0; i < a.len; i++) { r->data[r->len] = a.data[i]; r->len += a.data[i] != b; }",
    )
    yield "memcmp_", "int32_t", texts, "*r = memcmp(a.data, b.data, a.len);"
    for name in ("memchr", "memrchr"):
        yield (
            f"{name}_",
            "int32_t",
            text,
            f"const uint8_t *p = {name}(a.data, b, a.len); *r = p ? (p - a.data) * 256 + *p : -1;",
        )
    yield (
        "memmem_",
        "int32_t",
        texts,
        "const uint8_t *p = memmem(a.data, a.len, b.data, 2); *r = p ? p - a.data : -1;",
    )
    strings = "char x[8] = {0}, y[8] = {0}; terminated(x, a); terminated(y, b);"
    for use in (
        "strlen(x)",
        "strnlen(x, 3)",
        "strcmp(x, y)",
        "strncmp(x, y, 2)",
        "strcasecmp(x, y)",
        "strncasecmp(x, y, 3)",
        "strcpy(x, y)[1]",
        "strspn(x, y)",
        "strcspn(x, y)",
    ):
        yield use.split("(")[0] + "_", "int32_t", texts, f"{strings} *r = {use};"
    for use in ("strchr(x, y[0])", "strrchr(x, y[0])", "strstr(x, y + 3)"):
        yield use.split("(")[0] + "_", "int32_t", texts, f"{strings} char *p = {use}; *r = p ? p - x : -1;"
    yield "strdup_", "int32_t", texts, f"{strings} char *p = strdup(x); *r = p[0]; free(p);"
    kinds = [
        "alnum",
        "alpha",
        "blank",
        "cntrl",
        "digit",
        "graph",
        "lower",
        "print",
        "punct",
        "space",
        "upper",
        "xdigit",
    ]
    tests = " | ".join(f"!!is{kind}(a) << {at}" for at, kind in enumerate(kinds))
    yield "ctype", "int32_t", "uint8_t a", f"*r = {tests} | tolower(a) << 12 | toupper(a) << 20;"


INTEGER_CASES, FLOAT_CASES, MEMORY_CASES = (
    {
        name: f"op_status {name}({parameters}, {result} *r) {{ {body} return OP_OK; }}\n"
        for name, result, parameters, body in cases()
    }
    for cases in (_integer_cases, _float_cases, _memory_cases)
)
CASES = INTEGER_CASES | FLOAT_CASES | MEMORY_CASES
SOURCE = PRELUDE + "".join(CASES.values())


def _sample(random, type_):
    if type_ is Type.BOOL:
        return random.random() < 0.5
    if type_ is Type.TEXT:
        return {"hex": bytes(random.choices(b"aaabA\0\1\2\xff", k=random.choice([5, 5, 5, 5, 0, 2]))).hex()}
    if not type_.is_integer:
        return sample(random, type_)
    bits = 8 * int(type_.name[-1])
    top = 1 << (bits - 1)
    value = random.choice(
        [
            random.choice([0, 1, -1, top, top - 1, bits, bits - 1, ord("a")]),
            random.randint(-2, 5),
            random.getrandbits(bits) >> random.choice([0, random.randrange(bits)]),
        ]
    )
    return value % (2 * top) if type_.name[0] == "U" else (value + top) % (2 * top) - top


def samples_for(operator, count):
    random = Random(operator.name)
    return [[_sample(random, argument.type) for argument in operator.arguments] for _ in range(count)]
