/*
 * A batch is plain if its records bring no warning, name no track and need not be held. Once their
 * few tracks are looked up, any thread can turn them into events while later batches are settled.
 */
#ifndef READ_CHROME_PLAIN_H
#define READ_CHROME_PLAIN_H

#include "read/chrome/batch.h"
#include "read/chrome/deliver.h"

/* A track and a category that some records of a batch share. */
struct placing {
	const struct record *first;
	struct track *track;
};

/* All zeros to begin with. One serves for many batches. */
struct plain {
	bool is_plain;
	uint64_t bare_spans;
	ARRAY(struct placing) placings; /* each record's `placing` is one of these */
};

/* On any thread: judges by the records alone. */
void plain_judge(struct plain *plain, struct batch *batch);
/* In order: judges by their tracks too. 1 if the batch is plain, 0 or -1. */
int plain_settle(struct plain *plain, struct delivery *delivery);
/* On any thread, with a delivery of its own. */
int plain_deliver(const struct plain *plain, const struct batch *batch, struct delivery *delivery);

#endif
