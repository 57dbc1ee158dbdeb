# `make manual` writes the man pages as HTML and as Markdown, for those who have no `man`.
MANUAL := $(foreach format,html md,$(MAN_PAGES:man/%=$(BUILD)/manual/%.$(format)))

.PHONY: manual refresh-docs
manual: $(MANUAL)
	@echo 'The manual begins at $(BUILD)/manual/mltrace.7.html'

$(BUILD)/manual/%.html: man/% | $(DEPS_GOALS)
	$(call making,MANDOC)mandoc -Thtml -Oman=%N.%S.html $< >$@

$(BUILD)/manual/%.md: man/% | $(DEPS_GOALS)
	$(call making,MANDOC)mandoc -Tmarkdown $< >$@

# Rewrites the sample output in the docs, and the declarations in libmltrace(3). Tests check both.
refresh-docs: tools
	MLTRACE_BIN=$(BUILD)/bin $(PYTHON) mk/refresh_docs.py
