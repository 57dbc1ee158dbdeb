# Debian's Python, which sees the python3-pytest package whatever else is on PATH.
PYTHON ?= /usr/bin/python3
# Pass more to pytest with, for example, PYTEST_FLAGS='-k kstats -x'.
PYTEST_FLAGS ?=

.PHONY: test test-programs
test-programs: $(TEST_PROGRAMS)

test: all test-programs
	MLTRACE_BIN=$(BUILD)/bin MLTRACE_SANITIZED=$(SANITIZE) \
		$(PYTHON) -m pytest -q --ignore=tests/interop $(PYTEST_FLAGS)
