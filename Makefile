VERSION := 0.1.0
ABI := 0

BUILD ?= build
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
# For example: make test BUILD=build/asan SANITIZE=address,undefined
SANITIZE ?=

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wformat=2 -Wundef -Wwrite-strings -Wpointer-arith -Wno-missing-field-initializers \
	$(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
PUBLIC_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DMLTRACE_VERSION='"$(VERSION)"' \
	-Ilibtrace/include $(CPPFLAGS)
PRIVATE_CPPFLAGS := $(PUBLIC_CPPFLAGS) -Ilibtrace -I$(BUILD)
ALL_CFLAGS := -std=c11 -pthread -fPIC -fno-semantic-interposition -ffunction-sections \
	-fdata-sections $(WARNINGS) $(SANITIZER_FLAGS) $(CFLAGS)
# With these, a tool loads only the libraries that it calls.
ALL_LDFLAGS := -pthread -Wl,--gc-sections -Wl,--as-needed $(SANITIZER_FLAGS) $(CFLAGS) $(LDFLAGS)
LIBS := -lisal -lpcre2-8 -lprotobuf-c -ljansson -lz -liberty -lcurl -lmicrohttpd -ldl -lm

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
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD) $<

$(BUILD)/proto/%.pb-c.o: $(BUILD)/proto/%.pb-c.c | $(PROTO_HEADERS)
	$(CC) $(PRIVATE_CPPFLAGS) $(ALL_CFLAGS) -w -c -o $@ $<

# Tools see the public header alone.
$(BUILD)/tools/%.o: tools/%.c
	@mkdir -p $(@D)
	$(CC) $(PUBLIC_CPPFLAGS) -Itools $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/%.o: %.c | $(PROTO_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PRIVATE_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(INTERNAL): $(LIB_OBJECTS)
$(BUILD)/cli.a: $(CLI_OBJECTS)
$(INTERNAL) $(BUILD)/cli.a:
	$(RM) $@
	$(AR) rcs $@ $^

# One object in which only mltrace_* is global, so that our inner names cannot clash with a user's.
$(BUILD)/mltrace.o: $(LIB_OBJECTS)
$(BUILD)/mltrace.o $(BUILD)/static/mltrace.o:
	$(CC) -r -nostdlib -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='mltrace_*' $@

$(STATIC): $(BUILD)/mltrace.o
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) rcs $@ $<

$(SHARED): $(LIB_OBJECTS) libtrace/libmltrace.map
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -Wl,-soname,libmltrace.so.$(ABI) \
		-Wl,--version-script=libtrace/libmltrace.map -o $@.$(VERSION) $(LIB_OBJECTS) $(LIBS)
	ln -sf libmltrace.so.$(VERSION) $@.$(ABI)
	ln -sf libmltrace.so.$(ABI) $@

$(BUILD)/bin/%: $(BUILD)/tools/%.o $(BUILD)/cli.a $(INTERNAL)
	@mkdir -p $(@D)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(INTERNAL)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS)

clean:
	$(RM) -r $(BUILD)

include $(wildcard mk/*.mk)
-include $(OBJECTS:.o=.d)
