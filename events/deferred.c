#include "events/deferred.h"

#include "src/base/clock.h"

struct visit {
	uint64_t cookie, tid;
	uint64_t time_ns; /* of its chain or, until that comes, of its earliest sample */
	bool has_chain;
	char_vector chain;
	entry_vector waiting;
};

void deferred_init(struct deferred *deferred)
{
	*deferred = (struct deferred){ 0 };
	map_init(&deferred->visits, offsetof(struct visit, time_ns), sizeof(struct visit));
}

void deferred_deinit(struct deferred *deferred)
{
	map_for_each(struct visit, visit, &deferred->visits) {
		vector_deinit(&visit->chain);
		entries_deinit(&visit->waiting);
	}
	map_deinit(&deferred->visits);
}

static struct visit *visit_of(struct deferred *deferred, uint64_t cookie, int32_t tid)
{
	bool added;
	struct visit *const visit =
		map_insert(&deferred->visits, &(struct visit){ .cookie = cookie, .tid = (uint32_t)tid }, &added);

	if (added) {
		visit->time_ns = NEVER;
		deferred->bytes += sizeof(*visit);
	}
	return visit;
}

static void pass_on(struct deferred *deferred, struct visit *visit, struct harvest *harvest)
{
	vector_for_each(entry, &visit->waiting) {
		deferred->bytes -= sizeof(*entry) + trace_size(entry->trace);
		entry->trace = trace_add_user_chain(entry->trace, cursor_over(visit->chain.items, visit->chain.count));
		harvest->trace_bytes += trace_size(entry->trace);
		vector_push(&harvest->entries, *entry);
	}
	vector_deinit(&visit->waiting);
}

void deferred_take_last(struct deferred *deferred, struct harvest *harvest)
{
	const struct histogram_entry entry = harvest->entries.items[--harvest->entries.count];
	struct visit *const visit = visit_of(deferred, entry.trace->cookie, entry.key.tid);

	harvest->trace_bytes -= trace_size(entry.trace);
	deferred->bytes += sizeof(entry) + trace_size(entry.trace);
	vector_push(&visit->waiting, entry);
	if (visit->has_chain)
		pass_on(deferred, visit, harvest);
	else
		visit->time_ns = MIN(visit->time_ns, entry.first_ns);
}

/* Each event that asks for them gets the same. */
void deferred_add_chain(struct deferred *deferred, const struct deferred_chain *chain, struct harvest *harvest)
{
	struct visit *const visit = visit_of(deferred, chain->cookie, chain->tid);

	if (visit->has_chain)
		return;
	visit->has_chain = true;
	visit->time_ns = chain->time_ns;
	vector_append(&visit->chain, chain->addresses.next, chain->addresses.left);
	deferred->bytes += visit->chain.count;
	pass_on(deferred, visit, harvest);
}

uint64_t deferred_earliest_ns(const struct deferred *deferred)
{
	uint64_t earliest_ns = NEVER;

	map_for_each(const struct visit, visit, &deferred->visits)
		earliest_ns = visit->has_chain ? earliest_ns : MIN(earliest_ns, visit->time_ns);
	return earliest_ns;
}

void deferred_release(struct deferred *deferred, uint64_t until_ns, struct harvest *harvest)
{
	for (size_t i = deferred->visits.count; i--;) {
		struct visit *const visit = map_at(&deferred->visits, i);
		const struct visit key = *visit;

		if (visit->time_ns > until_ns)
			continue;
		pass_on(deferred, visit, harvest);
		deferred->bytes -= sizeof(*visit) + visit->chain.count;
		vector_deinit(&visit->chain);
		map_remove(&deferred->visits, &key);
	}
}
