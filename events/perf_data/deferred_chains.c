#include "events/perf_data/deferred_chains.h"

#include "src/base/clock.h"

/* One entry of a thread into the kernel: its user callchain, or the samples that wait for that callchain. */
struct pending_chain {
	uint64_t cookie, tid;
	uint64_t time_ns; /* the time of the callchain or, until it comes, of the earliest sample */
	bool has_chain;
	char_vector chain;
	entry_vector waiting;
};

void deferred_chains_init(struct deferred_chains *deferred)
{
	*deferred = (struct deferred_chains){ 0 };
	map_init(&deferred->by_cookie, offsetof(struct pending_chain, time_ns), sizeof(struct pending_chain));
}

void deferred_chains_deinit(struct deferred_chains *deferred)
{
	map_for_each(struct pending_chain, pending, &deferred->by_cookie) {
		vector_deinit(&pending->chain);
		entries_deinit(&pending->waiting);
	}
	map_deinit(&deferred->by_cookie);
}

static struct pending_chain *find_or_add(struct deferred_chains *deferred, uint64_t cookie, int32_t tid)
{
	bool added;
	struct pending_chain *const pending = map_insert(
		&deferred->by_cookie, &(struct pending_chain){ .cookie = cookie, .tid = (uint32_t)tid }, &added);

	if (added) {
		pending->time_ns = NEVER;
		deferred->bytes += sizeof(*pending);
	}
	return pending;
}

static void move_to_batch(struct deferred_chains *deferred, struct pending_chain *pending, struct sample_batch *batch)
{
	vector_for_each(entry, &pending->waiting) {
		deferred->bytes -= sizeof(*entry) + raw_stack_size(entry->raw_stack);
		entry->raw_stack = raw_stack_add_user_chain(entry->raw_stack,
		                                            cursor_over(pending->chain.items, pending->chain.count));
		batch->raw_stack_bytes += raw_stack_size(entry->raw_stack);
		vector_push(&batch->entries, *entry);
	}
	vector_deinit(&pending->waiting);
}

void deferred_chains_take_last(struct deferred_chains *deferred, struct sample_batch *batch)
{
	const struct histogram_entry entry = batch->entries.items[--batch->entries.count];
	struct pending_chain *const pending = find_or_add(deferred, entry.raw_stack->cookie, entry.key.tid);

	batch->raw_stack_bytes -= raw_stack_size(entry.raw_stack);
	deferred->bytes += sizeof(entry) + raw_stack_size(entry.raw_stack);
	vector_push(&pending->waiting, entry);
	if (pending->has_chain)
		move_to_batch(deferred, pending, batch);
	else
		pending->time_ns = MIN(pending->time_ns, entry.first_ns);
}

/* Every event that defers callchains gets the same callchain, so repeats are ignored. */
void deferred_chains_add(struct deferred_chains *deferred, const struct deferred_chain *chain,
                         struct sample_batch *batch)
{
	struct pending_chain *const pending = find_or_add(deferred, chain->cookie, chain->tid);

	if (pending->has_chain)
		return;
	pending->has_chain = true;
	pending->time_ns = chain->time_ns;
	vector_append(&pending->chain, chain->addresses.next, chain->addresses.left);
	deferred->bytes += pending->chain.count;
	move_to_batch(deferred, pending, batch);
}

uint64_t deferred_chains_earliest_ns(const struct deferred_chains *deferred)
{
	uint64_t earliest_ns = NEVER;

	map_for_each(const struct pending_chain, pending, &deferred->by_cookie)
		earliest_ns = pending->has_chain ? earliest_ns : MIN(earliest_ns, pending->time_ns);
	return earliest_ns;
}

void deferred_chains_release(struct deferred_chains *deferred, uint64_t until_ns, struct sample_batch *batch)
{
	for (size_t i = deferred->by_cookie.count; i--;) {
		struct pending_chain *const pending = map_at(&deferred->by_cookie, i);
		const struct pending_chain key = *pending;

		if (pending->time_ns > until_ns)
			continue;
		move_to_batch(deferred, pending, batch);
		deferred->bytes -= sizeof(*pending) + pending->chain.count;
		vector_deinit(&pending->chain);
		map_remove(&deferred->by_cookie, &key);
	}
}
