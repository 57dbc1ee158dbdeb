# Debian's Python, which sees the python3-pytest package whatever else is on PATH.
PYTHON ?= /usr/bin/python3
# Pass more to pytest with, for example, PYTEST_FLAGS='-k kstats -x'.
PYTEST_FLAGS ?=

.PHONY: test test-programs
test-programs: $(TEST_PROGRAMS)

test: all test-programs
	MLTRACE_BIN=$(BUILD)/bin MLTRACE_SANITIZED=$(SANITIZE) \
		$(PYTHON) -m pytest -q $(PYTEST_FLAGS)

# Installs, packages and static builds. It needs `make deps-dev`.
.PHONY: test-install test-aarch64
test-install: all
	MLTRACE_BIN=$(BUILD)/bin $(PYTHON) -m pytest -q tests/install $(PYTEST_FLAGS)

# The scanner's NEON path, under emulation.
test-aarch64: | $(DEPS_GOALS)
	@mkdir -p $(BUILD)
	aarch64-linux-gnu-gcc $(PRIVATE_CPPFLAGS) $(ALL_CFLAGS) -static \
		-o $(BUILD)/json_simd.aarch64 tests/unit/json_simd.c libtrace/read/json/skip.c
	qemu-aarch64 $(BUILD)/json_simd.aarch64
	@echo 'aarch64: 1 passed, 0 failed'
