/*
 * Keeps the groups of the last few queries. When their window has moved, the slices that have come are added and
 * those that have gone are taken out, so a refresh costs what is new, and a key that changes only the order, the filter
 * or the rows on the screen adds nothing up.
 */
#pragma once

#include "src/profile/groups.h"

enum {
	MAX_KEPT_GROUPS = 5 /* a query needs three at once: its own, its baseline's and a function's */
};

struct ledger *ledger_create(void);
void ledger_destroy(struct ledger *ledger);

/* Valid until the profile next changes, the ledger forgets, or it has been asked MAX_KEPT_GROUPS times more. */
struct groups *ledger_ask(const struct profile *profile, const struct query *query, struct span window);

/* Call for a cell that has been added to a closed slice. */
void ledger_add_straggler(const struct profile *profile, const struct slice *slice, const struct cell *cell);

/* Call when the cells of a slice come to mean something else, and when the events change. */
void ledger_forget(struct ledger *ledger, const struct slice *slice);
void ledger_clear(struct ledger *ledger);

/* Adds the windows that no slice may grow beyond. Returns how many there are. */
size_t ledger_keeps(const struct ledger *ledger, struct keep keeps[MAX_KEPT_GROUPS]);

/* Drops what has long not been asked for, and keeps all that the rest refers to from being swept. */
void ledger_sweep(const struct profile *profile);

/* How many cells it has added or taken out so far. */
uint64_t ledger_work(const struct ledger *ledger);
