/*
 * Sample attributes are what a sample says besides its task and its code: what its thread waited for, which system call
 * it made, which data it touched, or which branch it took. Each distinct set of attributes is interned, and a cell
 * holds the set's number.
 */
#pragma once

#include "events/record/data_src.h"
#include "src/base/map.h"
#include "src/base/vector.h"
#include "src/profile/tasks/wait_kinds.h"
#include "src/profile/tasks/wait_reasons.h"

/* Numbers below WAIT_KIND_COUNT are the plain kinds of wait, with no other attribute. They are never freed. */
#define NO_SAMPLE_ATTR ((uint32_t)WAIT_NONE)

/* The waker of a wait that has not ended. */
#define STILL_WAITING "[still waiting]"

/* The waker of a wait for a CPU that another thread of the target had. */
#define OF_THE_TARGET "[target]"

enum attr_text {
	TEXT_NAME,  /* the variable or the memory region of data, or the source of a branch */
	TEXT_OTHER, /* the variable's DSO, or the target of the branch */
	TEXT_SYSCALL,
	TEXT_ERROR, /* of the system call, as in ENOENT */
	TEXT_RESOURCE,
	TEXT_WAKER, /* a function, or something else in brackets */
	TEXT_WAKER_COMM,
	TEXT_COUNT
};

struct sample_attr {
	enum wait_kind wait;
	enum wait_reason reason;
	int32_t waker_tid; /* 0 for none */
	struct mem_branch_info hardware;
	const char *texts[TEXT_COUNT]; /* "" for none; NULL will do until the set is interned */
};

struct interned_attr {
	struct sample_attr attr;
	char *storage;        /* for the texts; NULL for a plain wait or an unused number */
	uint64_t id;          /* a hash of the set; 0 if it is provisional */
	uint32_t replacement; /* of a provisional set: the number that holds from now on, plus one */
	bool is_marked;
};

struct sample_attrs {
	VECTOR(struct interned_attr) all;
	VECTOR(uint32_t) unused;
	struct map numbers;
	size_t bytes;
	uint64_t replacements; /* counts the calls of sample_attrs_replace */
};

void sample_attrs_init(struct sample_attrs *attrs);
void sample_attrs_deinit(struct sample_attrs *attrs);

/* Returns the set's number, and copies the texts. */
uint32_t sample_attrs_intern(struct sample_attrs *attrs, struct sample_attr attr);

/*
 * Who ends a wait is known only when its time has long been in the slices. That time therefore has a provisional set,
 * whose number nothing else shares, and which is replaced at the end by an interned one.
 */
uint32_t sample_attrs_add_provisional(struct sample_attrs *attrs, struct sample_attr attr);
void sample_attrs_replace(struct sample_attrs *attrs, uint32_t provisional, uint32_t number);

/* Returns the number of the set that replaces `number` when its names are dropped to save memory. */
uint32_t sample_attrs_fold(struct sample_attrs *attrs, uint32_t number);

/* The same for only some of its names. A provisional set stays as it is. */
uint32_t sample_attrs_without(struct sample_attrs *attrs, uint32_t number, bool drops_resource, bool drops_waker);

static inline uint32_t sample_attrs_canonical(const struct sample_attrs *attrs, uint32_t number)
{
	return attrs->all.items[number].replacement ? attrs->all.items[number].replacement - 1 : number;
}

/* The pointer is valid until the next set is interned, and the texts until the next sweep. */
static inline const struct sample_attr *sample_attr_at(const struct sample_attrs *attrs, uint32_t number)
{
	return &attrs->all.items[sample_attrs_canonical(attrs, number)].attr;
}

/* Returns whether a function of the target has ended the wait. One without a name reads as [app+0x1130] does. */
static inline bool sample_attr_has_waker(const struct sample_attr *attr)
{
	const char *const waker = attr->texts[TEXT_WAKER];

	return *waker && (*waker != '[' || strstr(waker, "+0x") || strcmp(waker, "[folded]") == 0 ||
	                  (strcmp(waker, "[unknown]") == 0 && attr->waker_tid));
}

/* Returns whether the set describes a data access or a branch. */
static inline bool sample_attr_is_of_hardware(const struct sample_attrs *attrs, uint32_t number)
{
	return number >= WAIT_KIND_COUNT && attrs->all.items[number].attr.hardware.kind;
}

/* Keeps the set through the next sweep, and returns the number that it has from now on. */
static inline uint32_t sample_attrs_mark(struct sample_attrs *attrs, uint32_t number)
{
	number = sample_attrs_canonical(attrs, number);
	attrs->all.items[number].is_marked = true;
	return number;
}

/* Frees the sets that are not marked, and clears the marks. */
void sample_attrs_sweep(struct sample_attrs *attrs);
