/* Tells the user what the capture covers, and where it falls short. */
#pragma once

#include "src/live/capture.h"
#include "src/profile/query/snapshot.h"

/* Adds the target's description, the sampled CPUs, and notices about the events and the attachment to a snapshot. */
void capture_describe(const struct capture *capture, struct snapshot *snapshot);
