#!/usr/bin/env bash
# Installs the last commit as users do, removes the checkout, and uses what was installed.
#   ci/check_install.sh [wheel] [git] [missing]        with no argument, all three
#     wheel    a source archive, a wheel built from that, and a database from the wheel
#     git      pip install git+file://..., with PostgreSQL's headers hidden from the build
#     missing  a build that lacks a system package must name it
# Each of the first two is a full native build, so `make test` does not run this.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-/usr/bin/python3}
"$root/ci/setup.sh" --all

work=$(mktemp -d)
chmod 755 "$work" # Under root, the database's own users run programs from here.
finish() {
    [ ! -d "$work/wheel/db" ] || "$work/wheel/venv/bin/opreplay" db stop "$work/wheel/db" || true
    rm -rf "$work"
}
trap finish EXIT

fail() {
    echo "error: $*" >&2
    exit 1
}

# Enters a new folder that holds a checkout and an empty environment.
begin() {
    mkdir "$work/$1"
    cd "$work/$1"
    git clone -q "$root" checkout
    "$python" -m venv venv
}

# The command must fail with a message that matches the pattern.
refuses() {
    local pattern=$1 said
    shift
    ! said=$("$@" 2>&1) || fail "$* succeeded"
    grep -qE "$pattern" <<<"$said" || fail "$* did not say \"$pattern\", but: $said"
}

# With a cache of its own, so that no pack or verdict from a checkout can serve.
opreplay() {
    XDG_CACHE_HOME=$PWD/cache venv/bin/opreplay "$@"
}

use_without_checkout() {
    local site file
    site=$(echo venv/lib/python*/site-packages)
    git -C checkout ls-files '*/opreplay/*' '*/opreplay_*/*' >tracked
    rm -rf checkout
    while read -r file; do
        [ -f "$site/${file#*/}" ] || fail "$file was not installed"
    done <tracked

    opreplay --version
    opreplay doctor
    opreplay demo demo
    opreplay run demo/march.bundle --signer demo/owner.key.pub
    opreplay keygen -o key
    opreplay build -o pack
    echo '{"op": "int4_add", "args": [2000000000, 1999999999], "columns": ["t.a", "t.b"]}' >calls.jsonl
    opreplay record calls.jsonl --ops pack --key key -o log
    opreplay anonymize log --ops pack --key key -o anon --strict --no-search \
        --rules personal-data --report report.html
    opreplay run anon --ops pack
    opreplay debug anon --ops pack --call 0 -- -batch -ex backtrace | grep int4_add
}

check_wheel() {
    begin wheel
    "$python" -m venv builder
    builder/bin/pip install -q build
    builder/bin/python -m build --outdir dist checkout >build.log 2>&1 || fail "$(tail -n 30 build.log)"
    venv/bin/pip install -q dist/*.whl
    use_without_checkout
    opreplay db start db --key key
    opreplay sql db --key key --csv -c \
        "CREATE TABLE t (a enc_int4); INSERT INTO t VALUES (40), (2); SELECT sum(a) FROM t" | grep -x 42
    opreplay maintenance templates >/dev/null
}

check_git() {
    begin git
    CMAKE_ARGS="${CMAKE_ARGS:-} -DPG_CONFIG=/bin/false" venv/bin/pip install -q "git+file://$PWD/checkout"
    use_without_checkout
    refuses "make dev.*ci/setup.sh --all" opreplay db start db --key key
}

check_missing() {
    begin missing
    refuses "sudo apt-get install .*llvm-999-dev" env OPREPLAY_LLVM=999 venv/bin/pip install ./checkout
}

[ $# -gt 0 ] || set -- missing wheel git
for check in "$@"; do
    declare -F "check_$check" >/dev/null || fail "there is no check \"$check\"; choose wheel, git or missing"
    "check_$check"
    echo "passed: $check"
done
