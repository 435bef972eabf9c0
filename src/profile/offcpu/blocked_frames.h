/*
 * Reads the frames of an interpreter's thread whose wait began without them: before the run, before its interpreter was
 * found, or where there is no BPF. A blocked thread's frames hold still, so a worker reads them at leisure. They count
 * once the switch records show that the wait lasted beyond the read. Only the collector uses this module.
 */
#pragma once

#include "src/profile/offcpu/wait.h"
#include "src/profile/resolve/resolver.h"

/* Whether resolving the wait must be put off. If frames have been read in time, this gives them to the wait. */
bool blocked_frames_are_pending(struct resolver *resolver, struct wait *wait);

/*
 * Has workers read the frames that the open waits need. `open` is a map of struct wait, which must outlive the workers.
 * Returns whether any that were read wait for later switch records.
 */
bool blocked_frames_ask(struct resolver *resolver, struct map *open);
