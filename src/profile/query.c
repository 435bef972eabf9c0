#include "src/profile/query.h"

#include <inttypes.h>
#include <math.h>

#include "src/profile/annotate.h"
#include "src/profile/audit.h"
#include "src/profile/completeness.h"
#include "src/profile/filter.h"
#include "src/profile/findings.h"
#include "src/profile/order.h"
#include "src/profile/paths.h"
#include "src/profile/ratios.h"
#include "src/profile/sieve.h"
#include "src/profile/tree.h"

/* Half the width of Wilson's 95% interval, in points. Uneven periods make samples worth less than their number. */
static double error_of(double percent, const struct weight *whole)
{
	const double z = 1.96, p = percent / 100;

	if (!whole->sum)
		return 0;

	const double n = (double)whole->sum * (double)whole->sum / whole->squares;
	return 100 * z / (1 + z * z / n) * sqrt(p * (1 - p) / n + z * z / (4 * n * n));
}

/* Without a line, its function stands in brackets for the file. */
static void label_line(const struct line_info *info, const char *symbol, struct row *row, struct label_buffer *buffer)
{
	snprintf(buffer->text, sizeof(buffer->text), *symbol == '[' ? "%.300s" : "[%.300s]", symbol);
	row->labels[FIELD_FILE].text = !info ? "[loading]" : info->site.file ? info->site.file : buffer->text;
	row->labels[FIELD_LINE].number = info && info->site.file ? (int64_t)info->site.line : NO_ID;
	row->labels[FIELD_INLINE].text = !info ? "[loading]" : info->site.inlined ? info->site.inlined : symbol;
}

/* The text of its labels is borrowed, from the profile and from the buffers. */
static void label_row(const struct profile *profile, uint32_t keys, const struct group *group, struct row *row,
                      struct label_buffer buffers[3])
{
	const struct cell_key *const cell = &group->latest->key;
	const struct actor_labels *const actor = &cell->actor->labels;
	const bool by_own_name = keys & BIT(KEY_COMM) || (keys & BIT(KEY_THREAD) && actor->thread);

	row->labels[FIELD_SOCKET].number = (int64_t)group->id.parts[KEY_SOCKET];
	row->labels[FIELD_CPU].number = cell->cpu;
	row->labels[FIELD_PID].number = actor->pid;
	row->labels[FIELD_TID].number = actor->tid;
	row->labels[FIELD_COMM].text = by_own_name ? actor->comm : actor->process_comm;
	row->labels[FIELD_WAIT].text = wait_kind_name((enum wait_kind)cell->wait);
	if (keys & BIT(KEY_CGROUP))
		row->labels[FIELD_CGROUP].text = cgroups_path(profile->cgroups, actor->cgroup);
	if (!(keys & BIT(KEY_DSO)))
		return;

	struct image *const image = image_original(cell->image);
	const struct place place = image_find_place(image, cell->offset);

	row->code = groups_code_kind(image);
	row->path = image->kind == IMAGE_FILE ? image->path : NULL;
	row->labels[FIELD_DSO].text = image_dso_label(image, &place, &buffers[0]);
	if (keys & BIT(KEY_SYMBOL)) {
		row->labels[FIELD_SYMBOL].text = image_symbol_label(image, &place, &buffers[1]);
		row->unnamed = !place_is_named(&place);
	}
	if (keys & KEYS_IN_FUNCTION)
		label_line(sieve_line_of(profile, cell, &place), image_symbol_label(image, &place, &buffers[1]), row,
		           &buffers[2]);
}

static bool row_matches(const struct row *row, uint32_t fields, const struct pattern *pattern)
{
	char number[24];

	for (uint32_t field = 0; field < FIELD_COUNT; field++) {
		if (!(fields & BIT(field)))
			continue;
		if (field_infos[field].is_number)
			snprintf(number, sizeof(number), "%" PRId64, row->labels[field].number);
		if (pattern_matches(pattern, field_infos[field].is_number ? number : row->labels[field].text))
			return true;
	}
	return false;
}

/* Many rows have the same DSO, path and thread. */
struct shared_text {
	const char *borrowed, *kept;
};

struct builder {
	struct snapshot *snapshot;
	struct map shared;
};

/* Only for text that stays where it is in the profile. */
static const char *keep_shared(struct builder *builder, const char *text)
{
	struct shared_text *const shared = map_insert(&builder->shared, &text, NULL);

	if (!shared->kept)
		shared->kept = snapshot_keep_text(builder->snapshot, text);
	return shared->kept;
}

static const char *keep_dso(struct builder *builder, const struct cell *cell)
{
	const struct image *const image = image_original(cell->key.image);
	const struct place place =
		image_is_kernel(image) ? image_find_place(image, cell->key.offset) : (struct place){ 0 };
	struct label_buffer buffer;

	return place.module ? snapshot_keep_text(builder->snapshot, image_dso_label(image, &place, &buffer))
	                    : keep_shared(builder, image->name);
}

static void keep_row(struct builder *builder, const struct group *group, uint32_t fields, struct row row)
{
	struct snapshot *const snapshot = builder->snapshot;

	for (uint32_t field = 0; field < FIELD_COUNT; field++) {
		if (!(fields & BIT(field)))
			row.labels[field] = (union label){ 0 };
		else if (field == FIELD_DSO)
			row.labels[field].text = keep_dso(builder, group->latest);
		else if (!field_infos[field].is_number)
			row.labels[field].text = snapshot_keep_text(snapshot, row.labels[field].text);
	}
	if (row.path)
		row.path = keep_shared(builder, row.path);
	row.tallies = snapshot_keep(snapshot, group->tallies, snapshot->events.count * sizeof(struct tally));
	memcpy(row.trend, group->trend, sizeof(row.trend));
	if (group->thread.cell) {
		const struct actor_labels *const thread = &group->thread.cell->key.actor->labels;

		row.thread = (struct lead){ group->thread.id, keep_shared(builder, thread->comm), thread->tid };
		row.dso = (struct lead){ group->dso.id, keep_dso(builder, group->dso.cell), NO_ID };

		const struct cell_key *const code = &group->function.cell->key;
		const struct place place = image_find_place(image_original(code->image), code->offset);
		row.function = (struct function_id){ place.dso_id, place.symbol_id };
	}
	vector_push(&snapshot->rows, row);
}

static void add_rows(const struct profile *profile, const struct groups *groups, struct snapshot *snapshot)
{
	const struct query *const query = &snapshot->query;
	const uint32_t fields = keys_fields(query->keys);
	const bool is_exact = event_is_wait(&snapshot->events.items[snapshot->sorting].event);
	struct builder builder = { .snapshot = snapshot };
	struct label_buffer buffers[3];
	struct pattern pattern = { 0 };
	struct error ignored;

	map_init(&builder.shared, sizeof(const char *), sizeof(struct shared_text));
	snapshot->filter_is_text = *query->filter && !pattern_init(&pattern, query->filter, &ignored);
	vector_reserve(&snapshot->rows, groups->rows.count);
	map_for_each(const struct group, group, &groups->rows) {
		struct row row = { .id = group->id,
			           .percent = percent_of(group->tallies[snapshot->sorting].count, groups->zoomed.sum) };

		row.inclusive =
			query->keys & KEYS_CODE ? percent_of(group->inclusive, groups->zoomed.sum) : row.percent;
		if ((query->order.kind == BY_INCLUSIVE && snapshot->has_stacks ? row.inclusive : row.percent) <
		    query->percent_limit)
			continue;
		label_row(profile, query->keys, group, &row, buffers);
		if (*query->filter && !row_matches(&row, fields, &pattern))
			continue;
		row.error = is_exact ? 0 : error_of(row.percent, &groups->zoomed);
		row.metrics = ratios_of_tallies(profile, groups, group->tallies, snapshot);
		snapshot->shown_percent += row.percent;
		snapshot->top_percent = MAX(snapshot->top_percent, row.percent);
		keep_row(&builder, group, fields, row);
	}
	pattern_deinit(&pattern);
	map_deinit(&builder.shared);
}

/* No samples tell whose the counts are of an event that only counts. */
static const char *scope_of(const struct profile *profile, const struct event *event)
{
	if (event_is_uncore(event))
		return "whole machine";
	return event->counts_only && profile->config.clocks_count_idle && profile->config.filter->kind != FILTER_NONE
	               ? "all tasks"
	               : NULL;
}

static void summarize_events(const struct profile *profile, const struct groups *groups, struct snapshot *snapshot)
{
	const event_vector *const events = profile->config.events;

	for (size_t place = 0; place < events->count; place++) {
		const struct event *const event = &events->items[place];
		const struct reading reading = account_of(&groups->account, event->id).reading;
		const struct tally total = groups->layers.items->totals[place];
		const uint64_t open_ns = groups->open_ns[event->id], length_ns = groups->layers.items->length_ns;
		const struct event_summary summary = {
			.event = *event,
			.total = event->counts_only ? (struct tally){ 0 } : total,
			.counted = event->counts_only ? total.count : 0,
			.open_ns = open_ns,
			.coverage = reading_coverage(&reading) *
			            (open_ns < length_ns ? (double)open_ns / (double)length_ns : 1),
			.takes_turns = reading.enabled_ns,
			.scope = scope_of(profile, event),
		};

		vector_push(&snapshot->events, summary);
		if (snapshot->clock < 0 && event_is_clock(event))
			snapshot->clock = (int32_t)place;
	}
	snapshot->sorting = groups->places[snapshot->query.event];
}

uint32_t query_needed_keys(const struct query *query)
{
	const struct sample_filter *const filter = query->samples;
	const bool by_code =
		query->zoom.kernel_only ||
		(filter && (filter->dsos.count || filter->symbols.count || filter->hide_kernel || filter->hide_user));

	return query->keys | query->zoom.keys | BIT(KEY_COMM) | (by_code || query->calls.shape ? KEYS_SYMBOL : 0) |
	       (query->calls.shape && query->calls.with_inlined ? BIT(KEY_INLINE) : 0);
}

static void add_calls(const struct profile *profile, const struct groups *groups, struct snapshot *snapshot)
{
	const struct query *const query = &snapshot->query;
	uint64_t shown = 0;

	paths_collect(profile, groups, snapshot);
	vector_for_each(path, &snapshot->calls.paths)
		shown += path->count;
	if (!query_wants_rows(query))
		snapshot->shown_percent = percent_of(shown, groups->zoomed.sum);
	if (query->calls.shape != CALLS_PATHS)
		tree_build(&snapshot->calls, &query->calls);
}

struct snapshot *query_run(const struct profile *profile, const struct query *query, uint64_t from_ns, uint64_t to_ns)
{
	const struct event *const off_cpu =
		query->prefers_off_cpu ? events_find_wait(profile->config.events, WAIT_EVENT_BLOCKED) : NULL;
	const struct event *const event = off_cpu ? off_cpu : events_find_id(profile->config.events, query->event);
	struct snapshot *const snapshot = snapshot_create();
	struct groups groups;

	snapshot->query = *query;
	snapshot->query.event =
		(event && !event->counts_only ? event : events_first_sampled(profile->config.events))->id;
	groups_collect(&groups, profile, &snapshot->query, from_ns, to_ns);
	snapshot->from_ns = groups.from_ns;
	snapshot->to_ns = groups.to_ns;
	snapshot->losses = groups.account.losses;
	load_add(&snapshot->load, &groups.account.load);
	summarize_events(profile, &groups, snapshot);
	snapshot->zoom_percent = percent_of(groups.zoomed.sum, snapshot->events.items[snapshot->sorting].total.count);
	ratios_summarize(profile, &groups, snapshot);
	snapshot->has_stacks = groups.has_stacks;
	for (size_t end = 0; end < STACK_END_COUNT; end++)
		snapshot->stack_percents[end] = percent_of(groups.stack_ends[end], groups.zoomed.sum);
	if (query_wants_rows(query))
		add_rows(profile, &groups, snapshot);
	if (query->calls.shape)
		add_calls(profile, &groups, snapshot);
	completeness_add_notices(snapshot, profile->config.sees_kernel);
	findings_add(profile, &groups, snapshot);
	audit_snapshot(profile, &groups, snapshot);
	groups_deinit(&groups);

	if (query->annotate.is_wanted)
		annotate(profile, snapshot);
	order_rows(snapshot);
	snapshot->matching_rows = snapshot->rows.count;
	if (query->row_limit)
		snapshot->rows.count = MIN(snapshot->rows.count, query->row_limit);
	return snapshot;
}
