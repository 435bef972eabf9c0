#include "src/profile/offcpu/lock_holders.h"

#include <linux/futex.h>

enum {
	MAX_HOLDS = 16
};

struct hold {
	uint64_t from_ns, to_ns;
	struct waker waker;
	struct cell_key key;
};

/* A wait that covers a hold covers all later ones too, so a hold is dropped once a later one is as long. */
struct lock {
	uint64_t address, pid;     /* the pid is 0 for a lock that processes share */
	VECTOR(struct hold) holds; /* ever later and ever shorter */
};

void lock_holders_init(struct lock_holders *holders)
{
	map_init(&holders->locks, offsetof(struct lock, holds), sizeof(struct lock));
}

void lock_holders_deinit(struct lock_holders *holders)
{
	map_for_each(struct lock, lock, &holders->locks)
		vector_deinit(&lock->holds);
	map_deinit(&holders->locks);
}

static uint64_t length_since(const struct hold *hold, uint64_t since_ns)
{
	return minus_or_zero(hold->to_ns, MAX(hold->from_ns, since_ns));
}

void lock_holders_apply(struct lock_holders *holders, struct wait *wait, uint64_t time_ns)
{
	const uint64_t id[] = { wait->cause.resource,
		                wait->cause.futex_operation & FUTEX_PRIVATE_FLAG ? (uint64_t)wait->start.key.pid : 0 };
	struct lock *const lock = map_insert(&holders->locks, id, NULL);
	const struct hold latest = { lock->holds.count ? lock->holds.items[lock->holds.count - 1].to_ns : 0, time_ns,
		                     wait->waking.waker, wait->waking.key };
	const struct hold *longest = &latest;

	vector_for_each(hold, &lock->holds)
		longest = length_since(hold, wait->from_ns) > length_since(longest, wait->from_ns) ? hold : longest;
	wait->waking.waker = longest->waker;
	wait->waking.key = longest->key;
	while (lock->holds.count &&
	       (lock->holds.count == MAX_HOLDS ||
	        length_since(&lock->holds.items[lock->holds.count - 1], 0) <= length_since(&latest, 0)))
		lock->holds.count--;
	vector_push(&lock->holds, latest);
}

void lock_holders_mark(struct lock_holders *holders, struct store *store, uint64_t before_ns)
{
	for (size_t i = holders->locks.count; i--;) {
		struct lock *const lock = map_at(&holders->locks, i);

		if (lock->holds.items[lock->holds.count - 1].to_ns < before_ns) {
			vector_deinit(&lock->holds);
			map_remove(&holders->locks, (const uint64_t[]){ lock->address, lock->pid });
			continue;
		}
		vector_for_each(hold, &lock->holds)
			if (hold->key.task)
				store_mark_cell(store, &hold->key);
	}
}
