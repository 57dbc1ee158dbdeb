# Compare our answers with those of the real frameworks, on fresh recordings. The first run installs
# them into a cached environment of about 7 GB, most of it the CUDA libraries that PyTorch asks for.
# `make interop-lock` pins anew what tests/interop/frameworks.in names.

.PHONY: interop interop-lock
interop: all
	env=$$(mk/python-env --fast tests/interop/frameworks.txt) && \
		PATH="$$env/bin:$$PATH" MLTRACE_BIN=$(BUILD)/bin JAX_PLATFORMS=cpu \
		"$$env/bin/python" -m pytest -q tests/interop $(PYTEST_FLAGS)

interop-lock:
	"$$(mk/python-env mk/installer.txt)/bin/uv" pip compile --quiet --no-header --no-annotate \
		--python-version 3.11 --output-file tests/interop/frameworks.txt \
		tests/interop/frameworks.in
