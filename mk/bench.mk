# make deps-bench bench [BENCH='json xplane']. BENCH=--list names the jobs, and --help the options.
BENCH ?=

.PHONY: bench
bench: tools $(BUILD)/bench/simdjson_kernels $(BUILD)/bench/protobuf_unpack
	@set -f; MLTRACE_BIN=$(BUILD)/bin PYTHONPATH=tests $(PYTHON) -u -m bench $(BENCH)

# On-Demand picks its SIMD code when it is compiled.
$(BUILD)/bench/simdjson_kernels: bench/peers/simdjson_kernels.cpp | $(DEPS_GOALS)
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O3 -march=native -DNDEBUG -o $@ $< -lsimdjson

$(BUILD)/bench/protobuf_unpack: $(BUILD)/bench/peers/protobuf_unpack.o $(INTERNAL)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

.PHONY: budgets
budgets: tools | $(DEPS_GOALS)
	@MLTRACE_BIN=$(BUILD)/bin PYTHONPATH=tests $(PYTHON) -u -m bench.budgets
