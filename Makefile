VERSION := 0.1.0
ABI := 0

BUILD ?= build
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
# From version 1.5 on, protobuf-c is a plugin of protoc.
PROTOC_C ?= $(if $(shell command -v protoc-c),protoc-c,protoc)
# For example: make test BUILD=build/asan SANITIZE=address,undefined
SANITIZE ?=

# On every core, unless -j says otherwise or `clean` must come first.
ifeq ($(MAKELEVEL)$(filter clean -j%,$(MAKECMDGOALS) $(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
# Begins a recipe: it makes the target's folder, and prints one short line. V=1 prints the command.
say = $(if $(findstring s,$(firstword -$(MAKEFLAGS))),,printf '  %-7s%s\n' $(1) $@ && )
making = $(if $(V),,@$(call say,$(1)))mkdir -p $(@D) && $(empty)

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wformat=2 -Wundef -Wwrite-strings -Wpointer-arith -Wno-missing-field-initializers \
	$(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
PUBLIC_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DMLTRACE_VERSION='"$(VERSION)"' \
	-Ilibtrace/include $(CPPFLAGS)
PRIVATE_CPPFLAGS := $(PUBLIC_CPPFLAGS) -Ilibtrace -I$(BUILD)
# From gcc 15, "{ 0 }" clears only a union's first member, and protobuf-c's code needs all cleared.
ZERO_UNIONS := $(shell $(CC) -fzero-init-padding-bits=unions -E -x c /dev/null >/dev/null 2>&1 && \
	echo -fzero-init-padding-bits=unions)
ALL_CFLAGS := -std=c11 -pthread -fPIC -fno-semantic-interposition -ffunction-sections \
	-fdata-sections $(ZERO_UNIONS) $(WARNINGS) $(SANITIZER_FLAGS) $(CFLAGS)
# With these, a tool loads only the libraries that it calls.
ALL_LDFLAGS := -pthread -Wl,--gc-sections -Wl,--as-needed $(SANITIZER_FLAGS) $(CFLAGS) $(LDFLAGS)
LIBS := -lpcre2-8 -lprotobuf-c -ljansson -lz -ldl -lm

PROTOS := $(wildcard proto/*.proto)
PROTO_HEADERS := $(PROTOS:%.proto=$(BUILD)/%.pb-c.h)
LIB_SOURCES := $(sort $(shell find libtrace -name '*.c'))
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/%.o) $(PROTOS:%.proto=$(BUILD)/%.pb-c.o)
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tools/cli/*.c))
TOOLS := $(patsubst tools/%.c,$(BUILD)/bin/%,$(wildcard tools/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
OBJECTS := $(LIB_OBJECTS) $(CLI_OBJECTS) $(TOOLS:$(BUILD)/bin/%=$(BUILD)/tools/%.o) \
	$(TEST_PROGRAMS:=.o)
MAN_PAGES := $(wildcard man/*.[137])
DEPS_GOALS := $(filter deps deps-%,$(MAKECMDGOALS))

INTERNAL := $(BUILD)/internal.a
STATIC := $(BUILD)/lib/libmltrace.a
SHARED := $(BUILD)/lib/libmltrace.so

.PHONY: all tools clean
.SECONDARY:
.DELETE_ON_ERROR:

all: tools $(STATIC) $(SHARED)
tools: $(TOOLS)

$(BUILD)/proto/%.pb-c.c $(BUILD)/proto/%.pb-c.h: proto/%.proto
	$(call making,PROTOC)$(PROTOC_C) --c_out=$(BUILD) $<

$(BUILD)/proto/%.pb-c.o: $(BUILD)/proto/%.pb-c.c | $(PROTO_HEADERS)
	$(call making,CC)$(CC) $(PRIVATE_CPPFLAGS) $(ALL_CFLAGS) -w -c -o $@ $<

# Tools see the public header alone.
$(BUILD)/tools/%.o: tools/%.c
	$(call making,CC)$(CC) $(PUBLIC_CPPFLAGS) -Itools $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/%.o: %.c | $(PROTO_HEADERS)
	$(call making,CC)$(CC) $(PRIVATE_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(INTERNAL): $(LIB_OBJECTS)
$(BUILD)/cli.a: $(CLI_OBJECTS)
$(INTERNAL) $(BUILD)/cli.a:
	$(call making,AR)$(RM) $@ && $(AR) rcs $@ $^

# One object in which only mltrace_* is global, so that our inner names cannot clash with a user's.
$(BUILD)/mltrace.o: $(LIB_OBJECTS)
$(BUILD)/mltrace.o $(BUILD)/static/mltrace.o:
	$(call making,LINK)$(CC) -r -nostdlib -o $@ $^
	@$(OBJCOPY) --wildcard --keep-global-symbol='mltrace_*' $@

$(STATIC): $(BUILD)/mltrace.o
	$(call making,AR)$(RM) $@ && $(AR) rcs $@ $<

$(SHARED): $(LIB_OBJECTS) libtrace/libmltrace.map
	$(call making,LINK)$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,libmltrace.so.$(ABI) \
		-Wl,--version-script=libtrace/libmltrace.map -o $@.$(VERSION) $(LIB_OBJECTS) $(LIBS)
	@ln -sf libmltrace.so.$(VERSION) $@.$(ABI)
	@ln -sf libmltrace.so.$(ABI) $@

$(BUILD)/bin/%: $(BUILD)/tools/%.o $(BUILD)/cli.a $(INTERNAL)
	$(call making,LINK)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(INTERNAL)
	$(call making,LINK)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

clean:
	$(RM) -r $(BUILD)

include $(wildcard mk/*.mk)
-include $(OBJECTS:.o=.d)
