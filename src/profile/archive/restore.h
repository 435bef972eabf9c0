/* Fills an empty store from an archive, so that queries give the same answers as when the archive was made. */
#pragma once

#include "src/profile/archive/archive.h"
#include "src/profile/store/store.h"

/* Also frees the archive's large tables, which the store replaces. The facts, events and metrics stay. */
void archive_restore(struct archive *archive, struct store *store);
