/*
 * Every place that occurs in a call stack, kept once under a small number, with the rule for unwinding from it. A
 * caller's place is the last byte of its call. Collector only.
 */
#pragma once

#include "src/base/hash.h"
#include "symbols/cfi.h"
#include "symbols/image.h"

struct frame {
	struct image *image; /* NULL if the number is free */
	uint64_t offset;
	uint32_t rule; /* its place among the rules plus one; 0 until that is needed */
	uint8_t note;  /* for the owner of the stacks to remember something by; starts as 0 */
	bool in_use;   /* set by whoever refers to it before frames_sweep */
};

struct frames {
	VECTOR(struct frame) all;
	VECTOR(uint32_t) unused;
	uint32_t *index; /* numbers plus one, at most half full */
	size_t index_size;
	struct map rules; /* struct rule: a few hundred serve all frames */
};

void frames_init(struct frames *frames);
void frames_deinit(struct frames *frames);

uint32_t frames_add(struct frames *frames, struct image *image, uint64_t offset);

static inline size_t frames_slot(const struct image *image, uint64_t offset)
{
	return (size_t)hash_word((uintptr_t)image << 16, offset);
}

/* The number of that place. This is the inner loop of unwinding, so it does without the general map. */
static inline uint32_t frames_intern(struct frames *frames, struct image *image, uint64_t offset)
{
	for (size_t slot = frames_slot(image, offset);; slot++) {
		const uint32_t position = frames->index[slot & (frames->index_size - 1)];

		if (!position)
			return frames_add(frames, image, offset);
		if (frames->all.items[position - 1].offset == offset && frames->all.items[position - 1].image == image)
			return position - 1;
	}
}

void frames_learn_rule(struct frames *frames, struct frame *frame, enum machine machine);

/* Valid until the next call. The frame's image has its call frame information, or is generated code. */
static inline const struct rule *frames_rule(struct frames *frames, uint32_t number, enum machine machine)
{
	struct frame *const frame = &frames->all.items[number];

	if (!frame->rule)
		frames_learn_rule(frames, frame, machine);
	return map_at(&frames->rules, frame->rule - 1);
}

/* Frees those not marked in_use, clears the marks, and keeps the images of the rest from being swept. */
void frames_sweep(struct frames *frames);

size_t frames_bytes(const struct frames *frames);
