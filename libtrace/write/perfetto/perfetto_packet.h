/* What all the packets that we write share. */
#ifndef WRITE_PERFETTO_PERFETTO_PACKET_H
#define WRITE_PERFETTO_PERFETTO_PACKET_H

#include "base/perfetto_tags.h"
#include "base/wire_write.h"

/* Give the result to wire_close(). All packets are on one sequence. */
static inline size_t perfetto_open_packet(struct buffer *out)
{
	size_t packet = wire_open(out, TRACE_PACKET);

	wire_put_uint(out, PACKET_SEQUENCE_ID, 1);
	return packet;
}

#endif
