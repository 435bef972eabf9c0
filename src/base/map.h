/*
 * A hash map of fixed-size entries that begin with their key. Keys are compared as bytes, so they must have no
 * padding. Entries lie densely in one array; inserting or removing one may move the others.
 */
#pragma once

#include "src/base/util.h"

enum {
	MAP_BATCH = 32 /* the most keys in a batch */
};

struct map_slot;

struct map {
	void *entries;
	size_t count, capacity;
	size_t key_size, entry_size;
	struct map_slot *slots; /* twice the capacity, a power of two */
};

void map_init(struct map *map, size_t key_size, size_t entry_size);
void map_deinit(struct map *map);

/* NULL if there is none. */
void *map_find(const struct map *map, const void *key);

/* Finds the entry, or adds one that is zero but for its key. `added` may be NULL. */
void *map_insert(struct map *map, const void *key, bool *added) __attribute__((returns_nonnull));

/*
 * Inserts keys that lie `stride` bytes apart, and gives their entries. It waits for the memory of all together, which
 * is several times as fast where the map is not in the cache.
 */
void map_insert_batch(struct map *map, const void *keys, size_t stride, size_t count, void *entries[MAP_BATCH]);

/* The last entry takes the place of the removed one, so remove while walking backwards. */
void map_remove(struct map *map, const void *key);

static inline void *map_at(const struct map *map, size_t index)
{
	return (uint8_t *)map->entries + index * map->entry_size;
}

static inline size_t map_index(const struct map *map, const void *entry)
{
	return (size_t)((const uint8_t *)entry - (const uint8_t *)map->entries) / map->entry_size;
}

#define map_for_each(type, entry, map)                                                                                 \
	for (type *entry = (map)->entries; entry && (const void *)entry < map_at(map, (map)->count);                   \
	     entry = (type *)((uintptr_t)entry + (map)->entry_size))
