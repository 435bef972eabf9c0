/* Copies a window of the store into an archive, with the names and source lines of all its code. */
#pragma once

#include "src/profile/archive/archive.h"
#include "src/profile/store/store.h"

/*
 * `event` is the index of the sort event. Missing source lines are requested from the annotation cache, and left out of
 * this archive.
 */
struct archive *archive_create(const struct store *store, struct span window, uint32_t event, bool is_whole_run);
