/* What the files that implement document.h share. Each step reads from `*at` and moves it on. */
#ifndef READ_CHROME_DOCUMENT_STEPS_H
#define READ_CHROME_DOCUMENT_STEPS_H

#include "read/chrome/document.h"

/* How much is kept back while it is open whether a file is a trace. */
#define EARLY_MEMBERS_MAX (1 << 20)

/* What each step returns besides -1. */
enum {
	WAIT,
	GO_ON,
	AT_LIMIT,
};

int document_fail(struct document *document, enum batch_end end, uint64_t offset);
void document_enter_list(struct document *document);
/* Takes a comma, or checks that the right number came before what is at `at`. */
void document_count_commas(struct document *document, const struct piece *piece, const char *at);

int members_read(struct document *document, const struct piece *piece, const char **at);
int members_skip_bulk(struct document *document, const struct piece *piece, const char **at);

int recovery_begin(struct document *document, uint64_t offset, bool among_events);
int recovery_meet_second_writer(struct document *document, uint64_t offset);
/* All of an event that makes sense up to a cut is given up: an object in its args is no event. */
int recovery_give_up_event(struct document *document, const struct piece *piece, const char **at);
void recovery_note_loss(struct document *document);
int recovery_read(struct document *document, const struct piece *piece, const char **at);

#endif
