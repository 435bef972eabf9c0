/*
 * An actor is who took a sample: a thread, under the names and in the cgroup that it had then. Actors never change,
 * and outlive their threads for as long as a time slice refers to them.
 */
#pragma once

#include "src/base/map.h"
#include "src/base/vector.h"

enum {
	COMM_SIZE = 32,
	NO_ID = -1
};

/* No padding, and names are zero past their end: it is compared as bytes. */
struct actor_labels {
	uint64_t process, thread; /* serial numbers, which unlike ids are never reused */
	uint64_t cgroup;
	int32_t pid, tid;
	char comm[COMM_SIZE], process_comm[COMM_SIZE];
};

struct actor {
	struct actor_labels labels;
	uint64_t age_order; /* greater for actors that were made later */
	uint64_t comm_id;   /* the same for the same comm */
	bool in_use;        /* set by whoever refers to it before actors_sweep */
};

struct actors {
	VECTOR(struct actor *) all;
	struct map folded;
	uint64_t made;
};

void actors_init(struct actors *actors);
void actors_deinit(struct actors *actors);

struct actor *actors_add(struct actors *actors, const struct actor_labels *labels);

/* The actor that stands for all threads with this one's comm and cgroup; with `wholly`, for all threads. */
struct actor *actors_fold(struct actors *actors, const struct actor *actor, bool wholly);

/* Frees those not marked in_use, and clears the marks. */
void actors_sweep(struct actors *actors);
