#include "src/profile/archive/merge.h"

#include "src/base/clock.h"
#include "src/base/hash.h"

void archive_map_events(struct archive *archive, const struct archive *from, uint8_t events[MAX_EVENTS])
{
	memset(events, MAX_EVENTS, MAX_EVENTS);
	vector_for_each(event, &from->events)
		events[event->id] = (uint8_t)archive_adopt_event(archive, event);
}

struct history archive_history(const struct archive *archive)
{
	const size_t events = archive->events.count;
	AUTO_FREE uint64_t *totals = ecalloc(archive->slices.count * events, sizeof(*totals));
	struct history history = { 0 };

	vector_append(&history.peaks, archive->info.history.peaks.items, archive->info.history.peaks.count);
	vector_append(&history.marks, archive->info.history.marks.items, archive->info.history.marks.count);
	if (history.peaks.count)
		return history;
	vector_for_each(cell, &archive->cells)
		totals[cell->slice * events + cell->event] += cell->role <= CELL_OF_CODE ? cell->weight.sum : 0;
	for (size_t i = 0; i < archive->slices.count * events; i++) {
		const struct archived_slice *const slice = &archive->slices.items[i / events];
		const uint64_t open_ns = archived_slice_open_ns(slice, (uint32_t)(i % events));

		/* A slice that was cut short has too few samples for a rate of its own. */
		if (open_ns)
			vector_push(&history.peaks,
			            (struct peak){
					    { archive->info.began_ns + slice->from_ns,
			                      archive->info.began_ns + slice->to_ns },
					    (float)((double)totals[i] /
			                            seconds_of(MAX(open_ns, MIN(archive->info.step_ns, SECOND) / 2))),
					    (uint8_t)(i % events),
					    slice_stats_lost_share(&slice->stats) >= NOTICEABLE_LOSS });
	}
	return history;
}

/* Until the merge is finished, the archive's run time is the time of day. */
void merger_init(struct merger *merger, const struct archive *like)
{
	*merger = (struct merger){ .archive = ecalloc(1, sizeof(struct archive)),
		                   .inner.to_ns = NEVER,
		                   .has_metrics = like };
	merged_tables_init(&merger->tables, merger->archive);
	if (!like)
		return;
	vector_append(&merger->archive->events, like->events.items, like->events.count);
	archive_adopt_metrics(merger->archive, like);
}

static const char *common_text(struct archive *archive, const char *so_far, const char *text, const char *otherwise)
{
	return strings_intern(&archive->strings, !so_far || strcmp(so_far, text) == 0 ? text : otherwise);
}

static void add_info(struct archive *archive, const struct run_info *from, const uint8_t events[MAX_EVENTS])
{
	struct run_info *const info = &archive->info;

	info->target = common_text(archive, info->target, from->target, "several targets");
	info->host = common_text(archive, info->host, from->host, "");
	info->step_ns = info->interval_ns = from->interval_ns;
	info->event = events[from->event] < MAX_EVENTS ? events[from->event] : info->event;
	info->clocks_count_idle = from->clocks_count_idle;
	info->sees_kernel |= from->sees_kernel;
	info->has_targets |= from->has_targets;
	if (from->cpus.count >= info->cpus.count)
		id_vector_assign(&info->cpus, &from->cpus);
	if (from->sockets.count >= info->sockets.count)
		id_vector_assign(&info->sockets, &from->sockets);
	vector_for_each(notice, &from->notices)
		if (!notices_have(&info->notices, notice->kind))
			notices_add(&info->notices, notice->kind, "%s", notice->text);
}

/* The slices of different hosts, or of a clock that was set, need not lie on one grid. */
static bool is_in_window(struct span slice, struct span window)
{
	const uint64_t common_ns = minus_or_zero(MIN(slice.to_ns, window.to_ns), MAX(slice.from_ns, window.from_ns));

	return common_ns &&
	       common_ns >= MIN(MIN(slice.to_ns - slice.from_ns, window.to_ns - window.from_ns) / 2, SECOND);
}

/* `source` tells the slice from all others that are merged. */
static void add_stats(struct archived_slice *sum, const struct archived_slice *slice, uint64_t source,
                      const uint8_t events[MAX_EVENTS])
{
	struct slice_stats stats = slice->stats;

	stats.events = (__typeof__(stats.events)){ 0 };
	memset(stats.losses.throttles, 0, sizeof(stats.losses.throttles));
	for (uint32_t id = 0; id < MAX_EVENTS; id++) {
		if (events[id] == MAX_EVENTS || !(slice->events & EVENT_BIT(id)))
			continue;
		sum->events |= EVENT_BIT(events[id]);
		*slice_stats_at(&stats, events[id]) = slice_stats_of(&slice->stats, id);
		slice_stats_at(&stats, events[id])->open_ns = archived_slice_open_ns(slice, id);
		slice_stats_at(&stats, events[id])->sources =
			(uint32_t)(hash_word(source, slice_stats_of(&slice->stats, id).sources) >> 32);
		stats.losses.throttles[events[id]] = slice->stats.losses.throttles[id];
	}
	slice_stats_add(&sum->stats, &stats);
	vector_deinit(&stats.events);
}

/* Returns whether it has taken any slice. */
static bool add_slices(struct merger *merger, const struct archive *from, const struct merge_part *part,
                       const uint8_t events[MAX_EVENTS], uint32_t *indexes)
{
	const char *const host = strings_intern(&merger->archive->strings, from->info.host);
	struct archived_slice *last = NULL;

	for (size_t i = 0; i < from->slices.count; i++) {
		const struct archived_slice *const slice = &from->slices.items[i];
		const struct span span = { from->info.began_ns + slice->from_ns, from->info.began_ns + slice->to_ns };

		indexes[i] = UINT32_MAX;
		if (!slice->events)
			continue;
		if (!is_in_window(span, part->window)) {
			if (span.from_ns < part->window.from_ns)
				merger->inner.from_ns = MAX(merger->inner.from_ns, span.to_ns);
			else
				merger->inner.to_ns = MIN(merger->inner.to_ns, span.from_ns);
			continue;
		}
		if (!last || last->to_ns != span.from_ns || span.to_ns - last->from_ns > part->grain_ns) {
			vector_push(&merger->slices,
			            (struct merged_slice){ .slice.from_ns = span.from_ns, .host = host });
			last = &merger->slices.items[merger->slices.count - 1].slice;
		}
		last->to_ns = span.to_ns;
		add_stats(last, slice, hash_word(merger->slices.count, i), events);
		indexes[i] = (uint32_t)merger->slices.count - 1;
	}
	return last;
}

void merger_add(struct merger *merger, const struct archive *from, const struct merge_part *part)
{
	AUTO_FREE uint32_t *slices = ecalloc(from->slices.count, sizeof(*slices));
	uint8_t events[MAX_EVENTS];

	archive_map_events(merger->archive, from, events);
	if (!add_slices(merger, from, part, events, slices))
		return;
	add_info(merger->archive, &from->info, events);
	merged_tables_add(&merger->tables, from, &(struct cell_mapping){ slices, events, part->run });
	if (!merger->has_metrics)
		archive_adopt_metrics(merger->archive, from);
	if (!part->with_history)
		return;

	struct history history = archive_history(from);
	history_append(&merger->archive->info.history, &history, events);
	history_deinit(&history);
}

struct archive *merger_take_cells(struct merger *merger)
{
	struct archive *const old = merger->archive, *const fresh = ecalloc(1, sizeof(*fresh));

	/* The strings of the tables go with them, so what stays gets its own. */
	fresh->info = old->info;
	fresh->info.target = strings_intern(&fresh->strings, old->info.target);
	fresh->info.host = strings_intern(&fresh->strings, old->info.host);
	vector_append(&fresh->events, old->events.items, old->events.count);
	archive_adopt_metrics(fresh, old);
	vector_for_each(merged, &merger->slices) {
		merged->host = strings_intern(&fresh->strings, merged->host);
		span_include(&merger->joined, (struct span){ merged->slice.from_ns, merged->slice.to_ns });
	}
	merged_tables_deinit(&merger->tables);
	merged_tables_init(&merger->tables, merger->archive = fresh);

	old->info = (struct run_info){ .target = "", .host = "", .step_ns = SECOND, .interval_ns = SECOND };
	vector_push(&old->slices,
	            (struct archived_slice){ .to_ns = merger->joined.to_ns, .events = events_mask(&old->events) });
	vector_for_each(cell, &old->cells)
		cell->slice = 0;
	return old;
}

void merger_return_cells(struct merger *merger, struct archive *cells)
{
	uint8_t events[MAX_EVENTS];

	archive_map_events(merger->archive, cells, events);
	merged_tables_add(&merger->tables, cells, &(struct cell_mapping){ &(uint32_t){ 0 }, events, 0 });
	merger->slices.items->slice.stats.is_summary |= cells->slices.items->stats.is_summary;
	merger->slices.items->slice.stats.lacks_callers |= cells->slices.items->stats.lacks_callers;
	archive_destroy(cells);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE((*(struct merged_slice *const *)a)->slice.from_ns,
	               (*(struct merged_slice *const *)b)->slice.from_ns);
}

struct host_time {
	const char *host;
	uint64_t open_ns[MAX_EVENTS];
};

/* Each event was open for as long as on the host that has most of it. The CPUs of several hosts have no common load. */
static struct archived_slice join(struct merged_slice *const *parts, size_t count, bool has_one_host)
{
	struct archived_slice sum = { .from_ns = parts[0]->slice.from_ns };
	struct map hosts;

	map_init(&hosts, sizeof(const char *), sizeof(struct host_time));
	for (size_t i = 0; i < count; i++) {
		struct archived_slice *const slice = &parts[i]->slice;
		struct host_time *const time = map_insert(&hosts, &parts[i]->host, NULL);

		sum.to_ns = MAX(sum.to_ns, slice->to_ns);
		sum.events |= slice->events;
		slice->stats.load.count = has_one_host ? slice->stats.load.count : 0;
		slice_stats_add(&sum.stats, &slice->stats);
		for (uint32_t id = 0; id < slice->stats.events.count; id++)
			time->open_ns[id] += slice->stats.events.items[id].open_ns;
	}

	const bool is_even = slice_compares(&(struct slice){ .events = sum.events, .stats = sum.stats }, sum.events);
	for (uint32_t id = 0; id < sum.stats.events.count; id++) {
		sum.stats.events.items[id].sources = is_even ? 0 : sum.stats.events.items[id].sources;
		sum.stats.events.items[id].open_ns = 0;
		map_for_each(const struct host_time, time, &hosts)
			sum.stats.events.items[id].open_ns = MAX(sum.stats.events.items[id].open_ns, time->open_ns[id]);
	}
	map_deinit(&hosts);
	return sum;
}

/* Adds a slice without events, if the archive ends before this time and within `filled`. */
static void fill_until(struct archive *archive, struct span filled, uint64_t to_ns)
{
	const uint64_t from_ns = MAX(archive_span(archive).to_ns, filled.from_ns);

	if (from_ns < MIN(to_ns, filled.to_ns))
		vector_push(&archive->slices,
		            (struct archived_slice){ .from_ns = from_ns, .to_ns = MIN(to_ns, filled.to_ns) });
}

static void join_slices(struct merger *merger, struct span filled)
{
	struct archive *const archive = merger->archive;
	const size_t count = merger->slices.count;
	AUTO_FREE struct merged_slice **sorted = ecalloc(count, sizeof(struct merged_slice *));
	AUTO_FREE uint32_t *indexes = ecalloc(count, sizeof(*indexes));

	for (size_t i = 0; i < count; i++)
		sorted[i] = &merger->slices.items[i];
	qsort(sorted, count, sizeof(struct merged_slice *), compare_starts);
	for (size_t first = 0, end; first < count; first = end) {
		uint64_t to_ns = 0;

		fill_until(archive, filled, sorted[first]->slice.from_ns);
		for (end = first; end < count && (end == first || sorted[end]->slice.from_ns < to_ns); end++) {
			to_ns = MAX(to_ns, sorted[end]->slice.to_ns);
			to_ns = to_ns > merger->joined.from_ns ? MAX(to_ns, merger->joined.to_ns) : to_ns;
			indexes[sorted[end] - merger->slices.items] = (uint32_t)archive->slices.count;
		}
		vector_push(&archive->slices, join(sorted + first, end - first, *archive->info.host));
	}
	fill_until(archive, filled, filled.to_ns);
	vector_for_each(cell, &archive->cells)
		cell->slice = indexes[cell->slice];
}

void archive_begin_at(struct archive *archive, uint64_t began_ns)
{
	archive->info.began_ns += began_ns;
	vector_for_each(slice, &archive->slices) {
		slice->from_ns = minus_or_zero(slice->from_ns, began_ns);
		slice->to_ns = MAX(minus_or_zero(slice->to_ns, began_ns), slice->from_ns + 1);
	}
	vector_for_each(task, &archive->task_labels) {
		task->lifetime.start_ns = lifetime_shift(task->lifetime.start_ns, -(int64_t)began_ns);
		task->lifetime.end_ns = lifetime_shift(task->lifetime.end_ns, -(int64_t)began_ns);
	}
}

struct archive *merger_finish(struct merger *merger, uint64_t began_ns, struct span filled)
{
	struct archive *const archive = merger->archive;

	if (!merger->slices.count)
		archive->info = (struct run_info){ .target = "", .host = "", .step_ns = SECOND, .interval_ns = SECOND };
	join_slices(merger, (struct span){ MAX(filled.from_ns, merger->inner.from_ns),
	                                   MIN(filled.to_ns, merger->inner.to_ns) });
	archive_begin_at(archive, began_ns ? began_ns : archive_span(archive).from_ns);
	history_limit(&archive->info.history);
	vector_for_each(merged, &merger->slices)
		slice_stats_deinit(&merged->slice.stats);
	vector_deinit(&merger->slices);
	merged_tables_deinit(&merger->tables);
	return archive;
}
