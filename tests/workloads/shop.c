/*
 * shop [ORDERS]: a toy web shop, for docs/guide.md and the picture in the README. Each of four workers handles ORDERS
 * orders, or runs until it is killed. It has four flaws on purpose:
 *
 * - a hot loop: find_product searches the catalog from the start;
 * - a lock: record_sale holds the journal's mutex while it waits for a simulated disk;
 * - a spike: every 20 seconds, another thread sorts the search index;
 * - a regression: built with -DSIGN_ROUNDS=60, sign_receipt does three times the work.
 */
#include "spin.h"

#include <limits.h>
#include <pthread.h>
#include <stdint.h>

#ifndef SIGN_ROUNDS
#define SIGN_ROUNDS 20
#endif

enum {
	WORKERS = 4,
	PRODUCTS = 8000,
	CART_ITEMS = 250,
	TEXT_SIZE = 8192,
	INDEX_TERMS = 1000000
};

struct product {
	uint32_t id, cents;
};

struct order {
	char request[TEXT_SIZE], receipt[TEXT_SIZE];
	uint32_t ids[CART_ITEMS], cents[CART_ITEMS];
	uint64_t total, signature;
};

static struct product catalog[PRODUCTS];
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t revenue;

static uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(*state >> 33);
}

OPAQUE void read_request(struct order *order, uint64_t *seed)
{
	for (int i = 0, used = 0; i < CART_ITEMS; i++)
		used += sprintf(order->request + used, "%u ", next_random(seed) % PRODUCTS);
}

OPAQUE void parse_request(struct order *order)
{
	char *text = order->request;

	for (int i = 0; i < CART_ITEMS; i++)
		order->ids[i] = (uint32_t)strtoul(text, &text, 10);
}

OPAQUE const struct product *find_product(uint32_t id)
{
	for (size_t i = 0; i < PRODUCTS; i++)
		if (catalog[i].id == id)
			return &catalog[i];
	abort();
}

OPAQUE uint32_t best_discount(uint32_t cents)
{
	uint32_t best = 0;

	for (uint32_t coupon = 1; coupon < 500; coupon++)
		if (cents % coupon == 0 && coupon < cents / 10)
			best = coupon;
	return best;
}

OPAQUE void price_cart(struct order *order)
{
	order->total = 0;
	for (int i = 0; i < CART_ITEMS; i++) {
		const uint32_t cents = find_product(order->ids[i])->cents;

		order->cents[i] = cents - best_discount(cents);
		order->total += order->cents[i];
	}
}

OPAQUE void render_receipt(struct order *order)
{
	for (int i = 0, used = 0; i < CART_ITEMS; i++)
		used += sprintf(order->receipt + used, "<li>Item %05u: %.2f</li>\n", order->ids[i],
		                order->cents[i] / 100.0);
}

OPAQUE void sign_receipt(struct order *order)
{
	uint64_t hash = 14695981039346656037ULL;

	for (int round = 0; round < SIGN_ROUNDS; round++)
		for (const char *at = order->receipt; *at; at++)
			hash = (hash ^ (uint8_t)*at) * 1099511628211ULL;
	order->signature = hash;
}

OPAQUE void flush_journal(void)
{
	usleep(2000);
	__asm__ volatile(""); /* No tail call, so that this function stays on the stack. */
}

OPAQUE void record_sale(const struct order *order)
{
	pthread_mutex_lock(&journal_lock);
	revenue += order->total;
	flush_journal();
	pthread_mutex_unlock(&journal_lock);
}

OPAQUE void *serve_orders(void *count)
{
	struct order order = { 0 }; /* The kernel stops copying a stack at a page that was never touched. */
	uint64_t seed = 1;

	pthread_setname_np(pthread_self(), "worker");
	for (unsigned long left = *(const unsigned long *)count; left; left--) {
		read_request(&order, &seed);
		parse_request(&order);
		price_cart(&order);
		render_receipt(&order);
		sign_receipt(&order);
		record_sale(&order);
	}
	return NULL;
}

OPAQUE int compare_terms(const void *left, const void *right)
{
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

OPAQUE void rebuild_index(uint64_t *seed)
{
	static uint32_t terms[INDEX_TERMS];

	FOR_CPU_SECONDS(2) {
		for (size_t i = 0; i < INDEX_TERMS; i++)
			terms[i] = next_random(seed);
		qsort(terms, INDEX_TERMS, sizeof(*terms), compare_terms);
	}
}

OPAQUE void *refresh_index(void *unused)
{
	uint64_t seed = 1;

	pthread_setname_np(pthread_self(), "indexer");
	while (sleep(20) == 0)
		rebuild_index(&seed);
	return unused;
}

int main(int argc, char **argv)
{
	unsigned long orders = argc > 1 ? strtoul(argv[1], NULL, 10) : ULONG_MAX;
	pthread_t workers[WORKERS], indexer;
	uint64_t seed = 1;

	for (uint32_t i = 0; i < PRODUCTS; i++)
		catalog[i] = (struct product){ .id = i, .cents = 100 + next_random(&seed) % 10000 };
	pthread_create(&indexer, NULL, refresh_index, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, serve_orders, &orders);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
