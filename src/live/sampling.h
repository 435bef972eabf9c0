/*
 * Keeps samples flowing from the capture into the profile, also while the capture changes: when the user picks other
 * events, when a CPU comes online, and when a rate has to change. Collector only.
 */
#pragma once

#include "events/reader/reader_pool.h"
#include "src/live/capture.h"
#include "src/profile/profile.h"
#include "src/profile/query/choices.h"

struct sampling {
	struct capture *capture;
	struct profile *profile;
	struct reader_pool *readers;
	struct sample_batch batch;
	bool is_stopped;
	uint64_t read_ns;       /* when the counters were last read */
	uint64_t edited_ns;     /* when the events were last chosen, to within a reading */
	uint64_t switches;      /* of the whole machine, when a slice last closed */
	bool has_stale_periods; /* in counters that threads have inherited */

	/* While a CPU that is online has no counters. */
	bool has_gap;
	uint64_t retry_ns;
	char *failure; /* why, once that has lasted; else NULL */
};

/* Starts sampling. It needs sampling_deinit whether or not it succeeds. */
MUST_CHECK bool sampling_init(struct sampling *sampling, struct capture *capture, struct profile *profile,
                              struct grid grid, struct error *error);
void sampling_deinit(struct sampling *sampling);

/* Starts or stops sampling. */
void sampling_enable(struct sampling *sampling, bool enable);

/* Has the threads looked for that were blocked before their switches were recorded, if that is due. */
void sampling_seek_sleepers(struct sampling *sampling);

/* Takes what readers have handed over unasked. This and the next return whether tasks or mappings have changed. */
bool sampling_gather(struct sampling *sampling);

/* Brings the profile up to this time of the clock, or as far as batch.complete_ns then says. */
bool sampling_advance(struct sampling *sampling, uint64_t until_ns);

/*
 * Call before each advance, so that the samples of all that was counted are there when slices close. Unless one does,
 * the counters are read only if their periods need it.
 */
void sampling_read_counters(struct sampling *sampling, bool closes_slice);

/* Closes the profile's slices up to this time of the run. */
void sampling_close(struct sampling *sampling, uint64_t until_ns, const cpu_load_vector *load);

/* On failure all stays as it was. */
MUST_CHECK bool sampling_edit(struct sampling *sampling, const struct edit *edit, struct error *error);
