#include "src/profile/warnings/incomplete_trace.h"

#include <inttypes.h>
#include <math.h>

/* It is rounded up, so that a part never reads as nothing. */
static double share_of(uint64_t bytes, const struct trace_stats *stats)
{
	return ceil(100 * (double)bytes / (double)MAX(stats->bytes, MAX(bytes, 1)));
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void warn_incomplete_trace(const struct aggregate *aggregate, struct snapshot *snapshot)
{
	const struct trace_stats *const stats = &aggregate->stats.trace;

	if (stats->skipped_bytes + stats->pending_bytes)
		notices_add(&snapshot->notices, NOTICE_TRACE,
		            "Trace less (--addr-filter): counts are too low, as ptop has not kept up with %.0f%% of "
		            "the trace.",
		            share_of(stats->skipped_bytes + stats->pending_bytes, stats));
	if (stats->overflows)
		notices_add(&snapshot->notices, NOTICE_TRACE,
		            "Trace less (--addr-filter): counts are too low. The trace overflowed, or lacks a piece, "
		            "%" PRIu64 " time%s.",
		            stats->overflows, plural(stats->overflows));
	if (stats->missing_code)
		notices_add(&snapshot->notices, NOTICE_TRACE,
		            "Counts are too low: the trace led into missing code %" PRIu64
		            " time%s. That is generated code, a file that is not here (--symfs), or a kernel without "
		            "/proc/kcore, perf record --kcore or -k.",
		            stats->missing_code, plural(stats->missing_code));
	if (stats->errors)
		notices_add(&snapshot->notices, NOTICE_TRACE,
		            "Counts may be wrong: the trace was damaged, or did not match the code, %" PRIu64
		            " time%s.",
		            stats->errors, plural(stats->errors));
	if (stats->undecoded_bytes)
		notices_add(&snapshot->notices, NOTICE_TRACE, "%.0f%% of the trace could not be decoded.",
		            share_of(stats->undecoded_bytes, stats));
}
