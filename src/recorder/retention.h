/* Removes the recorder's files that are too old or have no room, and first those that a coarser level has too. */
#pragma once

#include "src/recorder/directory.h"

/* Files that end before `oldest_ns` go. The newest file stays, whatever its size. */
void retention_apply(struct directory *directory, uint64_t oldest_ns, uint64_t max_bytes);
