#include "src/profile/trace/traces.h"

#define MAX_QUEUED_BYTES (2 * MIB) /* a few seconds of decoding */

enum {
	MAX_QUEUED_PIECES = 16384,
	MAX_SWITCHES = 1 << 20
};

void traces_init(struct traces *traces, struct resolver *resolver)
{
	*traces = (struct traces){ .decoder = { .resolver = resolver, .config = resolver->store->config.trace } };
	kernel_code_init(&traces->decoder.kernel_code, dso_cache_kernel(resolver->store->dsos));
}

void traces_deinit(struct traces *traces)
{
	kernel_code_deinit(&traces->decoder.kernel_code);
	trace_records_deinit(&traces->decoder.switches);
	trace_records_deinit(&traces->pieces);
}

static struct trace_stats *stats_of(const struct traces *traces, const struct trace_record *piece)
{
	return &store_slice(traces->decoder.resolver->store, piece->time_ns)->stats.trace;
}

static void remove_piece(struct traces *traces, size_t index)
{
	const struct trace_record *const piece = &traces->pieces.items[index];
	struct trace_stats *const stats = stats_of(traces, piece);

	stats->pending_bytes = minus_or_zero(stats->pending_bytes, piece->size);
	traces->bytes -= piece->size;
	free(piece->bytes);
	vector_splice(&traces->pieces, index, 1, NULL, 0);
}

/* Tasks and their mappings are kept only so long. */
static void give_up_oldest(struct traces *traces, uint64_t newest_ns)
{
	while (traces->pieces.count && (traces->bytes > MAX_QUEUED_BYTES || traces->pieces.count >= MAX_QUEUED_PIECES ||
	                                traces_oldest_ns(traces) + MAX_PARKED_FOR_FILES_NS < newest_ns)) {
		stats_of(traces, traces->pieces.items)->skipped_bytes += traces->pieces.items->size;
		remove_piece(traces, 0);
	}
}

void traces_take(struct traces *traces, const struct trace_record *record)
{
	if (record->kind == TRACE_POKE)
		kernel_code_poke(&traces->decoder.kernel_code, record,
		                 minus_or_zero(record->time_ns, 2 * MAX_PARKED_FOR_FILES_NS));
	if (record->kind == TRACE_SWITCH && traces->decoder.switches.count < MAX_SWITCHES)
		vector_push(&traces->decoder.switches, *record);
	if (record->kind == TRACE_PIECE)
		trace_stats_add(stats_of(traces, record),
		                &(struct trace_stats){ record->size, record->size, .overflows = record->has_overflow });
	if (record->kind != TRACE_PIECE || !record->size) {
		free(record->bytes);
		return;
	}
	give_up_oldest(traces, record->time_ns);
	vector_push(&traces->pieces, *record);
	traces->bytes += record->size;
}

void traces_apply_sideband(struct traces *traces, const struct sideband_record *sideband)
{
	if (sideband->kind == SIDEBAND_KSYMBOL_ADD)
		kernel_code_forget(&traces->decoder.kernel_code, sideband->ksymbol.start, sideband->ksymbol.end);
}

void traces_decode(struct traces *traces, entry_vector *entries)
{
	const struct trace_record *const piece = &traces->pieces.items[traces->pieces.count - 1];
	struct trace_stats stats = { 0 };

	traces->awaits_workers = !piece_decode(&traces->decoder, piece, entries, &stats);
	if (traces->awaits_workers)
		return;
	trace_stats_add(stats_of(traces, piece), &stats);
	remove_piece(traces, traces->pieces.count - 1);
}
