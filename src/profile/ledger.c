#include "src/profile/ledger.h"

/* A view that the user has left is kept this long for coming back to. */
#define LINGER_NS (10 * SECOND)

struct kept_groups {
	struct groups groups;
	uint64_t renamings; /* of the DSOs, when the cells were counted */
	uint64_t asked_ns;  /* by the profile's time */
};

struct ledger {
	VECTOR(struct kept_groups *) kept; /* the last was asked for last */
	uint64_t work;
};

struct ledger *ledger_create(void)
{
	return ecalloc(1, sizeof(struct ledger));
}

static void drop(struct ledger *ledger, size_t index)
{
	groups_deinit(&ledger->kept.items[index]->groups);
	free(ledger->kept.items[index]);
	vector_splice(&ledger->kept, index, 1, NULL, 0);
}

void ledger_clear(struct ledger *ledger)
{
	while (ledger->kept.count)
		drop(ledger, 0);
}

void ledger_destroy(struct ledger *ledger)
{
	ledger_clear(ledger);
	vector_deinit(&ledger->kept);
	free(ledger);
}

void ledger_forget(struct ledger *ledger, const struct slice *slice)
{
	for (size_t i = ledger->kept.count; i--;)
		if (slice_is_in(slice, groups_window(&ledger->kept.items[i]->groups)))
			drop(ledger, i);
}

/* A cell can be taken out only if it comes to the same row as when it was added. */
static bool is_sound(const struct profile *profile, const struct kept_groups *kept)
{
	return !kept->groups.is_spoilt && kept->renamings == dso_cache_renamings(profile->dsos);
}

static bool has_same_zoom(const struct zoom *a, const struct zoom *b)
{
	return a->keys == b->keys && a->kernel_only == b->kernel_only && a->is_of_frames == b->is_of_frames &&
	       row_id_key(&a->id, a->keys) == row_id_key(&b->id, b->keys);
}

static bool has_same_groups(const struct query *a, const struct query *b)
{
	return a->keys == b->keys && a->event == b->event && has_same_zoom(&a->zoom, &b->zoom) &&
	       a->samples == b->samples && a->is_by_name == b->is_by_name && a->hides_callers == b->hides_callers &&
	       a->wants_trend == b->wants_trend && query_wants_rows(a) == query_wants_rows(b) &&
	       !a->calls.shape == !b->calls.shape &&
	       (!a->calls.shape || a->calls.with_inlined == b->calls.with_inlined);
}

/* Both where they begin and where they end, so that what has been added can be taken out again. */
static bool has_whole_slices(const struct timeline *timeline, const struct groups *groups)
{
	uint64_t counted_ns = 0;

	vector_for_each(slice, &timeline->slices)
		if (slice->from_ns >= groups->from_ns && slice->to_ns <= MIN(groups->to_ns, timeline->closed_ns))
			counted_ns += slice->to_ns - slice->from_ns;
	return counted_ns == groups->to_ns - groups->from_ns;
}

static bool is_nearer_than_nothing(const struct timeline *timeline, struct span old, struct span window)
{
	size_t kept = 0, gone = 0;

	vector_for_each(slice, &timeline->slices)
		if (slice_is_in(slice, old))
			*(slice_is_in(slice, window) ? &kept : &gone) += slice->cells.count;
	return gone <= kept || (old.to_ns <= window.to_ns && window.from_ns <= old.to_ns);
}

/* The row of a task has its newest name, which cannot be taken back. */
static bool can_move(const struct timeline *timeline, const struct groups *groups, struct span window)
{
	return (groups->to_ns <= window.to_ns || !(groups->query.keys & KEYS_RENAMED)) &&
	       has_whole_slices(timeline, groups) && is_nearer_than_nothing(timeline, groups_window(groups), window) &&
	       groups_fit(groups, window);
}

/* The steps of which the trend has all that it needs, up to the end of the old window. */
static struct steps keep_trend(const struct timeline *timeline, struct groups *groups, struct span window)
{
	struct steps kept = { minus_or_zero(groups->trend_step + 1, TREND_POINTS), NEVER };

	vector_for_each(slice, &timeline->slices)
		if (slice->to_ns > window.to_ns && slice->to_ns <= groups->to_ns)
			kept.end = MIN(kept.end, slice->from_ns / timeline->step_ns);
	if (window.to_ns < groups->to_ns)
		groups_cut_trend(groups, kept, minus_or_zero(window.to_ns, 1) / timeline->step_ns);
	return kept;
}

/* From the window that they have to this one. New groups have the window {0, 0}. */
static void move(struct ledger *ledger, const struct timeline *timeline, struct groups *groups, struct span window)
{
	const struct span old = groups_window(groups);
	const struct steps kept = keep_trend(timeline, groups, window);

	groups_set_window(groups, window);
	groups->is_spoilt |= window.to_ns > timeline->closed_ns;
	vector_for_each(slice, &timeline->slices) {
		const uint64_t step = slice->from_ns / timeline->step_ns;
		const bool was_in = slice_is_in(slice, old), is_in = slice_is_in(slice, window);
		const bool is_in_trend = slice->to_ns <= old.to_ns && step >= kept.first && step < kept.end;

		if (was_in != is_in) {
			groups_count(groups, slice, slice->cells.items, slice->cells.count,
			             was_in        ? COUNT_OUT
			             : is_in_trend ? COUNT_IN_WINDOW
			                           : COUNT_IN);
			ledger->work += slice->cells.count;
		}
		if (!is_in_trend && slice->to_ns <= window.to_ns && (was_in || !is_in))
			groups_count(groups, slice, slice->cells.items, slice->cells.count, COUNT_IN_TREND);
	}
}

/* Takes them off the list. NULL if there are none that can be moved to the window. */
static struct kept_groups *carry_on(const struct profile *profile, const struct query *query, struct span window)
{
	struct ledger *const ledger = profile->ledger;

	for (size_t i = ledger->kept.count; i--;) {
		struct kept_groups *const kept = ledger->kept.items[i];

		if (!has_same_groups(&kept->groups.query, query))
			continue;
		if (is_sound(profile, kept) && can_move(&profile->timeline, &kept->groups, window)) {
			move(ledger, &profile->timeline, &kept->groups, window);
			if (!kept->groups.is_spoilt) {
				vector_splice(&ledger->kept, i, 1, NULL, 0);
				return kept;
			}
		}
		drop(ledger, i);
	}
	return NULL;
}

struct groups *ledger_ask(const struct profile *profile, const struct query *query, struct span window)
{
	struct ledger *const ledger = profile->ledger;
	struct kept_groups *kept = carry_on(profile, query, window);

	if (ledger->kept.count == MAX_KEPT_GROUPS)
		drop(ledger, 0);
	if (!kept) {
		kept = ecalloc(1, sizeof(*kept));
		kept->renamings = dso_cache_renamings(profile->dsos);
		groups_init(&kept->groups, profile, query, window);
		move(ledger, &profile->timeline, &kept->groups, window);
	}
	kept->asked_ns = profile->time_ns;
	vector_push(&ledger->kept, kept);
	return &kept->groups;
}

void ledger_add_straggler(const struct profile *profile, const struct slice *slice, const struct cell *cell)
{
	vector_for_each(kept, &profile->ledger->kept) {
		struct groups *const groups = &(*kept)->groups;

		if (slice->to_ns <= groups->to_ns && is_sound(profile, *kept))
			groups_count(groups, slice, cell, 1,
			             slice->to_ns > groups->from_ns ? COUNT_IN : COUNT_IN_TREND);
	}
}

size_t ledger_keeps(const struct ledger *ledger, struct keep keeps[MAX_KEPT_GROUPS])
{
	vector_for_each(kept, &ledger->kept)
		*keeps++ = (struct keep){ (*kept)->groups.from_ns, (*kept)->groups.to_ns, NEVER };
	return ledger->kept.count;
}

void ledger_sweep(const struct profile *profile)
{
	struct ledger *const ledger = profile->ledger;
	const uint64_t last_ns = ledger->kept.count ? ledger->kept.items[ledger->kept.count - 1]->asked_ns : 0;

	for (size_t i = ledger->kept.count; i--;) {
		struct kept_groups *const kept = ledger->kept.items[i];

		if (!is_sound(profile, kept) ||
		    (kept->asked_ns < last_ns && kept->asked_ns + LINGER_NS < profile->time_ns))
			drop(ledger, i);
		else
			groups_sweep(&kept->groups);
	}
}

uint64_t ledger_work(const struct ledger *ledger)
{
	return ledger->work;
}
