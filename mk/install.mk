PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
INSTALL ?= install

TOOL_NAMES := $(notdir $(TOOLS))
PUBLIC_HEADERS := $(patsubst libtrace/include/%,%,$(wildcard libtrace/include/*.h \
	libtrace/include/mltrace/*.h))
FUNCTIONS = $(shell grep -o 'mltrace_[a-z_0-9]*' libtrace/libmltrace.map)
LIBRARY_FILES := libmltrace.a libmltrace.so libmltrace.so.$(ABI) libmltrace.so.$(VERSION)
BASH_COMPLETIONS = $(DESTDIR)$(DATADIR)/bash-completion/completions
ZSH_COMPLETIONS = $(DESTDIR)$(DATADIR)/zsh/site-functions

installed_page = "$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))"
# The loader searches only the system's folders, so a program must know any other.
comma := ,
RUN_PATH = $(if $(filter /usr,$(PREFIX)),,-Wl$(comma)-rpath$(comma)"$${libdir}")
# Only root can refresh the loader's cache, and a staged copy is not in it.
refresh_loader = $(if $(DESTDIR),,if [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi)
# Ends one command of a $(foreach).
define newline


endef

.PHONY: install install-manual uninstall
.SILENT: install install-manual uninstall
install-manual:
	$(foreach page,$(MAN_PAGES),$(INSTALL) -D -m 644 $(page) $(call installed_page,$(page))$(newline))
	$(foreach tool,$(TOOL_NAMES),$(INSTALL) -D -m 644 packaging/completion.bash \
		"$(BASH_COMPLETIONS)/$(tool)"$(newline))
	sed 's|@TOOLS@|$(TOOL_NAMES)|' packaging/completion.zsh | \
		$(INSTALL) -D -m 644 /dev/stdin "$(ZSH_COMPLETIONS)/_mltrace"

install: all install-manual
	$(INSTALL) -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(TOOLS)
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(STATIC) $(SHARED).$(VERSION)
	ln -sf libmltrace.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/libmltrace.so.$(ABI)"
	ln -sf libmltrace.so.$(ABI) "$(DESTDIR)$(LIBDIR)/libmltrace.so"
	$(foreach header,$(PUBLIC_HEADERS),$(INSTALL) -D -m 644 libtrace/include/$(header) \
		"$(DESTDIR)$(INCLUDEDIR)/$(header)"$(newline))
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@RUN_PATH@|$(RUN_PATH)|' \
		-e 's|@VERSION@|$(VERSION)|' -e 's|@LIBS@|$(LIBS)|' packaging/mltrace.pc.in | \
		$(INSTALL) -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/mltrace.pc"
	$(foreach function,$(FUNCTIONS),echo '.so man3/libmltrace.3' | \
		$(INSTALL) -D -m 644 /dev/stdin $(call installed_page,$(function).3)$(newline))
	$(refresh_loader)
	echo 'Installed in $(DESTDIR)$(PREFIX)'

uninstall:
	$(RM) $(foreach tool,$(TOOL_NAMES),"$(DESTDIR)$(BINDIR)/$(tool)" "$(BASH_COMPLETIONS)/$(tool)")
	$(RM) $(foreach file,$(LIBRARY_FILES) pkgconfig/mltrace.pc,"$(DESTDIR)$(LIBDIR)/$(file)")
	$(RM) $(foreach header,$(PUBLIC_HEADERS),"$(DESTDIR)$(INCLUDEDIR)/$(header)")
	$(RM) -d "$(DESTDIR)$(INCLUDEDIR)/mltrace"
	$(RM) $(foreach page,$(MAN_PAGES) $(FUNCTIONS:=.3),$(call installed_page,$(page)))
	$(RM) "$(ZSH_COMPLETIONS)/_mltrace"
	$(refresh_loader)
