#include "src/base/map.h"

#include "src/base/hash.h"

enum {
	FIRST_CAPACITY = 8
};

struct map_slot {
	uint32_t hash;
	uint32_t position; /* the entry's index plus one; zero when the slot is free */
};

void map_init(struct map *map, size_t key_size, size_t entry_size)
{
	*map = (struct map){ .key_size = key_size, .entry_size = entry_size };
}

void map_deinit(struct map *map)
{
	free(map->entries);
	free(map->slots);
	map_init(map, map->key_size, map->entry_size);
}

static size_t slot_mask(const struct map *map)
{
	return map->capacity * 2 - 1;
}

/* Makes the usual key sizes (ids, hashes and sample keys) constants, so that the compiler needs no loop or call. */
#define WITH_SIZE(size, use) ((size) == 8 ? use(8) : (size) == 4 ? use(4) : (size) == 40 ? use(40) : use(size))

static inline __attribute__((always_inline)) uint32_t hash_key(const struct map *map, const void *key)
{
#define HASH(size) hash_slot(key, size)
	return (uint32_t)WITH_SIZE(map->key_size, HASH);
}

static inline bool is_key(const struct map *map, const void *entry, const void *key)
{
#define EQUAL(size) (memcmp(entry, key, size) == 0)
	return WITH_SIZE(map->key_size, EQUAL);
}

/* Returns the slot that holds the key, or the free slot where the key belongs. */
static inline struct map_slot *probe(const struct map *map, const void *key, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct map_slot *const slot = &map->slots[i & slot_mask(map)];

		if (!slot->position || (slot->hash == hash && is_key(map, map_at(map, slot->position - 1), key)))
			return slot;
	}
}

static void grow(struct map *map)
{
	AUTO_FREE struct map_slot *old = map->slots;
	const size_t old_count = map->capacity * 2;

	map->capacity = MAX(FIRST_CAPACITY, map->capacity * 2);
	map->entries = ereallocarray(map->entries, map->capacity, map->entry_size);
	map->slots = ecalloc(map->capacity * 2, sizeof(*map->slots));
	for (size_t i = 0; i < old_count; i++) {
		size_t index = old[i].hash;

		if (!old[i].position)
			continue;
		while (map->slots[index & slot_mask(map)].position)
			index++;
		map->slots[index & slot_mask(map)] = old[i];
	}
}

void *map_find(const struct map *map, const void *key)
{
	if (!map->count)
		return NULL;

	const struct map_slot *const slot = probe(map, key, hash_key(map, key));
	return slot->position ? map_at(map, slot->position - 1) : NULL;
}

/* The caller must have made room for one more entry. */
static inline void *insert(struct map *map, const void *key, uint32_t hash, bool *added)
{
	struct map_slot *const slot = probe(map, key, hash);

	if (added)
		*added = !slot->position;
	if (slot->position)
		return map_at(map, slot->position - 1);

	void *const entry = map_at(map, map->count++);
	*slot = (struct map_slot){ .hash = hash, .position = (uint32_t)map->count };
	memset(entry, 0, map->entry_size);
	return memcpy(entry, key, map->key_size);
}

void *map_insert(struct map *map, const void *key, bool *added)
{
	if (map->count == map->capacity)
		grow(map);
	return insert(map, key, hash_key(map, key), added);
}

void map_insert_batch(struct map *map, const void *keys, size_t stride, size_t count, void *entries[MAP_BATCH])
{
	uint32_t hashes[MAP_BATCH];

	while (map->count + count > map->capacity)
		grow(map);
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_key(map, (const uint8_t *)keys + i * stride);
		__builtin_prefetch(&map->slots[hashes[i] & slot_mask(map)]);
	}
	for (size_t i = 0; i < count; i++) {
		const uint32_t position = map->slots[hashes[i] & slot_mask(map)].position;
		const uint8_t *const entry = map_at(map, position - (position > 0));

		__builtin_prefetch(entry);
		__builtin_prefetch(entry + map->entry_size / 2);
		__builtin_prefetch(entry + map->entry_size - 1);
	}
	for (size_t i = 0; i < count; i++)
		entries[i] = insert(map, (const uint8_t *)keys + i * stride, hashes[i], NULL);
}

/* Frees a slot by shifting later slots of its run backwards, so that probing needs no tombstones. */
static void free_slot(struct map *map, size_t hole)
{
	const size_t mask = slot_mask(map);

	for (size_t i = (hole + 1) & mask; map->slots[i].position; i = (i + 1) & mask) {
		if (((i - map->slots[i].hash) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].position = 0;
}

void map_remove(struct map *map, const void *key)
{
	if (!map->count)
		return;

	struct map_slot *const slot = probe(map, key, hash_key(map, key));
	const uint32_t position = slot->position;

	if (!position)
		return;
	free_slot(map, (size_t)(slot - map->slots));
	if (position != map->count) {
		const void *const last = map_at(map, map->count - 1);

		probe(map, last, hash_key(map, last))->position = position;
		memcpy(map_at(map, position - 1), last, map->entry_size);
	}
	map->count--;
}
