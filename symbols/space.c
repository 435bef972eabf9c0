#include "symbols/space.h"

/* The index of the first mapping that ends after the address. */
static size_t first_after(const space *mappings, uint64_t address)
{
	size_t low = 0, high = mappings->count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (mappings->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct mapping *space_find_from(const space *mappings, uint64_t address)
{
	const size_t index = first_after(mappings, address);

	return index < mappings->count ? &mappings->items[index] : NULL;
}

struct mapping *space_find(const space *mappings, uint64_t address)
{
	struct mapping *const mapping = space_find_from(mappings, address);

	return mapping && mapping->start <= address ? mapping : NULL;
}

/* A file that is known only by its inode may have been rewritten between two mappings. */
static bool holds_same_code(const struct mapping *a, const struct mapping *b)
{
	return a->image == b->image && a->bias == b->bias &&
	       (a->image->kind != IMAGE_FILE || a->image->identity.build_id.size);
}

/* Unmaps the range, but for what holds the same code as `spared`, which may be NULL. */
static void carve(space *mappings, uint64_t start, uint64_t end, const struct mapping *spared)
{
	for (size_t i = first_after(mappings, start);
	     start < end && i < mappings->count && mappings->items[i].start < end;) {
		const struct mapping old = mappings->items[i];
		struct mapping rests[2];
		size_t count = 0;

		if (spared && holds_same_code(&old, spared)) {
			i++;
			continue;
		}
		if (old.start < start) {
			rests[count] = old;
			rests[count++].end = start;
		}
		if (old.end > end) {
			rests[count] = old;
			rests[count++].start = end;
		}
		vector_splice(mappings, i, 1, rests, count);
		i += count;
	}
}

void space_unmap(space *mappings, uint64_t start, uint64_t end)
{
	carve(mappings, start, end, NULL);
}

void space_fill(space *mappings, const struct mapping *mapping)
{
	struct mapping piece = *mapping;

	for (size_t i = first_after(mappings, piece.start); piece.start < mapping->end; i++) {
		const uint64_t next_start = i < mappings->count ? mappings->items[i].start : UINT64_MAX;

		if (next_start > piece.start) {
			piece.end = MIN(next_start, mapping->end);
			vector_splice(mappings, i, 0, &piece, 1);
		}
		piece.start = mappings->items[i].end;
	}
}

void space_map(space *mappings, const struct mapping *mapping)
{
	carve(mappings, mapping->start, mapping->end, mapping);
	space_fill(mappings, mapping);
}

bool space_has_file(const space *mappings, uint64_t start, uint64_t end)
{
	for (size_t i = first_after(mappings, start); i < mappings->count && mappings->items[i].start < end; i++)
		if (mappings->items[i].image->kind == IMAGE_FILE)
			return true;
	return false;
}

void space_mark(const space *mappings)
{
	vector_for_each(mapping, mappings)
		mapping->image->in_use = true;
}
