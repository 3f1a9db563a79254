#!/usr/bin/env bash
# Installs the Debian packages that opreplay needs, after saying which are missing.
#   ci/setup.sh            what building and using opreplay needs
#   ci/setup.sh --all      also PostgreSQL, its JDBC driver and the linters, for the tests
#   ci/setup.sh --check    installs nothing; fails with the command to run if something is missing
set -euo pipefail

llvm=${OPREPLAY_LLVM:-16}
packages=(make cmake ninja-build g++ python3 python3-venv gdb "clang-$llvm" "llvm-$llvm-dev"
    "libclang-rt-$llvm-dev" libssl-dev libzstd-dev zlib1g-dev libsqlite3-dev libxxhash-dev
    libpq5 libprotobuf-dev protobuf-compiler)
if [ "${1:-}" = --all ]; then
    packages+=(clang-format-16 "clang-tidy-$llvm" git libgtest-dev openssl strace postgresql-15
        postgresql-server-dev-15 default-jdk-headless libpostgresql-jdbc-java)
fi

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian; make sure that the equivalents of these are installed: ${packages[*]}" >&2
    exit 0
fi

missing=()
for package in "${packages[@]}"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "${1:-}" = --check ]; then
    echo "error: system packages are missing: ${missing[*]}" >&2
    echo "hint: sudo apt-get install ${missing[*]}" >&2
    exit 1
fi

echo "Installing system packages: ${missing[*]}" >&2
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
