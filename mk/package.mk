# Packages. All but the wheel need `make deps-dist`.
.PHONY: dist deb static wheel wheel-tools

# The last commit, so that a tarball never holds stray files.
dist: | $(DEPS_GOALS)
	@mkdir -p $(BUILD)
	git archive --prefix=mltrace-$(VERSION)/ -o $(BUILD)/mltrace-$(VERSION).tar.gz HEAD

DEB_ROOT = $(BUILD)/deb/debian/mltrace
deb: all
	$(RM) -r $(BUILD)/deb
	$(MAKE) --silent install DESTDIR=$(DEB_ROOT) PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture --query DEB_HOST_MULTIARCH) \
		ZSH_COMPLETIONS=$(DEB_ROOT)/usr/share/zsh/vendor-completions
	packaging/build-deb $(DEB_ROOT) $(VERSION) $(BUILD)

# The tools that need no network, in $(BUILD)/static/bin, with every library linked in.
STATIC_TOOLS := $(filter-out mltrace-collect mltrace-serve,$(TOOL_NAMES))
STATIC_ISAL ?= $(BUILD)/static/libisal.a
LOADED_LIBS := -lsqlite3 -larchive -lnettle -lacl -llzma -lzstd -llz4 -lbz2 -lz
NETWORK_OBJECTS := $(patsubst %,$(BUILD)/libtrace/capture/%.o,collect grpc http libcurl \
	libmicrohttpd serve)

static: $(STATIC_TOOLS:%=$(BUILD)/static/bin/%)

$(BUILD)/static/libraries.o: libtrace/base/libraries.c $(BUILD)/libtrace/base/libraries.o
	$(call making,CC)$(CC) $(PRIVATE_CPPFLAGS) -DMLTRACE_LINK_LIBRARIES $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/static/mltrace.o: $(BUILD)/static/libraries.o \
	$(filter-out %/base/libraries.o $(NETWORK_OBJECTS),$(LIB_OBJECTS))

$(BUILD)/static/bin/%: $(BUILD)/tools/%.o $(BUILD)/cli.a $(BUILD)/static/mltrace.o $(STATIC_ISAL)
	$(call making,LINK)$(CC) $(ALL_LDFLAGS) -static -s -o $@ $^ $(LOADED_LIBS) $(LIBS)

$(BUILD)/static/libisal.a: | $(DEPS_GOALS)
	packaging/build-isal $@

# For glibc 2.28 and later, with every library that it needs. It takes its toolchain from conda-forge.
wheel:
	packaging/toolchain python packaging/wheel_backend.py $(BUILD)/wheel $(BUILD)

# These share the library, to stay small. kstats holds its part of it, to start as fast as ever.
wheel-tools: $(TOOL_NAMES:%=$(BUILD)/wheel-tools/%)

$(BUILD)/wheel-tools/%: $(BUILD)/tools/%.o $(BUILD)/cli.a $(SHARED)
	$(call making,LINK)$(CC) $(ALL_LDFLAGS) -o $@ $^ -lm

$(BUILD)/wheel-tools/kstats: $(BUILD)/bin/kstats
	$(call making,COPY)cp $< $@
