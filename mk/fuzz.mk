# `make fuzz` runs each libFuzzer target under ASan and UBSan, from the same seeds every time.
# For a long search: make -j2 fuzz FUZZ_FLAGS=-runs=1000000
# A finding is saved under build/fuzz/, and `build/fuzz/fuzz_NAME FILE` replays it.

FUZZ_FLAGS ?= -runs=20000 -seed=1 -reload=0
# Tracing comparisons would halve the speed; the dictionary has the words that they would find.
FUZZ_COVERAGE := -fsanitize-coverage=inline-8bit-counters,pc-table
FUZZ_BUILD := $(BUILD)/fuzz
FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzz fuzzers fuzz-seeds $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)
	@echo 'fuzz: $(words $(FUZZERS)) passed, 0 failed'

fuzzers:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=address,undefined \
		CPPFLAGS=-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION \
		CFLAGS='-O2 -g $(FUZZ_COVERAGE)' $(FUZZERS:%=$(FUZZ_BUILD)/fuzz_%)

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/fuzz/fuzz.o $(INTERNAL)
	$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBS) -lsqlite3

fuzz-seeds: tools
	$(PYTHON) tests/fuzz/seed.py $(BUILD)/bin $(FUZZ_BUILD)/seeds

$(FUZZERS:%=fuzz-%): fuzz-%: fuzzers fuzz-seeds
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=32 \
		MLTRACE_FUZZ_DATABASES=$(FUZZ_BUILD)/seeds/databases \
		setarch --addr-no-randomize $(FUZZ_BUILD)/fuzz_$* -max_len=4096 -entropic=0 \
		-timeout=60 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
		-dict=tests/fuzz/words.dict -artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_FLAGS) \
		$(FUZZ_BUILD)/corpus/$* $(FUZZ_BUILD)/seeds/$*

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
