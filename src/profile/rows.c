#include "src/profile/rows.h"

#include <inttypes.h>

#include "src/base/cpus.h"
#include "src/profile/filter.h"
#include "src/profile/ratios.h"
#include "src/profile/sieve.h"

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
	const struct detail *const detail = details_at(&profile->details, cell->detail);
	const bool by_own_name = keys & BIT(KEY_COMM) || (keys & BIT(KEY_THREAD) && actor->thread);

	row->labels[FIELD_SOCKET].number = (int64_t)group->id.parts[KEY_SOCKET];
	row->labels[FIELD_DATA].text = row->labels[FIELD_FROM].text = detail->name;
	row->labels[FIELD_OWNER].text = row->labels[FIELD_TO].text = detail->other;
	row->labels[FIELD_CPU].number = cell->cpu == NO_CPU ? NO_ID : cell->cpu;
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
	if (group->details)
		row.details = snapshot_keep(snapshot, group->details, sizeof(*group->details));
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

static uint64_t match_of(struct sieve *sieve, const struct group *group)
{
	if (sieve->query->is_by_name)
		return hash_bytes(0, &group->id, sizeof(group->id));

	const struct row_id id = sieve_id_by_name(sieve, sieve->query->keys, group->latest);
	return hash_bytes(0, &id, sizeof(id));
}

void rows_add(const struct profile *profile, const struct groups *groups, double least_percent,
              struct snapshot *snapshot)
{
	const struct query *const query = &snapshot->query;
	const uint32_t fields = keys_fields(query->keys);
	struct sieve sieve = { .profile = profile, .query = query };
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
		if (row_limited_percent(snapshot, &row) < least_percent)
			continue;
		label_row(profile, query->keys, group, &row, buffers);
		if (*query->filter && !row_matches(&row, fields, &pattern))
			continue;
		row.error = share_error(row.percent, snapshot->effective_samples);
		row.match = query->baseline.kind ? match_of(&sieve, group) : 0;
		row.metrics = ratios_of_tallies(profile, groups, group->tallies, snapshot);
		snapshot->shown_percent += row.percent;
		snapshot->top_percent = MAX(snapshot->top_percent, row.percent);
		keep_row(&builder, group, fields, row);
	}
	pattern_deinit(&pattern);
	sieve_deinit(&sieve);
	map_deinit(&builder.shared);
}
