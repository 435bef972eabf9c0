#include "events/harvest.h"

#include <limits.h>

#include "src/base/clock.h"

static const char *keep_name(char_vector *names, const char *name, size_t size)
{
	char *const kept = memcpy(names->items + names->count, name, size);

	kept[size - 1] = '\0';
	names->count += size;
	return kept;
}

/* A fork storm has thousands a second, so they share one block. It is made anew when it is full. */
static void make_room_for_name(struct harvest *harvest, size_t size)
{
	char_vector names = { 0 };

	vector_reserve(&names, MAX(2 * (harvest->name_bytes + size), 16 * KIB));
	vector_for_each(change, &harvest->changes)
		change->name = change->name ? keep_name(&names, change->name, strlen(change->name) + 1) : NULL;
	vector_deinit(&harvest->names);
	harvest->names = names;
}

void harvest_add_change(struct harvest *harvest, struct change change)
{
	const size_t size =
		change.name ? strnlen(change.name, PATH_MAX) + 1 : 0; /* the kernel gives none that is longer */

	if (size > harvest->names.capacity - harvest->names.count)
		make_room_for_name(harvest, size);
	if (size)
		change.name = keep_name(&harvest->names, change.name, size);
	harvest->name_bytes += size;
	vector_push(&harvest->changes, change);
}

/* Those that come close together are kept as one, and so are all beyond a limit. */
void harvest_add_losses(struct harvest *harvest, struct span span, const struct losses *losses)
{
	enum {
		MAX_HELD = 4096
	};
	struct timed_losses *const last =
		harvest->losses.count ? &harvest->losses.items[harvest->losses.count - 1] : NULL;

	if (!losses->lost && !losses->dropped && !losses->throttled)
		return;
	if (!last || (harvest->losses.count < MAX_HELD &&
	              (span.from_ns < last->span.from_ns || span.to_ns > last->span.from_ns + MILLISECOND))) {
		vector_push(&harvest->losses, (struct timed_losses){ span, *losses });
		return;
	}
	span_include(&last->span, span);
	losses_add(&last->losses, losses);
}

void harvest_add_gap(struct harvest *harvest, struct span gap)
{
	if (!gap.to_ns)
		return;
	harvest_add_change(harvest, (struct change){ .kind = CHANGE_GAP_BEGIN, .time_ns = gap.from_ns });
	harvest_add_change(harvest, (struct change){ .kind = CHANGE_GAP_END, .time_ns = MAX(gap.from_ns, gap.to_ns) });
}

void harvest_add_switch_gap(struct harvest *harvest, struct span gap, bool is_loss)
{
	if (!gap.to_ns)
		return;
	harvest_add_change(harvest,
	                   (struct change){ .kind = CHANGE_WAITS_END, .time_ns = gap.from_ns, .is_loss = is_loss });
	harvest_add_change(harvest,
	                   (struct change){ .kind = CHANGE_WAITS_BEGIN, .time_ns = MAX(gap.from_ns, gap.to_ns) });
}

void harvest_drop_complete(struct harvest *harvest)
{
	size_t entries = 0, changes = 0;

	vector_for_each(entry, &harvest->entries)
		if (entry->last_ns > harvest->complete_ns)
			harvest->entries.items[entries++] = *entry;
	vector_for_each(change, &harvest->changes)
		if (change->time_ns > harvest->complete_ns)
			harvest->changes.items[changes++] = *change;
	harvest->entries.count = entries;
	harvest->changes.count = changes;
	harvest->names.count = changes ? harvest->names.count : 0;
	harvest->name_bytes = 0;
	vector_for_each(change, &harvest->changes)
		harvest->name_bytes += change->name ? strlen(change->name) + 1 : 0;
	harvest->is_ordered &= entries > 0;
}

void entries_deinit(entry_vector *entries)
{
	vector_for_each(entry, entries)
		free(entry->trace);
	vector_deinit(entries);
}

void harvest_deinit(struct harvest *harvest)
{
	vector_deinit(&harvest->losses);
	vector_deinit(&harvest->names);
	vector_deinit(&harvest->changes);
	entries_deinit(&harvest->entries);
}
