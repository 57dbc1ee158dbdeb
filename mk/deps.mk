.PHONY: deps
deps:
	mk/install-packages mk/packages.txt

# deps-bench, deps-dev and deps-dist.
deps-%: mk/packages-%.txt deps
	mk/install-packages $<

deps-dev: deps-dist

# Everything that is built starts from these, so `make -j deps test` installs before it compiles.
$(PROTO_HEADERS) $(PROTO_HEADERS:.h=.c) $(OBJECTS): | $(DEPS_GOALS)
