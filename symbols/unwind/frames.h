/*
 * Interns the frames of call stacks. Each pair of DSO and offset gets a small number, and caches the rule for unwinding
 * from there. A caller's offset is that of the last byte of its call. Collector only.
 */
#pragma once

#include "src/base/hash.h"
#include "src/base/map.h"
#include "symbols/code/return_site.h"
#include "symbols/code/x86_frame.h"
#include "symbols/dso/dso.h"
#include "symbols/go/roles.h"

struct frame {
	struct dso *dso; /* NULL if the number is free */
	uint64_t offset;
	uint32_t rule;         /* an index into `rules` plus one; 0 until the rule is needed */
	uint8_t note;          /* a value that the owner of the stacks may cache here; starts as 0 */
	uint8_t site;          /* the enum return_site of `offset` + 1 */
	uint8_t go_role;       /* the enum go_role of its function */
	bool may_be_entry : 1; /* `offset` + 1 starts a function, or `offset` has no CFI; set with the rule */
	bool is_marked : 1;
};

/* The result of frames_find_call or frames_find_function. */
struct found_offset {
	uint64_t key;
	uint64_t offset;
};

struct interned_rule {
	struct rule rule;
	uint64_t note; /* as in a frame */
};

struct frames {
	VECTOR(struct frame) all;
	VECTOR(uint32_t) unused;
	uint32_t *index; /* a hash table of frame numbers plus one, at most half full */
	size_t index_size;
	struct map rules; /* struct interned_rule: a few hundred serve all frames */
	struct x86_functions functions;
	struct map found; /* struct found_offset; emptied by each sweep */
};

void frames_init(struct frames *frames);
void frames_deinit(struct frames *frames);

/* The slow path of frames_intern. */
uint32_t frames_add(struct frames *frames, struct dso *dso, uint64_t offset);

static inline size_t frames_slot(const struct dso *dso, uint64_t offset)
{
	return (size_t)hash_word((uintptr_t)dso << 16, offset);
}

/*
 * Returns the number of a frame, and adds it if it is new. This is the inner loop of unwinding, so it has a hash table
 * of its own in place of struct map.
 */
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

/* The frame must have its rule. */
static inline struct interned_rule *frames_known_rule(const struct frames *frames, const struct frame *frame)
{
	return map_at(&frames->rules, frame->rule - 1);
}

/* The slow path of frames_rule. */
void frames_compute_rule(struct frames *frames, struct frame *frame, struct code_reader *reader, bool is_caller);

/*
 * Returns the frame's rule, valid until the next call, or NULL while the reader is pending. The frame's DSO must be the
 * reader's, and must have its call frame information or be generated code.
 */
static inline const struct rule *frames_rule(struct frames *frames, struct frame *frame, struct code_reader *reader,
                                             bool is_caller)
{
	if (!frame->rule)
		frames_compute_rule(frames, frame, reader, is_caller);
	return frame->rule ? &frames_known_rule(frames, frame)->rule : NULL;
}

/* Classifies the return address of a caller's frame, and caches the result. */
static inline enum return_site frames_return_site(struct frame *frame, struct code_reader *reader)
{
	if (frame->site == SITE_UNEXAMINED)
		frame->site = (uint8_t)return_site_examine(reader, frame->offset + 1);
	return (enum return_site)frame->site;
}

/* Returns the name of the frame's function, or NULL. */
const char *frame_symbol_name(const struct frame *frame);

/* The frame's DSO must have been loaded. */
static inline enum go_role frame_go_role(struct frame *frame)
{
	if (frame->go_role == GO_ROLE_UNEXAMINED)
		frame->go_role = (uint8_t)go_role_of(frame_symbol_name(frame));
	return (enum go_role)frame->go_role;
}

/*
 * Returns the frame offset at which the function that starts at offset `start` of the reader's DSO directly calls one
 * named `callee`. That is `start` itself if it does so in several places, and 0 if in none.
 */
uint64_t frames_find_call(struct frames *frames, struct code_reader *reader, uint64_t start, const char *callee);

/* Returns the offset of the first function that has this name, or 0. */
uint64_t frames_find_function(struct frames *frames, const struct dso *dso, const char *name);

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
		dso_mark_whole(frame->dso); /* the hash table has this DSO, which may not be the canonical one */
	}
	frame->is_marked = true;
}

/* Frees the frames that are not marked, and clears the marks. */
void frames_sweep(struct frames *frames);

size_t frames_bytes(const struct frames *frames);
