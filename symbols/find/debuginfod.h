/* Downloads files from the servers that DEBUGINFOD_URLS names. Nothing else in ptop uses the network. */
#pragma once

#include <stdbool.h>

#include "src/base/file_identity.h"
#include "symbols/helpers/held_file.h"

bool debuginfod_is_configured(void);

enum fetched_part {
	FETCH_DEBUG_FILE,
	FETCH_PROGRAM
};

/* Returns NULL with errno set, where ELIBACC means that libdebuginfod is missing. It can take minutes. */
struct held_file *debuginfod_fetch(const struct build_id *id, enum fetched_part part);
