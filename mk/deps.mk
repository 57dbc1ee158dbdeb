.PHONY: deps
deps:
	mk/install-packages mk/packages.txt

# Everything that is built starts from these, so `make -j deps test` installs before it compiles.
$(PROTO_HEADERS) $(PROTO_HEADERS:.h=.c) $(OBJECTS): | $(filter deps,$(MAKECMDGOALS))
