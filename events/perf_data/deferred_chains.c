#include "events/perf_data/deferred_chains.h"

#include "src/base/clock.h"

struct visit {
	uint64_t cookie, tid;
	uint64_t time_ns; /* of its chain or, until that comes, of its earliest sample */
	bool has_chain;
	char_vector chain;
	entry_vector waiting;
};

void deferred_chains_init(struct deferred_chains *deferred)
{
	*deferred = (struct deferred_chains){ 0 };
	map_init(&deferred->visits, offsetof(struct visit, time_ns), sizeof(struct visit));
}

void deferred_chains_deinit(struct deferred_chains *deferred)
{
	map_for_each(struct visit, visit, &deferred->visits) {
		vector_deinit(&visit->chain);
		entries_deinit(&visit->waiting);
	}
	map_deinit(&deferred->visits);
}

static struct visit *visit_of(struct deferred_chains *deferred, uint64_t cookie, int32_t tid)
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

static void pass_on(struct deferred_chains *deferred, struct visit *visit, struct sample_batch *batch)
{
	vector_for_each(entry, &visit->waiting) {
		deferred->bytes -= sizeof(*entry) + raw_stack_size(entry->raw_stack);
		entry->raw_stack =
			raw_stack_add_user_chain(entry->raw_stack, cursor_over(visit->chain.items, visit->chain.count));
		batch->raw_stack_bytes += raw_stack_size(entry->raw_stack);
		vector_push(&batch->entries, *entry);
	}
	vector_deinit(&visit->waiting);
}

void deferred_chains_take_last(struct deferred_chains *deferred, struct sample_batch *batch)
{
	const struct histogram_entry entry = batch->entries.items[--batch->entries.count];
	struct visit *const visit = visit_of(deferred, entry.raw_stack->cookie, entry.key.tid);

	batch->raw_stack_bytes -= raw_stack_size(entry.raw_stack);
	deferred->bytes += sizeof(entry) + raw_stack_size(entry.raw_stack);
	vector_push(&visit->waiting, entry);
	if (visit->has_chain)
		pass_on(deferred, visit, batch);
	else
		visit->time_ns = MIN(visit->time_ns, entry.first_ns);
}

/* Each event that asks for them gets the same. */
void deferred_chains_add(struct deferred_chains *deferred, const struct deferred_chain *chain,
                         struct sample_batch *batch)
{
	struct visit *const visit = visit_of(deferred, chain->cookie, chain->tid);

	if (visit->has_chain)
		return;
	visit->has_chain = true;
	visit->time_ns = chain->time_ns;
	vector_append(&visit->chain, chain->addresses.next, chain->addresses.left);
	deferred->bytes += visit->chain.count;
	pass_on(deferred, visit, batch);
}

uint64_t deferred_chains_earliest_ns(const struct deferred_chains *deferred)
{
	uint64_t earliest_ns = NEVER;

	map_for_each(const struct visit, visit, &deferred->visits)
		earliest_ns = visit->has_chain ? earliest_ns : MIN(earliest_ns, visit->time_ns);
	return earliest_ns;
}

void deferred_chains_release(struct deferred_chains *deferred, uint64_t until_ns, struct sample_batch *batch)
{
	for (size_t i = deferred->visits.count; i--;) {
		struct visit *const visit = map_at(&deferred->visits, i);
		const struct visit key = *visit;

		if (visit->time_ns > until_ns)
			continue;
		pass_on(deferred, visit, batch);
		deferred->bytes -= sizeof(*visit) + visit->chain.count;
		vector_deinit(&visit->chain);
		map_remove(&deferred->visits, &key);
	}
}
