/* The packets of a Perfetto trace, unpacked, and found again after damage. */
#ifndef READ_PERFETTO_PACKETS_H
#define READ_PERFETTO_PACKETS_H

#include "base/perfetto_tags.h"
#include "base/wire.h"
#include "trace/trace.h"

/* Its text lasts for one visit. */
struct packet {
	struct text bytes;
	uint64_t ordinal;
	uint64_t offset; /* in the file, of it or of the compressed packet around it */
	uint32_t holes;  /* how often packets before it were lost to damage */
	uint32_t sequence;
	unsigned flags; /* enum sequence_flags */
	uint32_t clock; /* 0 for its sequence's default */
	uint64_t time;
	bool has_time;
	bool follows_loss;
	bool has_state; /* interned data, defaults or a snapshot of clocks */
	/* What it is about: the number of that field, or 0; and its bytes. */
	uint32_t subject;
	struct text payload;
};

typedef int packet_visitor(void *context, const struct packet *packet);

/* Every call meets the same packets. Damage is noted unless `is_quiet`. */
int packets_each(struct trace *trace, bool is_quiet, packet_visitor *visit, void *context);

/* trace_note(), with the packet's place in the file. */
void packet_note(struct trace *trace, const struct cause *cause, uint64_t offset);

/* For struct format. */
int packets_bid(struct text head);

extern const struct cause cause_bad_packet;

#endif
