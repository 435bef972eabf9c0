/* The notices about a stretch of a folder: what is missing from it and why, and what the clock did in it. */
#pragma once

#include "src/file/folder/index.h"

/* `archive` has been merged for the window `asked`, which is on CLOCK_REALTIME. */
void stretch_add_notices(const struct folder_index *index, struct span asked, struct archive *archive);
