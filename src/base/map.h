/*
 * A hash map of fixed-size entries that begin with their key. Keys are compared as bytes, so they must have no padding.
 * The entries are stored densely in one array, so an insertion or a removal may move other entries.
 */
#pragma once

#include "src/base/util.h"

enum {
	MAP_BATCH = 32 /* the maximum number of keys for map_insert_batch */
};

struct map_slot;

struct map {
	void *entries;
	size_t count, capacity;
	size_t key_size, entry_size;
	struct map_slot *slots; /* there are 2 * capacity slots, which is a power of two */
};

void map_init(struct map *map, size_t key_size, size_t entry_size);
void map_deinit(struct map *map);

/* Returns the entry with this key, or NULL. */
void *map_find(const struct map *map, const void *key);

/* Returns the entry with this key, first adding one that is zero except for its key if needed. `added` may be NULL. */
void *map_insert(struct map *map, const void *key, bool *added) __attribute__((returns_nonnull));

/*
 * Inserts `count` keys that are `stride` bytes apart, and stores pointers to their entries in `entries`. Prefetching
 * makes this several times as fast as map_insert when the map is not in the CPU's cache.
 */
void map_insert_batch(struct map *map, const void *keys, size_t stride, size_t count, void *entries[MAP_BATCH]);

/* Moves the last entry into the removed entry's position, so a loop that removes entries must run backwards. */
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
