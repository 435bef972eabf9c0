/* Decides which system calls have their stacks sampled. */
#pragma once

#include "events/bpf/target.bpf.h"

enum {
	/* A CPU draws between a half of these samples and all of them in a window: 480 to 950 a second. */
	RATE_WINDOW_SHIFT = 26,
	DRAWS_PER_WINDOW = 64,
	MAX_LEVEL = 31,

	LIMIT_WINDOW_SHIFT = 24, /* of `max_samples` */
	SITE_PERIOD_SHIFT = 28,
	SAMPLED_SLOTS = 16384
};

/* The state of one CPU. */
struct sampler {
	uint64_t rate_window, calls;
	uint64_t level; /* a call is drawn with a probability of 2^-level */
	uint64_t limit_window, samples;
	uint64_t random; /* is seeded in each window of the limit */
};

/* Sites, each plus the period of its last sample. CPUs share this cache without a lock. */
uint64_t sampled_sites[SAMPLED_SLOTS];

/* A site has two adjacent slots, so that two hot sites do not keep displacing each other. */
static __always_inline uint64_t *sampled_slots(uint64_t site)
{
	return &sampled_sites[site >> 32 & (SAMPLED_SLOTS - 2)];
}

/* The periods of different sites begin at different times, so that their samples do not come in a burst. */
static __always_inline uint64_t sampled_value(uint64_t site, uint64_t now_ns)
{
	return site + ((now_ns + (uint32_t)site) >> SITE_PERIOD_SHIFT);
}

/* The level rises as soon as a window has had too many calls, and falls by one for each window with too few. */
static __always_inline void sampler_adapt(struct sampler *sampler, uint64_t now_ns)
{
	const uint64_t windows = (now_ns >> RATE_WINDOW_SHIFT) - sampler->rate_window;

	if (windows) {
		const uint64_t quiet = windows - (sampler->calls >> sampler->level >= DRAWS_PER_WINDOW / 2);

		sampler->level = sampler->level > quiet ? sampler->level - quiet : 0;
		sampler->rate_window += windows;
		sampler->calls = 0;
	} else if (sampler->calls >> sampler->level >= DRAWS_PER_WINDOW && sampler->level < MAX_LEVEL) {
		sampler->level++;
	}
	if (sampler->limit_window != now_ns >> LIMIT_WINDOW_SHIFT) {
		sampler->limit_window = now_ns >> LIMIT_WINDOW_SHIFT;
		sampler->samples = 0;
		sampler->random += bpf_get_prandom_u32();
	}
}

/* These are the upper bits of Knuth's linear congruential generator, which is cheaper than a call into the kernel. */
static __always_inline uint32_t sampler_random(struct sampler *sampler)
{
	sampler->random = sampler->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint32_t)(sampler->random >> 32);
}

/* Returns whether to sample a call, and if so sets its weight. */
static __always_inline bool sampler_draw(struct sampler *sampler, uint64_t site, uint64_t now_ns, uint32_t max_samples,
                                         uint64_t *weight)
{
	sampler_adapt(sampler, now_ns);
	sampler->calls++;
	if (sampler->samples >= max_samples)
		return false;

	/* Nothing would stand for the calls after the limit, so draws become rarer as it comes near. */
	const uint64_t excess = sampler->samples > max_samples / 2 ? sampler->samples - max_samples / 2 : 0;
	const uint64_t level = sampler->level + (excess ? 16 * excess / max_samples + 1 : 0);

	*weight = (UINT64_C(1) << (level < MAX_LEVEL ? level : MAX_LEVEL)) - 1;
	if (sampler_random(sampler) & *weight) {
		const uint64_t *const slots = sampled_slots(site), value = sampled_value(site, now_ns);

		if (slots[0] == value || slots[1] == value)
			return false;
		*weight = 0;
	}
	sampler->samples++;
	return true;
}

static __always_inline void sampler_note_written(uint64_t site, uint64_t now_ns)
{
	uint64_t *const slots = sampled_slots(site);
	const uint64_t value = sampled_value(site, now_ns);

	if (slots[0] != value && slots[1] != value) {
		slots[1] = slots[0];
		slots[0] = value;
	}
}
