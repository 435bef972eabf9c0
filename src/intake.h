/*
 * Keeps samples flowing from the rig into the profile, also while the rig changes: when the user picks other events,
 * when a CPU comes online, and when a rate has to change. Collector only.
 */
#pragma once

#include "events/reader/reader_pool.h"
#include "src/edits.h"
#include "src/profile/profile.h"
#include "src/rig.h"

struct intake {
	struct rig *rig;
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

/* Starts sampling. It needs intake_deinit whether or not it succeeds. */
MUST_CHECK bool intake_init(struct intake *intake, struct rig *rig, struct profile *profile, struct grid grid,
                            struct error *error);
void intake_deinit(struct intake *intake);

/* Starts or stops sampling. */
void intake_enable(struct intake *intake, bool enable);

/* Has the threads looked for that were blocked before their switches were recorded, if that is due. */
void intake_seek_sleepers(struct intake *intake);

/* Takes what readers have handed over unasked. This and the next return whether tasks or mappings have changed. */
bool intake_gather(struct intake *intake);

/* Brings the profile up to this time of the clock, or as far as batch.complete_ns then says. */
bool intake_advance(struct intake *intake, uint64_t until_ns);

/*
 * Call before each advance, so that the samples of all that was counted are there when slices close. Unless one does,
 * the counters are read only if their periods need it.
 */
void intake_read_counters(struct intake *intake, bool closes_slice);

/* Closes the profile's slices up to this time of the run. */
void intake_close(struct intake *intake, uint64_t until_ns, const load_vector *load);

/* On failure all stays as it was. */
MUST_CHECK bool intake_edit(struct intake *intake, const struct edit *edit, struct error *error);
