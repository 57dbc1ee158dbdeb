# `make lint` checks everything. For a few files: make tidy FILES='libtrace/base/map.c tools/kstats.c'

JOBS ?= $(shell nproc)
sources = $(sort $(shell find . -name '.?*' ! -name .ci -prune -o -name build -prune -o \
	-type f \( $(1) \) -printf '%P\n'))

FILES ?= $(call sources,-name '*.c')
FORMATTED = $(call sources,-name '*.[ch]' -o -name '*.cpp')
SCRIPTS = $(shell grep -IlE '^.!/(usr/)?bin/(env )?(ba)?sh' $(call sources,-perm -u+x))
TYPED_PYTHON = $(filter-out tests/%,$(call sources,-name '*.py'))
LINTERS = "$$(mk/python-env mk/linters.txt)"/bin

LINT_CHECKS := lint-format lint-layers lint-shell lint-python lint-man lint-warnings tidy
.PHONY: lint format $(LINT_CHECKS)
lint: $(LINT_CHECKS)
$(LINT_CHECKS) format: | $(DEPS_GOALS)

format:
	clang-format -i $(FORMATTED)
	$(LINTERS)/ruff format --quiet

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-layers:
	mk/check-layers

lint-shell:
	shellcheck $(SCRIPTS) $(call sources,-name '*.bash')

lint-python:
	$(LINTERS)/ruff check --quiet
	$(LINTERS)/ruff format --check --quiet
	$(if $(TYPED_PYTHON),$(LINTERS)/mypy --cache-dir=$(BUILD)/mypy $(TYPED_PYTHON))

lint-man:
	$(if $(MAN_PAGES),mandoc -Tlint -Wwarning $(MAN_PAGES))

# In a folder of its own, since objects that are built already would not show their warnings again.
WERROR_BUILD ?= $(BUILD)/werror
lint-warnings:
	$(MAKE) --silent BUILD=$(WERROR_BUILD) WERROR=1 all test-programs

tidy: $(PROTO_HEADERS)
	@printf '%s\n' $(FILES) | xargs -P $(JOBS) -I {} clang-tidy --quiet {} -- \
		$(PRIVATE_CPPFLAGS) -Itools -std=c11 $(WARNINGS) -fno-caret-diagnostics
