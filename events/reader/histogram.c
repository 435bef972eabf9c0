#include "events/reader/histogram.h"

#include "src/base/hash.h"

_Static_assert(sizeof(struct histogram_key) == 40, "keys are compared as bytes, so they must have no padding");

void histogram_init(struct histogram_shard *shard)
{
	memset(shard->index, 0, sizeof(shard->index));
	shard->active = ecalloc(1, sizeof(*shard->active));
	atomic_init(&shard->published, NULL);
	atomic_init(&shard->spare, ecalloc(1, sizeof(*shard->active)));
}

void histogram_deinit(struct histogram_shard *shard)
{
	free(shard->active);
	free(atomic_load(&shard->published));
	free(atomic_load(&shard->spare));
}

bool histogram_add(struct histogram_shard *shard, const struct histogram_key *key, uint64_t time_ns, uint64_t period)
{
	struct histogram_page *const page = shard->active;
	struct histogram_entry *entry;

	/* The index is never more than half full, so the search ends. */
	for (uint64_t slot = hash_slot(key, sizeof(*key));; slot++) {
		uint16_t *const position = &shard->index[slot % ARRAY_SIZE(shard->index)];

		if (*position) {
			entry = &page->entries[*position - 1];
			if (memcmp(&entry->key, key, sizeof(*key)) == 0)
				break;
			continue;
		}
		if (page->count == HISTOGRAM_PAGE_ENTRIES)
			return false;
		entry = &page->entries[page->count++];
		*entry = (struct histogram_entry){ .key = *key };
		*position = (uint16_t)page->count;
		break;
	}
	histogram_entry_add_sample(entry, time_ns, period);
	return true;
}

bool histogram_publish(struct histogram_shard *shard)
{
	/* Acquire: the collector has finished reading the spare before we write to it. */
	struct histogram_page *const spare = atomic_exchange_explicit(&shard->spare, NULL, memory_order_acquire);

	if (!spare)
		return false;
	if (shard->active->count)
		memset(shard->index, 0, sizeof(shard->index));

	/* Release: whoever takes the page sees its entries, and every record that was queued before it. */
	atomic_store_explicit(&shard->published, shard->active, memory_order_release);
	spare->count = 0;
	spare->report = (struct reader_report){ 0 };
	shard->active = spare;
	return true;
}

struct histogram_page *histogram_take(struct histogram_shard *shard)
{
	/* Acquire: pairs with the release in histogram_publish. */
	return atomic_exchange_explicit(&shard->published, NULL, memory_order_acquire);
}

void histogram_return(struct histogram_shard *shard, struct histogram_page *page)
{
	/* Release: pairs with the acquire in histogram_publish. */
	atomic_store_explicit(&shard->spare, page, memory_order_release);
}
