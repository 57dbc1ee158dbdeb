# These need `make deps-dist`.
.PHONY: dist deb static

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
# Where the system has a static ISA-L, name it here.
STATIC_ISAL ?= $(BUILD)/static/libisal.a
LIBARCHIVE_LIBS := -lsqlite3 -larchive -lnettle -lacl -llzma -lzstd -llz4 -lbz2 -lz
NETWORK_OBJECTS := $(patsubst %,$(BUILD)/libtrace/capture/%.o,collect grpc http serve)

static: $(STATIC_TOOLS:%=$(BUILD)/static/bin/%)

$(BUILD)/static/libarchive.o: libtrace/base/libraries.c $(BUILD)/libtrace/base/libraries.o
	@mkdir -p $(@D)
	$(CC) $(PRIVATE_CPPFLAGS) -DMLTRACE_LINK_LIBRARIES $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/static/mltrace.o: $(BUILD)/static/libarchive.o \
	$(filter-out %/base/libraries.o $(NETWORK_OBJECTS),$(LIB_OBJECTS))

$(BUILD)/static/bin/%: $(BUILD)/tools/%.o $(BUILD)/cli.a $(BUILD)/static/mltrace.o $(STATIC_ISAL)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -static -s -o $@ $^ $(LIBARCHIVE_LIBS) \
		$(filter-out -lisal -lcurl -lmicrohttpd,$(LIBS))

$(BUILD)/static/libisal.a: | $(DEPS_GOALS)
	packaging/build-isal $@
