/* Decides --fail-if: whether the total cost has risen since the baseline, significantly and by more than is allowed. */
#pragma once

#include "src/cli/options.h"
#include "src/profile/query/snapshot.h"

/* Starts zeroed. */
struct fail_if {
	struct snapshot *worst; /* the snapshot that comes closest to failing, or that fails by most */
	uint64_t snapshots, failures;
};

/* Takes ownership of a snapshot from mailbox_take_changes. */
void fail_if_add(struct fail_if *check, const struct options *options, struct snapshot *changes);

/* Prints the verdict on at least one snapshot, and returns the exit status. It is 1 if nothing could be compared. */
int fail_if_report(const struct fail_if *check, const struct options *options);

void fail_if_deinit(struct fail_if *check);
