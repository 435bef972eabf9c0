/*
 * Finds where libipt can start to decode. It needs a PSB packet, but those are kilobytes apart, and a piece does not
 * begin with one. Any packet with a known target will do as well, so a PSB is written over the bytes before that.
 */
#pragma once

#include <intel-pt.h>

#include "events/trace/trace.h"

enum {
	PT_HEADROOM = 64 /* the bytes before the trace in the buffer */
};

struct pt_sync {
	const struct pt_config *config; /* has the buffer */
	struct trace_stats *stats;
	bool needs_times; /* those are known only from the trace's start and from its own PSB packets */

	struct pt_packet_decoder *packets;
	struct pt_packet_mode mode;
	uint64_t last_ip;
	bool has_last_ip, follows_overflow, has_started;
};

void pt_sync_init(struct pt_sync *sync, const struct pt_config *config, bool needs_times, struct trace_stats *stats);
void pt_sync_deinit(struct pt_sync *sync);

/* Sets `start` to the offset of a PSB for the trace from about the offset `from` on. Returns false at the end. */
MUST_CHECK bool pt_sync_next(struct pt_sync *sync, uint64_t from, uint64_t *start);
