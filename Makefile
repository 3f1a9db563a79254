# Every target does its own set-up. OPREPLAY_LLVM=19 picks another LLVM.
export OPREPLAY_LLVM ?= 16
PYTHON ?= /usr/bin/python3
BIN := .venv/bin
BUILD := build/llvm-$(OPREPLAY_LLVM)
NATIVE := core/opreplay_runtime/native
DEVELOPMENT := OFF
JOBS ?= $(shell nproc)
PYTEST := $(BIN)/pytest -n $(JOBS) --dist loadfile
C_SOURCES = $(shell git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' '*.hpp' ':!tests/fixtures')

.NOTPARALLEL:
.PHONY: all system system-all native dev demo demo-postgres unit test test-klee test-postgres quick lint tidy format check-install bench clean

all: system .venv/installed native

dev: DEVELOPMENT := ON
dev: system-all .venv/installed-dev native

system:
	@ci/setup.sh

system-all:
	@ci/setup.sh --all

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml setup.py $(wildcard */opreplay*/__init__.py) | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

.venv/installed-dev: pyproject.toml setup.py $(wildcard */opreplay*/__init__.py) | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ .venv/installed

native:
	@cmake -S . -B $(BUILD) -G Ninja -DOPREPLAY_WERROR=ON -DOPREPLAY_DEVELOPMENT=$(DEVELOPMENT) --log-level=WARNING >/dev/null
	@cmake --build $(BUILD) -j $(JOBS)
	@cmake --install $(BUILD) --prefix $(CURDIR)/$(NATIVE) >/dev/null

demo: all
	@$(BIN)/opreplay demo demo

demo-postgres: system-all all
	@$(BIN)/python ci/demo_postgres.py demo-postgres

unit: dev
	$(BUILD)/tests/unit/unit-tests --gtest_brief=1

test: dev lint tidy unit
	$(PYTEST)

quick: dev unit
	$(PYTEST) -m 'not slow'

# PG_CONFIG=PATH runs these on another version of PostgreSQL.
test-postgres: dev
	$(PYTEST) tests/postgres tests/client tests/proxy tests/maintenance tests/oracles

test-klee: dev
	OPREPLAY_REQUIRE_KLEE=1 $(BIN)/pytest -v -m klee

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python ci/check_includes.py
	@clang-format-16 --dry-run --Werror $(C_SOURCES)

tidy:
	run-clang-tidy-$(OPREPLAY_LLVM) -quiet -j $(JOBS) -p $(BUILD) '^(?!$(CURDIR)/(tests|build)/)' >$(BUILD)/tidy.log 2>&1 \
		|| { grep -A3 -E 'error|warning:' $(BUILD)/tidy.log; exit 1; }

format:
	$(BIN)/ruff check -q --fix-only .
	$(BIN)/ruff format -q .
	@clang-format-16 -i $(C_SOURCES)

check-install: system
	ci/check_install.sh

bench: dev
	for benchmark in ci/bench_*.py; do $(BIN)/python $$benchmark || exit; done

clean:
	rm -rf build $(NATIVE) core/opreplay_runtime/messages/*_pb2.py*
