/*
 * The collector is the one thread that owns the profile. It takes requests from the mailbox, lets the source do its
 * work, and answers each query as soon as the symbols that the answer needs have been loaded.
 */
#pragma once

#include "src/profile/loaded_profile.h"
#include "src/source/mailbox.h"
#include "src/source/source.h"

struct collector;

/*
 * Starts the source and the collector's thread. Only the collector may use `source` and `baseline` until
 * collector_destroy. `baseline` may be NULL. Returns NULL on failure.
 */
struct collector *collector_start(struct source *source, struct loaded_profile *baseline, struct mailbox *mailbox,
                                  const struct query *first, struct error *error);

void collector_destroy(struct collector *collector);
