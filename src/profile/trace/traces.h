/*
 * Queues the pieces of a hardware trace until they are decoded. A CPU traces far faster than one can decode, so the
 * newest piece comes first, and the oldest are given up. Only the collector uses this module.
 */
#pragma once

#include "src/profile/trace/piece.h"

struct traces {
	struct piece_decoder decoder;
	trace_record_vector pieces; /* in time order */
	size_t bytes;
	bool awaits_workers;
};

void traces_init(struct traces *traces, struct resolver *resolver);
void traces_deinit(struct traces *traces);

/* Takes records in time order, and what they own. */
void traces_take(struct traces *traces, const struct trace_record *record);

void traces_apply_sideband(struct traces *traces, const struct sideband_record *sideband);

/* Whether traces_decode would get on. Clear `awaits_workers` when workers have finished jobs. */
static inline bool traces_are_ready(const struct traces *traces)
{
	return traces->pieces.count && !traces->awaits_workers;
}

/* Decodes a piece, or starts to read its code. Appends its entries. */
void traces_decode(struct traces *traces, entry_vector *entries);

/* Returns the time of the oldest piece, or NEVER. */
static inline uint64_t traces_oldest_ns(const struct traces *traces)
{
	return traces->pieces.count ? traces->pieces.items->time_ns : NEVER;
}
