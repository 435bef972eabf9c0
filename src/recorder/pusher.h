/*
 * Sends the recorder's files to Pyroscope in order, on a thread of its own. It reads them from the folder, and notes
 * there how far it has got, so neither an outage nor a restart holds up the recording or loses an interval that is
 * still kept.
 */
#pragma once

#include "src/cli/options.h"
#include "src/recorder/directory.h"

struct pusher;

/* Takes the settings, and starts no thread. Call it before the command is forked. Returns NULL on failure. */
struct pusher *pusher_create(const struct record_options *options, struct error *error);
void pusher_destroy(struct pusher *pusher);

/* `next_serial` is that of the recorder's next interval. A folder that has never been pushed is sent from there on. */
MUST_CHECK bool pusher_start(struct pusher *pusher, struct directory *directory, uint64_t next_serial,
                             struct error *error);

/* These take NULL too. The second gives what is left a few seconds. */
void pusher_wake(struct pusher *pusher);
void pusher_stop(struct pusher *pusher);
