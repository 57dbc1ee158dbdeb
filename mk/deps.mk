.PHONY: deps deps-dev
deps:
	mk/install-packages mk/packages.txt

deps-dev:
	mk/install-packages mk/packages.txt mk/packages-dev.txt

# Everything that is built starts from these, so `make -j deps test` installs before it compiles.
$(PROTO_HEADERS) $(PROTO_HEADERS:.h=.c) $(OBJECTS): | $(filter deps deps-dev,$(MAKECMDGOALS))
