# Files that the library carries inside it, such as a page's script. For libtrace/write/a-b.js,
#	#include "embedded/write/a-b.js.h"
# defines `struct text embedded_a_b_js(void)`.

EMBEDDED_FILES := $(sort $(shell find libtrace -name '*.html' -o -name '*.css' -o -name '*.js'))
EMBEDDED_HEADERS := $(EMBEDDED_FILES:libtrace/%=$(BUILD)/embedded/%.h)

$(LIB_OBJECTS) tidy: | $(EMBEDDED_HEADERS)

$(BUILD)/embedded/%.h: libtrace/% mk/embed.mk
	@mkdir -p $(@D)
	@{ echo '#include "base/text.h"'; \
	echo 'static inline struct text embedded_$(subst -,_,$(subst .,_,$(<F)))(void)'; \
	echo '{ static const unsigned char bytes[] = {'; \
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; \
	echo '0 }; return (struct text){ (const char *)bytes, sizeof(bytes) - 1 }; }'; } >$@
