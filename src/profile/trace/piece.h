/* Decodes one piece of a hardware trace, with the code that its threads had mapped, into histogram entries. */
#pragma once

#include "events/reader/sample_batch.h"
#include "src/profile/resolve/resolver.h"
#include "src/profile/trace/kernel_code.h"

struct piece_decoder {
	struct resolver *resolver;
	const struct trace_config *config;
	struct kernel_code kernel_code;
	trace_record_vector switches; /* in time order, since the last piece of each CPU */
};

/*
 * Appends an entry for each instruction and each taken branch, at the piece's time, and adds to `stats`. Returns false,
 * having done neither, if workers have yet to read some of the code. For a recording it waits for them.
 */
MUST_CHECK bool piece_decode(struct piece_decoder *decoder, const struct trace_record *piece, entry_vector *entries,
                             struct trace_stats *stats);
