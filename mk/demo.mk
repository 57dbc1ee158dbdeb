DEMO_TRACE := testdata/recorded/jax-h200-gpt.xplane.pb

.PHONY: demo
demo: tools
	@printf '\nThe kernels of a JAX training run on an H200:\n\n'
	$(BUILD)/bin/kstats --top 10 $(DEMO_TRACE)
	@printf '\nThe same trace as JSON, to open in Perfetto:\n\n'
	$(BUILD)/bin/xplane2json -o $(BUILD)/demo.json.gz $(DEMO_TRACE)
	@printf '\nThe kernels of a PyTorch run, from its gzipped JSON:\n\n'
	$(BUILD)/bin/kstats --top 10 --short testdata/recorded/torch-h200-plain.trace.json.gz
