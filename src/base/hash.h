/* Fast hash functions for short keys. They are not cryptographic. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Mixes a word into a hash. The hash is multiplied first, so that a small seed cannot cancel the word's low bits. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	hash = (hash * UINT64_C(0xbf58476d1ce4e5b9) + word) * UINT64_C(0x9e3779b97f4a7c15);
	hash = (hash ^ (hash >> 32)) * UINT64_C(0xd6e8feb86659fd93);
	return hash ^ (hash >> 29);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint64_t word;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_word(hash, word);
	}
	if (!size)
		return hash;
	for (word = size; size; size--)
		word = word << 8 | *next++;
	return hash_word(hash, word);
}

/*
 * Returns a weak hash, fit only for choosing the slot of a key that is then compared in full. It is fast because the
 * multiplications of the key's words do not depend on each other.
 */
static inline uint64_t hash_slot(const void *key, size_t size)
{
	uint64_t sum = 0, factor = UINT64_C(0x9e3779b97f4a7c15), word;
	size_t at = 0;

#pragma GCC unroll 5
	for (; at + sizeof(word) <= size; at += sizeof(word), factor += UINT64_C(0xbf58476d1ce4e5ba)) {
		memcpy(&word, (const uint8_t *)key + at, sizeof(word));
		sum += (word ^ word >> 32) * factor;
	}
	for (; at < size; at++)
		sum = sum * 257 + ((const uint8_t *)key)[at];
	sum = (sum ^ sum >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return sum >> 32;
}

static inline uint64_t hash_string(uint64_t hash, const char *text)
{
	return hash_bytes(hash + 1, text, strlen(text));
}
