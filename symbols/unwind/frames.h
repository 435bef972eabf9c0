/*
 * Every place that occurs in a call stack, kept once under a small number, with the rule for unwinding from it. A
 * caller's place is the last byte of its call. Collector only.
 */
#pragma once

#include "src/base/hash.h"
#include "src/base/map.h"
#include "symbols/code/return_site.h"
#include "symbols/code/x86_frame.h"
#include "symbols/dso/dso.h"

struct frame {
	struct dso *dso; /* NULL if the number is free */
	uint64_t offset;
	uint32_t rule;     /* its place among the rules plus one; 0 until that is needed */
	uint8_t note;      /* for the owner of the stacks to remember something by; starts as 0 */
	uint8_t site;      /* an enum return_site, of the byte after it */
	bool may_be_entry; /* that byte starts a function, or nothing describes this one; known with the rule */
	bool is_marked;
};

struct frames {
	VECTOR(struct frame) all;
	VECTOR(uint32_t) unused;
	uint32_t *index; /* numbers plus one, at most half full */
	size_t index_size;
	struct map rules; /* struct rule: a few hundred serve all frames */
	struct x86_functions functions;
};

void frames_init(struct frames *frames);
void frames_deinit(struct frames *frames);

uint32_t frames_add(struct frames *frames, struct dso *dso, uint64_t offset);

static inline size_t frames_slot(const struct dso *dso, uint64_t offset)
{
	return (size_t)hash_word((uintptr_t)dso << 16, offset);
}

/* The number of that place. This is the inner loop of unwinding, so it does without the general map. */
static inline uint32_t frames_intern(struct frames *frames, struct dso *dso, uint64_t offset)
{
	for (size_t slot = frames_slot(dso, offset);; slot++) {
		const uint32_t position = frames->index[slot & (frames->index_size - 1)];

		if (!position)
			return frames_add(frames, dso, offset);
		if (frames->all.items[position - 1].offset == offset && frames->all.items[position - 1].dso == dso)
			return position - 1;
	}
}

void frames_learn_rule(struct frames *frames, struct frame *frame, struct code_reader *reader, bool is_caller);

/*
 * Valid until the next call, and NULL while the reader is pending. The frame's DSO is the reader's, and has its call
 * frame information or is generated code.
 */
static inline const struct rule *frames_rule(struct frames *frames, struct frame *frame, struct code_reader *reader,
                                             bool is_caller)
{
	if (!frame->rule)
		frames_learn_rule(frames, frame, reader, is_caller);
	return frame->rule ? map_at(&frames->rules, frame->rule - 1) : NULL;
}

/* Of a caller's frame. */
static inline enum return_site frames_return_site(struct frame *frame, struct code_reader *reader)
{
	if (frame->site == SITE_UNEXAMINED)
		frame->site = (uint8_t)return_site_examine(reader, frame->offset + 1);
	return (enum return_site)frame->site;
}

static inline void frame_set_note(struct frame *frame, uint8_t note)
{
	frame->note = note;
}

/* Keeps a frame, and its function, through the next sweep. */
static inline void frames_mark(struct frames *frames, uint32_t number)
{
	struct frame *const frame = &frames->all.items[number];

	if (!frame->is_marked) {
		dso_mark(frame->dso, frame->offset);
		dso_mark_whole(frame->dso); /* which the index has it under */
	}
	frame->is_marked = true;
}

/* Frees those that are not marked, and clears the marks. */
void frames_sweep(struct frames *frames);

size_t frames_bytes(const struct frames *frames);
