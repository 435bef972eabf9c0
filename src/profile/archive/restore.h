/* Fills an empty store from an archive, so that queries answer as they did when that was made. */
#pragma once

#include "src/profile/archive/archive.h"
#include "src/profile/store/store.h"

/* It frees the tables of the archive as far as the store has them. The facts, events and metrics stay. */
void archive_restore(struct archive *archive, struct store *store);
